"""Times every feature through every interface. Needs wrk, and an otherwise idle machine.

E is the request rate of an empty FastAPI endpoint, measured beside each case.
"""

import argparse
import re
from collections import defaultdict
from statistics import median

from benchmarks.speed.client_cases import CLIENT
from benchmarks.speed.growth import growth
from benchmarks.speed.http_cases import FEATURES, MAIN, Case
from benchmarks.speed.large_import import large_import
from benchmarks.speed.neighbours import Figures, neighbours
from benchmarks.speed.relearning import MOST_DECISIONS, relearning
from benchmarks.speed.rig import Speed, new_rig

GROUPS = {"main": MAIN, "features": FEATURES, "client": CLIENT}
_ALL_GROUPS = [*GROUPS, "growth", "neighbours", "import", "relearning"]
_CASES_PER_EMPTY = 3


def _row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _table(database: str, figures: Figures) -> None:
    _row(database, "")
    _row("---", "---")
    for figure in figures:
        _row(*figure)
    print()


def _milliseconds(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{median(known):.2f}" if known else ""


def compare(database: str, cases: dict[str, Case], seconds: int, rounds: int) -> None:
    runs: dict[str, list[tuple[Speed, Speed]]] = defaultdict(list)
    with new_rig(database, seconds) as rig:
        for _ in range(rounds):
            for place, (name, case) in enumerate(cases.items()):
                if place % _CASES_PER_EMPTY == 0:
                    empty = rig.peer("/empty")
                    runs["empty endpoint"].append((empty, empty))
                runs[name].append((case(rig), empty))
    _row(database, "a second", "× E", "p50 ms", "p99 ms")
    _row(*["---"] * 5)
    for name, pairs in runs.items():
        speeds = [speed for speed, _ in pairs]
        _row(
            name,
            f"{median(speed.rate for speed in speeds):,.0f}",
            f"{median(speed.rate / empty.rate for speed, empty in pairs):.2f}",
            _milliseconds([speed.p50 for speed in speeds]),
            _milliseconds([speed.p99 for speed in speeds]),
        )
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--database", action="append", choices=["sqlite", "postgresql"])
    parser.add_argument("--group", action="append", choices=_ALL_GROUPS)
    parser.add_argument("--only", default="", metavar="REGEX", help="cases whose name matches")
    parser.add_argument("--seconds", type=int, default=3, help="of each run")
    parser.add_argument("--rounds", type=int, default=3, help="interleaved runs of each case")
    parser.add_argument(
        "--decisions",
        type=int,
        default=5_000_000,
        help="stored, for growth; import and relearning take up to a million",
    )
    options = parser.parse_args()

    for group in options.group or _ALL_GROUPS:
        for database in options.database or ["sqlite", "postgresql"]:
            _run(group, database, options)


def _run(group: str, database: str, options: argparse.Namespace) -> None:
    if group == "neighbours":
        _table(database, neighbours(database, options.only))
    elif group in ("import", "relearning"):
        case = large_import if group == "import" else relearning
        with new_rig(database, options.seconds) as rig:
            _table(database, case(rig, min(options.decisions, MOST_DECISIONS)))
    elif group == "growth":
        with (
            new_rig(database, options.seconds) as full,
            new_rig(database, options.seconds) as empty,
        ):
            _table(database, growth(full, empty, options.decisions, options.rounds))
    else:
        cases = {k: case for k, case in GROUPS[group].items() if re.search(options.only, k)}
        compare(database, cases, options.seconds, options.rounds)


if __name__ == "__main__":
    main()
