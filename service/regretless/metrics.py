"""Prometheus metrics. No label takes a segment, a unit or an arm, so they stay few."""

import os
from functools import cache
from pathlib import Path

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)

_NAMED_PROBLEMS = 200
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

_REQUESTS = Histogram(
    "regretless_request_seconds", "Time to answer a request", ["route", "status"], buckets=_BUCKETS
)
_BY_PROBLEM = {
    "decisions": Counter("regretless_decisions", "Decisions and rounds stored", ["problem"]),
    "learned": Counter("regretless_learned", "Outcomes learned, defaults included", ["problem"]),
    "defaulted": Counter("regretless_defaulted", "Deadlines that passed in silence", ["problem"]),
    "late": Counter("regretless_late", "Decisions with feedback after the deadline", ["problem"]),
}
COMMITS = Counter("regretless_commits", "Transactions committed")
RETRIES = Counter("regretless_retries", "Transactions run again after losing a race")
QUEUED = Gauge("regretless_queued", "Commands waiting for a commit", multiprocess_mode="livesum")

_named: set[str] = set()


@cache
def request_timer(route: str, status: int) -> Histogram:
    return _REQUESTS.labels(route, status)


@cache
def _counter(field: str, label: str) -> Counter:
    return _BY_PROBLEM[field].labels(label)


def count(field: str, problem: str, amount: int) -> None:
    if len(_named) < _NAMED_PROBLEMS:
        _named.add(problem)
    _counter(field, problem if problem in _named else "_other").inc(amount)


def _is_shared() -> bool:
    return "PROMETHEUS_MULTIPROC_DIR" in os.environ


def render() -> bytes:
    if not _is_shared():
        return generate_latest(REGISTRY)
    _retire_departed_workers()
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


def _retire_departed_workers() -> None:
    """Their counts stay in the sums, but their queues went with them."""
    for path in Path(os.environ["PROMETHEUS_MULTIPROC_DIR"]).glob("gauge_live*.db"):
        pid = int(path.stem.rpartition("_")[2])
        try:
            os.kill(pid, 0)
        except OSError:
            path.unlink(missing_ok=True)
