"""What changes as the log grows: rates, memory, bytes stored, and the report."""

import statistics
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import psutil

from benchmarks.speed.http_cases import send_batches
from benchmarks.speed.rig import Rig, Speed
from regretless.store.database import Database
from tests.support.api import Problem, ok

_STEP = 100_000
_MILLION = 1_000_000
_SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgres": "SELECT pg_database_size(current_database())",
}


def _stored_bytes(rig: Rig) -> int:
    url = rig.server.database_url
    with closing(Database(url)) as database, database.reading() as connection:
        return int(connection.exec_driver_sql(_SIZE[url.partition(":")[0]]).scalar_one())


def _selects(rig: Rig, problem: Problem, fields: dict[str, Any]) -> Speed:
    return rig.wrk(f"{rig.server.url}/select", {"problem": problem.name, **fields})


def _report_seconds(problem: Problem) -> float:
    started = time.perf_counter()
    ok(problem.http.get(f"{problem.path}/report"))
    return time.perf_counter() - started


def _while_reporting(rig: Rig, problem: Problem) -> Speed:
    """One report a second, which is more often than an open dashboard asks."""
    done = threading.Event()

    def report() -> None:
        while not done.wait(1):
            _report_seconds(problem)

    with ThreadPoolExecutor(1) as pool:
        reporting = pool.submit(report)
        speed = _selects(rig, problem, {})
        done.set()
        reporting.result()
    return speed


def growth(full: Rig, empty: Rig, decisions: int, rounds: int) -> Iterator[tuple[str, str]]:
    """The first million get feedback. Every stored id is random, which is the worst case."""
    problem, before = full.problem(), _stored_bytes(full)
    worker, peak = psutil.Process(full.server.process.pid), 0
    for stored in range(_STEP, decisions + 1, _STEP):
        ids = [{"decision_id": uuid.uuid4().hex} for _ in range(_STEP)]
        send_batches(problem, "/select", ids)
        if stored <= _MILLION:
            send_batches(
                problem, "/feedback", [each | {"loss": n % 7} for n, each in enumerate(ids)]
            )
        peak = max(peak, worker.memory_info().rss)
        if stored == min(_MILLION, decisions):
            yield f"worker memory through {stored:,} decisions", f"{peak / 1e6:.0f} MB"
            size = (_stored_bytes(full) - before) / stored
            yield "stored for each decision and its feedback", f"{size:.0f} bytes"
            seconds = statistics.median(_report_seconds(problem) for _ in range(rounds))
            yield f"report on {stored:,} decisions", f"{seconds:.3f} s"
            ratios = [
                _while_reporting(full, problem).rate / _selects(full, problem, {}).rate
                for _ in range(rounds)
            ]
            yield "select while reporting, against without", f"{statistics.median(ratios):.2f}"

    for label, fields in (("minted ids", {}), ("random ids", {"decision_id": "$R"})):
        ratios = [
            _selects(full, problem, fields).rate / _selects(empty, empty.problem(), fields).rate
            for _ in range(rounds)
        ]
        yield f"select at {decisions:,}, against empty: {label}", f"{statistics.median(ratios):.2f}"

    flooded = empty.problem(deadline={"seconds": 0.05, "default": 1})
    sent = 0
    for flood in (_STEP, 4 * _STEP):
        send_batches(flooded, "/select", [{}] * flood)
        sent += flood
        behind = sent - flooded.get()["learned"]
        yield f"deadlines unsettled after {flood:,} at full speed", f"{behind:,}"
