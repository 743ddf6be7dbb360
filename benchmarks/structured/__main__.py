"""Print the tables of docs/structured.md."""

from collections.abc import Iterable, Sequence

import click
import numpy as np

from benchmarks.parallel import on_every_core
from benchmarks.structured.blends import blend_errors
from benchmarks.structured.digits import IMAGES, Digits, vowpal_wabbit_mistakes
from benchmarks.structured.slots import SLOT_CASES, events_a_page
from benchmarks.structured.speed import CALLS, CASES, median_microseconds
from regretless_client.sim.structured import BLENDS, STRUCTURED
from tests.support.play import regret

ROUNDS = 20_000
DELAY = 200
WORLDS = ("slate", "duel", "graph", "linear", "switching", "contextual")
PLAYABLE_AS_PLAIN_BANDIT = WORLDS[2:]
JOBS = (*WORLDS, "slots", "digits", "blend", "speed")


def print_row(label: str, samples: Iterable[Sequence[float]], digits: int = 0) -> None:
    """One cell for each sample: its mean and the mean's standard error."""
    cells = [
        f"{np.mean(sample):,.{digits}f} ± {np.std(sample, ddof=1) / len(sample) ** 0.5:.{digits}f}"
        for sample in samples
    ]
    print("|", " | ".join([label, *cells]), "|", flush=True)


def print_header(*titles: str) -> None:
    print("\n|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")


def print_regrets(job: str, rounds: int, seeds: range, plain: bool) -> None:
    cases = (job, 0), (f"{job}-phases", 0), (f"{job}-flip", 0), (job, DELAY)
    print_row(
        f"{job}, played as a plain bandit" if plain else job,
        (
            on_every_core(
                regret, ((STRUCTURED[name], rounds, seed, delay, plain) for seed in seeds)
            )
            for name, delay in cases
        ),
    )


def print_slots(seeds: range) -> None:
    print_header("Clicks a page", "Service", "Random", "Best possible")
    for name, (world, pages) in SLOT_CASES.items():
        rates = on_every_core(events_a_page, ((world, pages, seed) for seed in seeds))
        print_row(f"{name}; {pages:,} pages", zip(*rates, strict=True), digits=4)


def print_digits(seeds: range, with_rivals: bool) -> None:
    lengths = IMAGES, 5 * IMAGES
    print_header("Mistakes on digits", *(f"{rounds:,} rounds" for rounds in lengths))
    print_row(
        "contextual",
        (on_every_core(regret, ((Digits(), n, seed) for seed in seeds)) for n in lengths),
    )
    if not with_rivals:
        return
    for gamma_scale, offset in (10, 0), (10, -1), (100, -1):
        print_row(
            f"Vowpal Wabbit SquareCB, gamma_scale {gamma_scale}, costs {offset} and {offset + 1}",
            (
                on_every_core(
                    vowpal_wabbit_mistakes, ((n, seed, gamma_scale, offset) for seed in seeds)
                )
                for n in lengths
            ),
        )


def print_blends(seeds: range) -> None:
    print_header("RMSE", "Blend", "Plain mean", "Best single forecaster")
    for name, world in BLENDS.items():
        for rounds in 500, 5_000:
            errors = on_every_core(blend_errors, ((world, rounds, seed) for seed in seeds))
            print_row(f"{name}, {rounds:,} rounds", zip(*errors, strict=True), digits=4)


def print_speeds() -> None:
    print_header("Microseconds of CPU", *CALLS)
    for label, world in CASES.items():
        print("|", " | ".join([label, *(f"{t:,.0f}" for t in median_microseconds(world))]), "|")


@click.command()
@click.argument("jobs", nargs=-1, type=click.Choice(JOBS))
@click.option("--seeds", "count", type=click.IntRange(2), default=20, show_default=True)
@click.option("--first-seed", type=click.IntRange(0), default=5000, show_default=True)
@click.option(
    "--rounds", type=click.IntRange(1), default=ROUNDS, help="Of each run in the table of regrets."
)
@click.option("--rivals/--no-rivals", default=True, help="Also run Vowpal Wabbit.")
def main(jobs: Sequence[str], count: int, first_seed: int, rounds: int, rivals: bool) -> None:
    """Measure the named jobs, or all of them."""
    jobs, seeds = jobs or JOBS, range(first_seed, first_seed + count)
    if worlds := [job for job in WORLDS if job in jobs]:
        print_header("Regret", "Stable", "Phases", "Flip", f"{DELAY} rounds late")
    for job in worlds:
        print_regrets(job, rounds, seeds, plain=False)
        if job in PLAYABLE_AS_PLAIN_BANDIT:
            print_regrets(job, rounds, seeds, plain=True)
    if "slots" in jobs:
        print_slots(seeds)
    if "digits" in jobs:
        print_digits(seeds, rivals)
    if "blend" in jobs:
        print_blends(seeds)
    if "speed" in jobs:
        print_speeds()


if __name__ == "__main__":
    main()
