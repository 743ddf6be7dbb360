"""Relearning a long log: its rate against batch feedback, its memory, and its neighbours' waits."""

import random
import time
from functools import partial
from typing import Any

from benchmarks.speed.http_cases import send_batches
from benchmarks.speed.neighbours import Figures, beside
from benchmarks.speed.rig import Rig
from tests.faults.fleet import memory_mb, reset_peak_memory
from tests.support.api import Problem, ok

MOST_DECISIONS = 1_000_000
_FILLED_AT_ONCE = 50_000


def _fill(problem: Problem, decisions: int) -> float:
    """Returns the seconds that their feedback took. Ids are random, the worst case for an index."""
    rng, seconds = random.Random(0), 0.0
    for start in range(0, decisions, _FILLED_AT_ONCE):
        count = min(_FILLED_AT_ONCE, decisions - start)
        ids = [{"decision_id": f"{rng.getrandbits(128):032x}"} for _ in range(count)]
        send_batches(problem, "/select", ids)
        outcomes = [each | {"loss": rng.random()} for each in ids]
        seconds += count / send_batches(problem, "/feedback", outcomes).rate
    return seconds


def _relearn(problem: Problem, body: dict[str, Any]) -> float:
    started = time.perf_counter()
    ok(problem.http.post(f"{problem.path}/relearn", json=body))
    while problem.get()["relearning"]:
        time.sleep(0.25)
    return time.perf_counter() - started


def relearning(rig: Rig, decisions: int) -> Figures:
    problem = rig.problem()
    feedback = _fill(problem, decisions)
    rig.server.restart()
    reset_peak_memory(rig.server)
    before = memory_mb(rig.server)
    seconds = _relearn(problem, {})
    yield (
        f"Relearning {decisions:,} decisions: a second; against batch feedback",
        f"{decisions / seconds:,.0f}; {feedback / seconds:.2f}",
    )
    peak = memory_mb(rig.server, "VmHWM")
    yield "The worker's memory before it; at its peak", f"{before:.0f} MB; {peak:.0f} MB"
    void = {"void": {"arm": "arm-0"}}
    yield "Again, with one arm of ten voided", beside(rig, partial(_relearn, problem, void))
