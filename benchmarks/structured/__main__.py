"""Print the tables of docs/structured.md."""

from collections.abc import Iterable, Sequence

import click
import numpy as np

from benchmarks.structured.digits import IMAGES, Digits, vowpal_wabbit_mistakes
from benchmarks.structured.play import blend_errors, regret
from benchmarks.structured.speed import CALLS, CASES, median_microseconds
from regretless_client.sim.structured import BLENDS, STRUCTURED

ROUNDS = 20_000
DELAY = 200
WORLDS = ("slate", "duel", "graph", "linear", "switching", "contextual")
PLAYABLE_AS_PLAIN_BANDIT = WORLDS[2:]
JOBS = (*WORLDS, "digits", "blend", "speed")


def print_row(label: str, samples: Iterable[Sequence[float]], digits: int = 0) -> None:
    """One cell for each sample: its mean and the mean's standard error."""
    cells = [
        f"{np.mean(sample):,.{digits}f} ± {np.std(sample, ddof=1) / len(sample) ** 0.5:.{digits}f}"
        for sample in samples
    ]
    print("|", " | ".join([label, *cells]), "|", flush=True)


def print_header(*titles: str) -> None:
    print("\n|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")


def print_regrets(job: str, seeds: range, plain: bool) -> None:
    cases = (job, 0), (f"{job}-phases", 0), (f"{job}-flip", 0), (job, DELAY)
    print_row(
        f"{job}, played as a plain bandit" if plain else job,
        (
            [regret(STRUCTURED[name], ROUNDS, seed, delay, plain) for seed in seeds]
            for name, delay in cases
        ),
    )


def print_digits(seeds: range) -> None:
    lengths = IMAGES, 5 * IMAGES
    print_header("Mistakes on digits", *(f"{rounds:,} rounds" for rounds in lengths))
    print_row("contextual", ([regret(Digits(), n, seed) for seed in seeds] for n in lengths))
    for greed, offset in (10, 0), (10, -1), (100, -1):
        print_row(
            f"Vowpal Wabbit SquareCB, gamma_scale {greed}, costs {offset} and {offset + 1}",
            ([vowpal_wabbit_mistakes(n, seed, greed, offset) for seed in seeds] for n in lengths),
        )


def print_blends(seeds: range) -> None:
    print_header("RMSE", "Blend", "Plain mean", "Best single forecaster")
    for name, world in BLENDS.items():
        for rounds in 500, 5_000:
            errors = [blend_errors(world, rounds, seed) for seed in seeds]
            print_row(f"{name}, {rounds:,} rounds", zip(*errors, strict=True), digits=4)


def print_speeds() -> None:
    print_header("Microseconds of CPU", *CALLS)
    for label, world in CASES.items():
        print("|", " | ".join([label, *(f"{t:,.0f}" for t in median_microseconds(world))]), "|")


@click.command()
@click.argument("jobs", nargs=-1, type=click.Choice(JOBS))
@click.option("--seeds", "count", type=click.IntRange(2), default=20, show_default=True)
@click.option("--first-seed", type=click.IntRange(0), default=5000, show_default=True)
def main(jobs: Sequence[str], count: int, first_seed: int) -> None:
    """Measure the named jobs, or all of them."""
    jobs, seeds = jobs or JOBS, range(first_seed, first_seed + count)
    if worlds := [job for job in WORLDS if job in jobs]:
        print_header("Regret", "Stable", "Phases", "Flip", f"{DELAY} rounds late")
    for job in worlds:
        print_regrets(job, seeds, plain=False)
        if job in PLAYABLE_AS_PLAIN_BANDIT:
            print_regrets(job, seeds, plain=True)
    if "digits" in jobs:
        print_digits(seeds)
    if "blend" in jobs:
        print_blends(seeds)
    if "speed" in jobs:
        print_speeds()


if __name__ == "__main__":
    main()
