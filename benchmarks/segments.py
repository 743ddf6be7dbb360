"""Pooled segments, beside one learner and separate ones: `python -m benchmarks.segments`."""

import argparse
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.parallel import on_every_core
from regretless_client.sim.segments import SEGMENTS, Segmented
from tests.support.segments import OneLearner, Separate, Together, auto, play

LARGEST_BATCH = 50
_SAME, _FEW = SEGMENTS["segments-same"], SEGMENTS["segments-few"]
STILL = {
    f"{kind}-{count}{rarity}": replace(SEGMENTS[f"segments-{kind}"], segments=count, bases=bases)
    for rarity, bases in (("", (0.2, 0.4)), ("-rare", (0.02, 0.04)))
    for count in (20, 200)
    for kind in ("same", "few", "all")
}
OTHERS = {
    "two": replace(_FEW, segments=2, differing=slice(1, None)),
    "three": replace(_FEW, segments=3, differing=slice(1, None)),
    "tiny": replace(_SAME, segments=100_000),
    "levels": replace(_FEW, bases=(0.01, 0.6)),
} | {
    name: SEGMENTS[f"segments-{name}"]
    for name in ("scales", "outage", "local", "reversal", "swing", "catalogue")
}
WORLDS: Mapping[str, Segmented] = STILL | OTHERS


def scores(name: str, seed: int, rounds: int, delay: int) -> list[tuple[float, float]]:
    """The regret and the best arm's share of the traffic: pooled, with one learner, and apart."""
    found = []
    for kind in Together, OneLearner, Separate:
        episode = WORLDS[name].start(rounds, seed, "bandit")
        means = episode.sequence.means
        chosen = play(
            kind(auto(means.shape[1])), episode, range(rounds), seed, delay, LARGEST_BATCH
        )
        is_best = chosen == np.nanargmin(means, axis=1)
        found.append((float(episode.regret().dynamic[-1]), float(is_best.mean())))
    return found


def show(runs: Mapping[str, Sequence[list[tuple[float, float]]]]) -> None:
    """`runs` has each world's `scores` on every seed."""
    print("| World | Pooled | One learner | Separate | Ratio | Best arm's traffic |")
    ratios = []
    for name, each in runs.items():
        regrets, shares = np.mean(each, axis=0).T
        ratios.append(regrets[0] / min(regrets[1:]))
        cells = [f"`{name}`", *(f"{regret:,.0f}" for regret in regrets), f"{ratios[-1]:.2f}"]
        print("|", " | ".join(cells), "|", ", ".join(f"{share:.0%}" for share in shares), "|")
    print(f"Geometric mean {np.exp(np.log(ratios).mean()):.2f}, worst {max(ratios):.2f}")


def cost(name: str, seed: int, rounds: int) -> float:
    """The CPU time of a plan and a lesson for each decision, pooled over separate."""
    players = [
        (kind(auto(len(WORLDS[name].arms))), WORLDS[name].start(rounds, seed, "bandit"))
        for kind in (Together, Separate)
    ]
    times = [0.0, 0.0]
    for start in range(0, rounds, 500):  # In turns, so that a busy machine slows both alike.
        for place, (segments, episode) in enumerate(players):
            began = time.process_time()
            play(segments, episode, range(start, min(start + 500, rounds)), seed)
            times[place] += time.process_time() - began
    return times[0] / times[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", help=f"any of {', '.join(WORLDS)}")
    parser.add_argument("--others", action="store_true", help="the worlds beyond the twelve")
    parser.add_argument("--cost", action="store_true", help="measure CPU time in place of regret")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=100_000)
    parser.add_argument("--delay", type=int, default=0, help="of feedback, in decisions")
    options = parser.parse_args()
    names = options.worlds or list(OTHERS if options.others else STILL)
    if options.cost:
        for name in names:
            print(f"{name}: {cost(name, options.first_seed, options.rounds):.2f}")
        return
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    calls = [(seed, options.rounds, options.delay) for seed in seeds]
    show({name: on_every_core(scores, [(name, *call) for call in calls]) for name in names})


if __name__ == "__main__":
    main()
