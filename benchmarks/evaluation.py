"""How often the intervals of `evaluate` hold the truth: `python -m benchmarks.evaluation`."""

import argparse
from collections import defaultdict

from benchmarks.parallel import on_every_core
from tests.evaluation.coverage import FIGURES, trial
from tests.evaluation.worlds import HELD_OUT, LOGGERS, WORLDS

ALL_WORLDS = WORLDS | HELD_OUT
LIVE_RUNS = 30


def trials(world: str, seeds: range, learner_seeds: int) -> list[tuple[str, str, bool | None]]:
    """One process takes a whole world, so that its live runs are made once."""
    number, results = list(ALL_WORLDS).index(world), []
    for place, logger in enumerate(LOGGERS):
        # The service's own learner takes ten times as long to make a log.
        own_seeds = seeds[: max(learner_seeds, len(seeds) // 6)] if logger == "auto" else seeds
        for seed in own_seeds:
            live_runs = LIVE_RUNS if seed in seeds[:learner_seeds] else 0
            outcomes = trial(ALL_WORLDS[world], logger, [number, place, seed], live_runs)
            results += [(logger, figure, held) for figure, held in outcomes]
    return results


def cell(results: list[bool | None]) -> str:
    given = [result for result in results if result is not None]
    return f"{sum(given) / len(given):.1%} ({len(given):,})" if given else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(ALL_WORLDS))
    parser.add_argument("--seeds", type=int, default=60, help="logs for each world and logger")
    parser.add_argument("--learner-seeds", type=int, default=4, help="those that are also replayed")
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    calls = [(world, seeds, arguments.learner_seeds) for world in arguments.worlds]

    by_world, by_logger, overall = (defaultdict(lambda: defaultdict(list)) for _ in range(3))
    for world, results in zip(arguments.worlds, on_every_core(trials, calls), strict=True):
        name = f"{world}*" if world in HELD_OUT else world
        for logger, figure, held in results:
            for row in (by_world[name], by_logger[f"Logged by {logger}"], overall["All"]):
                row[figure].append(held)
    print(
        "| | "
        + " | ".join(figure.capitalize() for figure in FIGURES)
        + " | Arms refused | Logs refused |"
    )
    print("|---" * (len(FIGURES) + 3) + "|")
    for name, row in (by_world | by_logger | overall).items():
        refused = [f"{row[each].count(None) / len(row[each]):.1%}" for each in ("arms", "log")]
        print(
            "| " + " | ".join([name, *(cell(row[figure]) for figure in FIGURES), *refused]) + " |"
        )


if __name__ == "__main__":
    main()
