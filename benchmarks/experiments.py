"""Verdicts and lifts, beside a sequential A/B test: `python -m benchmarks.experiments`."""

import argparse
import csv
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.parallel import on_every_core
from regretless_client.sim.experiments import (
    EXPERIMENTS,
    Experiment,
    clicks,
    sales,
    scores,
    waits,
)
from tests.learners.experiment.trials import ever_missed, verdict

Verdict = tuple[int | None, float]

ALPHA = 0.05
PEER_TUNING = 5000
PEER_LEAST_OUTCOMES = 100
PEER_LEAST_SALES = 500
LOOK_EVERY = 200
LIFTS = {
    "clicks +68%": clicks("", (0.03, 0.0504)),
    "clicks +68%, daily": clicks("", (0.03, 0.0504), 0.8),
    "clicks +300%": clicks("", (0.01, 0.04)),
    "clicks -75%": clicks("", (0.04, 0.01)),
    "latency -30%, daily": waits("", (200, 140), 0.3),
    "scores +300%": scores("", (0.1, 0.4)),
    "sales +300%": sales("", (0.1, 0.1), (20, 80)),
    "jackpot +50%": EXPERIMENTS["ab-jackpot"],
}


def sequential_test(world: Experiment, seed: int, rounds: int) -> Verdict:
    """An even split with GrowthBook's rule, and Bonferroni's correction for the rivals.

    The rule is the asymptotic confidence sequence of Waudby-Smith and others (2024). It waits for
    100 outcomes an arm and, except for clicks, for 500 in each pair that are not 0.
    """
    rng, arms = np.random.default_rng(seed), len(world.arms)
    alpha = ALPHA / (arms - 1)
    tuning = (-2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))) / PEER_TUNING
    chosen = rng.integers(arms, size=rounds)
    losses = world.sample(np.arange(rounds), chosen, rng.random(), rng).losses
    looks = -(-rounds // LOOK_EVERY)
    cells = np.arange(rounds) // LOOK_EVERY * arms + chosen
    counts, sums, squares, sold = (
        np.bincount(cells, each, looks * arms).reshape(looks, arms).cumsum(axis=0)
        for each in (None, losses, losses**2, losses != 0)
    )
    means = sums / np.maximum(counts, 1)
    variances = (squares - sums * means) / np.maximum(counts * (counts - 1), 1)
    leaders = means.argmin(axis=1)

    def leader(values: np.ndarray) -> np.ndarray:
        return values[np.arange(looks), leaders, None]

    mixed = (counts + leader(counts)) * tuning
    z = np.sqrt(2 * (1 + 1 / mixed) * np.log(np.sqrt(mixed + 1) / alpha))
    beaten = means - leader(means) + world.tolerance > z * np.sqrt(variances + leader(variances))
    if not (np.sign(losses) == losses).all():
        beaten &= sold + leader(sold) >= PEER_LEAST_SALES
    beaten[np.arange(looks), leaders] = True
    decided = np.flatnonzero((beaten & (counts >= PEER_LEAST_OUTCOMES)).all(axis=1))
    if not len(decided):
        return None, math.inf
    return int(leaders[decided[0]]), (decided[0] + 1) * LOOK_EVERY


def load(name: str, tolerance: float) -> Experiment:
    """A world of the simulator, or a CSV file whose column `mean_reward` holds click rates."""
    if name in EXPERIMENTS:
        return replace(EXPERIMENTS[name], tolerance=tolerance)
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        rates = [float(row["mean_reward"]) for row in csv.DictReader(file)]
    return replace(clicks(name, rates), tolerance=tolerance)


def both_verdicts(name: str, seed: int, options: argparse.Namespace) -> tuple[Verdict, Verdict]:
    world = load(name, options.tolerance)
    rounds = options.rounds or (200_000 if name.startswith("aa-") else 1_000_000)
    ours = verdict(world, seed, rounds, options.delay, options.share)
    return ours, sequential_test(world, seed, rounds)


def misses(name: str, seed: int, options: argparse.Namespace) -> tuple[bool, bool]:
    return ever_missed(LIFTS[name], seed, options.rounds or 20_000)


def verdict_cells(world: Experiment, verdicts: Sequence[Verdict]) -> list[str]:
    median = np.median([decisions for _, decisions in verdicts])
    wrong = [arm is not None and not world.deserves_to_win(arm) for arm, _ in verdicts]
    return [f"{median / 1000:.1f}" if median < math.inf else "none", f"{np.mean(wrong):.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(EXPERIMENTS), help=load.__doc__)
    parser.add_argument("--lifts", action="store_true", help="measure the intervals' coverage")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, help="the most decisions in a run")
    parser.add_argument("--tolerance", type=float, default=0.0)
    parser.add_argument("--share", type=float, default=1.0, help="`auto` has the rest")
    parser.add_argument("--delay", type=int, default=0, help="of our feedback, in decisions")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)

    def runs(run: Callable[..., tuple], name: str) -> list[tuple]:
        return list(zip(*on_every_core(run, [(name, s, options) for s in seeds]), strict=True))

    def show(*cells: str) -> None:
        print("| " + " | ".join(cells) + " |", flush=True)

    if options.lifts:
        show("Lift", "Runs whose interval ever missed", "Whose relative one did")
        show(*["---"] * 3)
        for name in LIFTS:
            show(name, *(f"{np.mean(each):.1%}" for each in runs(misses, name)))
        return
    show("World", "Median thousands of decisions", "Wrong", "Sequential A/B test", "Wrong")
    show(*["---"] * 5)
    for name in options.worlds:
        world, (ours, peers) = load(name, options.tolerance), runs(both_verdicts, name)
        show(Path(name).stem, *verdict_cells(world, ours), *verdict_cells(world, peers))


if __name__ == "__main__":
    main()
