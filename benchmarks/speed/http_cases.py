"""The HTTP interface: single requests under wrk, and batches."""

import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from benchmarks.speed.rig import Rig, Speed, arms
from tests.support.api import Problem
from tests.support.server import eventually

Case = Callable[[Rig], Speed]

BATCH = 1_000
LOSS = {"loss": "$X"}
_EVERY_ARM = dict.fromkeys(arms(), "$X")


def singles(
    rig: Rig,
    fields: dict[str, Any] | None = None,
    outcome: dict[str, Any] | None = None,
    spread: int = 1,
    connections: int = 64,
    **settings: Any,
) -> Speed:
    """Selects, alternating with feedback if an outcome is given."""
    body = {"problem": rig.problem(**settings).name, **(fields or {})}
    feedback = outcome and {"problem": "$P", "decision_id": "$ID", **outcome}
    return rig.wrk(f"{rig.server.url}/select", body, feedback, spread, connections)


def many_problems(rig: Rig) -> Speed:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: Problem(rig.server.http, f"many-{n}").create(arms()), range(1000)))
    return singles(rig, {"problem": "many-$N"}, LOSS, spread=1000)


def ofrep(rig: Rig) -> Speed:
    url = f"{rig.server.url}/ofrep/v1/evaluate/flags/{rig.problem().name}"
    return rig.wrk(url, {"context": {"targetingKey": "$R"}})


def send_batches(problem: Problem, path: str, items: Sequence[dict[str, Any]]) -> Speed:
    """Four callers. The bodies are encoded before the clock starts."""
    requests = [{"problem": problem.name, **item} for item in items]
    parts = (requests[start : start + BATCH] for start in range(0, len(requests), BATCH))
    bodies = [json.dumps({"requests": part}).encode() for part in parts]

    def send(body: bytes) -> None:
        headers = {"content-type": "application/json"}
        reply = problem.http.post(f"{path}/batch", content=body, headers=headers)
        if not reply.content.endswith(b'"failed":0}'):
            raise RuntimeError(reply.text[-500:])

    started = time.perf_counter()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, bodies))
    return Speed(len(items) / (time.perf_counter() - started))


def select_batches(rig: Rig) -> Speed:
    return send_batches(rig.problem(), "/select", [{}] * (20 * BATCH * rig.seconds))


def feedback_batches(rig: Rig) -> Speed:
    problem = rig.problem()
    ids = [{"decision_id": f"{n:08}"} for n in range(10 * BATCH * rig.seconds)]
    send_batches(problem, "/select", ids)
    return send_batches(
        problem, "/feedback", [each | {"loss": n % 7} for n, each in enumerate(ids)]
    )


def settling(rig: Rig) -> Speed:
    """Decisions arrive in batches and are learned as their default: both costs together."""
    size, seconds = 10 * BATCH * rig.seconds, 0.05
    problem = rig.problem(deadline={"seconds": seconds, "default": 1})
    started = time.perf_counter() + seconds
    send_batches(problem, "/select", [{}] * size)
    eventually(lambda: problem.get()["learned"] == size, 600)
    return Speed(size / (time.perf_counter() - started))


def _alternating(outcome: dict[str, Any] = LOSS, **options: Any) -> Case:
    return partial(singles, outcome=outcome, **options)


_FEATURES = {arm: {"features": [n, n % 3, n % 4, n * n]} for n, arm in enumerate(arms())}
_RING = {arm: {"reveals": [arms()[n - 1]]} for n, arm in enumerate(arms())}
_CONTEXT = {"context": {"a": "$X", "b": "$X", "c": "$X", "d": "$X", "plan": "plan-$N"}}
_TEN_PARAMETERS = {
    **{f"rate-{n}": {"low": 1e-4, "high": 1, "log": True} for n in range(3)},
    **{f"weight-{n}": {"low": -1, "high": 1} for n in range(4)},
    **{f"size-{n}": {"low": 1, "high": 64, "integer": True} for n in range(2)},
    "cache": {"choices": ["lru", "lfu", "arc"]},
}
_TEN_RANGES = {f"weight-{n}": {"low": -1, "high": 1} for n in range(10)}

MAIN: dict[str, Case] = {
    "Vowpal Wabbit in memory": lambda rig: rig.peer("/vowpal-wabbit"),
    "select": singles,
    "select and feedback": _alternating(),
    "the same, 1,000 problems": many_problems,
    "the same, 1,000 segments": _alternating(fields={"segment": "s$N"}, spread=1000),
    "batches of selects": select_batches,
    "batches of feedback": feedback_batches,
    "one connection: empty endpoint": lambda rig: rig.peer("/empty", connections=1),
    "one connection: select": partial(singles, connections=1),
}

FEATURES: dict[str, Case] = {
    "select, 1,000 arms": partial(singles, arms=arms(1000)),
    "select, own random ids": partial(singles, fields={"decision_id": "$R"}),
    "select, new units": partial(singles, fields={"unit": "$R"}),
    "select, returning units": partial(singles, fields={"unit": "u$N"}, spread=1000),
    "select, ten parameters": partial(singles, parameters=_TEN_PARAMETERS),
    "OFREP": ofrep,
    "batches selected and settled": settling,
    "1,000 arms": _alternating(arms=arms(1000)),
    "eligible": _alternating(fields={"eligible": ["arm-$N", "arm-8", "arm-9"]}, spread=8),
    "shares": _alternating(arms={arm: {"min_share": 0.09} for arm in arms()}),
    "deadline": _alternating(deadline={"seconds": 1, "default": 1}),
    "experiment": _alternating(experiment={}),
    "metric with a limit": _alternating(
        LOSS | {"metrics": {"cost": "$X"}}, metrics={"cost": {"at_most": 0.4}}
    ),
    "20 segments, pooled": _alternating(fields={"segment": "s$N"}, spread=20),
    "20 segments, apart": _alternating(fields={"segment": "s$N"}, spread=20, pool_segments=False),
    "metadata": _alternating(fields={"metadata": {"trace": "$R", "tags": ["a", "b"]}}),
    **{name: _alternating(algorithm=name) for name in ("ucb1", "exp3", "tsallis-inf")},
    **{
        f"full feedback: {name}": _alternating(
            {"losses": _EVERY_ARM}, feedback="full", algorithm=name
        )
        for name in ("auto", "ftl", "hedge", "cbms", "ogd")
    },
    "slate": _alternating({"losses": {"$A": "$X", "$B": "$X"}}, choose=2),
    "duel": _alternating({"winner": "$A"}, feedback="duel"),
    "graph": _alternating({"losses": {"$A": "$X"}}, feedback="graph", arms=_RING),
    "linear": _alternating(algorithm="linear", arms=_FEATURES),
    "switching cost": _alternating(switching_cost=1),
    "contextual": _alternating(algorithm="contextual", fields=_CONTEXT, spread=3),
    "blend": _alternating({"predictions": _EVERY_ARM, "actual": "$X"}, feedback="blend"),
    "ten parameters": _alternating(parameters=_TEN_PARAMETERS),
    "ten parameters, by gradient": _alternating(
        {"gradient": dict.fromkeys(_TEN_RANGES, "$X")}, parameters=_TEN_RANGES, feedback="gradient"
    ),
}
