"""What one problem's heavy work costs the others: the wait of a quiet problem's lone selects."""

import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.speed.http_cases import send_batches
from benchmarks.speed.rig import Rig, arms, new_rig
from tests.faults.fleet import (
    FAR_DEADLINE,
    WIDE_CONTEXT,
    ask,
    memory_mb,
    restart_after_downtime,
)
from tests.support.api import Problem, ok

Figures = Iterator[tuple[str, str]]


def beside(rig: Rig, heavy: Callable[[], object]) -> str:
    quiet, done, waits = rig.problem(), threading.Event(), []

    def keep_asking() -> None:
        while not done.wait(0.02):
            started = time.perf_counter()
            quiet.select()
            waits.append(1000 * (time.perf_counter() - started))

    with ThreadPoolExecutor(1) as pool:
        asking, started = pool.submit(keep_asking), time.perf_counter()
        try:
            heavy()
        finally:
            done.set()
        asking.result()
    return (
        f"{time.perf_counter() - started:.1f} s; others wait {median(waits):.0f} ms, at most "
        f"{max(waits):.0f} ms; {memory_mb(rig.server, 'VmHWM'):.0f} MB"
    )


def _after_downtime(rig: Rig, problems: list[Problem], each: int) -> str:
    restart_after_downtime(rig.server)

    def settle() -> None:
        for problem in problems:
            report = f"{problem.path}/report"
            while ok(problem.http.get(report))["counts"]["learned"] < each:
                time.sleep(1)

    return beside(rig, settle)


def backlog(rig: Rig) -> Figures:
    problems = [rig.problem(deadline=FAR_DEADLINE) for _ in range(60)]
    for problem in problems:
        send_batches(problem, "/select", [{"segment": str(n % 1_000)} for n in range(3_000)])
    label = "A restart with 60 problems × 3,000 overdue decisions, over 1,000 segments each"
    yield label, _after_downtime(rig, problems, 3_000)


def large_learners(rig: Rig) -> Figures:
    problem = rig.problem(arms=arms(128), algorithm="contextual", deadline=FAR_DEADLINE)
    selects = [{"segment": str(number), "context": WIDE_CONTEXT} for number in range(450)]
    problem.batch("/select", selects)
    yield "Settling 450 learners of 0.7 MB", _after_downtime(rig, [problem], 450)
    yield "A batch over all of them", beside(rig, lambda: problem.batch("/select", selects))


def large_problems(rig: Rig) -> Figures:
    values = {arm: {"value": "x" * 60_000} for arm in arms(50)}
    requests = [{"problem": rig.problem(arms=values).name} for _ in range(200)]
    rig.server.restart()
    yield (
        "A batch over 200 problems of 3 MB",
        beside(rig, lambda: ok(rig.server.http.post("/select/batch", json={"requests": requests}))),
    )


def retention(rig: Rig) -> Figures:
    flooded, quiet = (rig.problem(retention_days=2 / 86_400) for _ in range(2))
    quiet.batch("/select", [{}] * 100)
    sent = 680_000
    waits = beside(rig, lambda: send_batches(flooded, "/select", [{}] * sent))
    left = ask(rig.server, "SELECT count(*) FROM decisions")
    yield f"A flood of {sent:,} selects under a retention of 2 s", waits
    yield "Left when it ends: in all; of a quiet problem", f"{left:,}; {len(quiet.log())}"


def churn(rig: Rig) -> Figures:
    """Not a matter of neighbours, but of the same kind: work that must not grow."""
    fresh, churned = (rig.problem(arms=arms(1_000)) for _ in range(2))
    live, rng = arms(1_000), random.Random(0)
    for day in range(3 * 365):
        rng.shuffle(live)
        added = [f"day-{day}-{number}" for number in range(100)]
        ok(churned.patch(add_arms=added, remove_arms=live[:100]))
        live = live[100:] + added

    def seconds(problem: Problem, run: int) -> tuple[float, float]:
        ids = [{"decision_id": f"{run}-{number}"} for number in range(10_000)]
        outcomes = [each | {"loss": number % 7} for number, each in enumerate(ids)]
        selects = send_batches(problem, "/select", ids)
        return 1 / selects.rate, 1 / send_batches(problem, "/feedback", outcomes).rate

    runs = [(seconds(churned, run), seconds(fresh, run)) for run in range(3)]
    select, feedback = (median(old[at] / new[at] for old, new in runs) for at in range(2))
    size = "SELECT avg(length(choice)) FROM decisions JOIN problems p ON p.id = problem_id"
    old, new = (ask(rig.server, f"{size} WHERE name = '{each.name}'") for each in (churned, fresh))
    yield (
        "1,000 arms, 100 replaced daily for three years, against fresh: select; feedback; bytes",
        f"{select:.2f}; {feedback:.2f}; {old / new:.2f}",
    )


def neighbours(database: str, only: str) -> Figures:
    for case in (backlog, large_learners, large_problems, retention, churn):
        if re.search(only, case.__name__):
            with new_rig(database, seconds=1) as rig:
                yield from case(rig)
