"""Freezes a database with every learner's state in it: `python -m tests.store.freeze NAME`.

Add one for each release that changes a stored format, and never change those already released.
"""

import json
import math
import sys
import tempfile
from pathlib import Path

from tests.support.api import Problem, ok
from tests.support.jobs import JOBS, outcome_fields, select_fields
from tests.support.server import Server, regretless

FROZEN = Path(__file__).parent / "frozen"
ROUNDS = 12
UNSTORED = {"warnings", "interval", "low", "high"}
"""Warnings depend on the time of asking, and the bounds of an estimate on the release's method."""


def contents(http):
    """Everything that a user can read back."""
    problems = [Problem(http, each["name"]) for each in ok(http.get("/problems"))["problems"]]
    return {
        problem.name: {
            "described": problem.get() | {"warnings": None},
            "segment": problem.get(segment="s")["learned"],
            "log": problem.log(),
        }
        for problem in problems
    }


def _differences(then, now, path):
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then.keys() - UNSTORED:
            yield from _differences(then[key], now.get(key, "nothing"), f"{path}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for place, pair in enumerate(zip(then, now, strict=True)):
            yield from _differences(*pair, f"{path}/{place}")
    elif then != now and not (
        type(then) is type(now) is float and math.isclose(then, now, rel_tol=1e-6, abs_tol=1e-12)
    ):
        yield f"{path} was {then!r:.200}, and is {now!r:.200}"


def assert_still_shown(then, now):
    """Everything that was shown still is, with the same value. Replies may gain fields."""
    differences = sorted(_differences(then, now, ""))
    assert not differences, "\n".join(differences)


def fill(http, jobs=JOBS):
    for name in jobs:
        settings = JOBS[name]
        problem = Problem(http, name).create(**settings)
        for number in range(ROUNDS):
            segment = {"segment": "s"} if number == 0 else {}
            decision = problem.select(**segment, **select_fields(settings, number))
            ok(problem.feedback(decision, **outcome_fields(settings, number, decision)))
        problem.select(decision_id="pending", **select_fields(settings, ROUNDS))

    century = {"seconds": 3e9, "default": 0, "combine": "sum"}
    problem = Problem(http, "traffic").create(
        {"a": {"value": {"x": 1.0}}, "b": {}, "gone": {}}, metric="reward", deadline=century,
        sticky_seconds=3e9,
    )  # fmt: skip
    problem.select(unit="u", eligible=["a"], metadata={"page": 1})
    ok(problem.feedback(unit="u", event_id="first", reward=2))
    ok(problem.feedback(round_id="old", event_id="only", arm="gone", reward=1))
    ok(problem.patch(remove_arms=["gone"]))


def assert_carries_on(http, problems):
    """What `fill` left open can be finished."""
    for name in problems.keys() & JOBS.keys():
        problem, settings = Problem(http, name), JOBS[name]
        pending = problem.select(decision_id="pending", **select_fields(settings, ROUNDS))
        assert pending["assignment"] == "repeated"
        reply = ok(problem.feedback(pending, **outcome_fields(settings, ROUNDS, pending)))
        assert (reply["status"], problem.get()["learned"]) == ("applied", ROUNDS)

    traffic = Problem(http, "traffic")
    assert traffic.select(unit="u")["assignment"] == "repeated"
    assert ok(traffic.feedback(unit="u", event_id="first", reward=2))["status"] == "duplicate"


def freeze(name):
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        fill(server.http)
        key = regretless("keys", "create", "--role", "read", cwd=folder).stdout.strip()
        expected = {"read_key": key, "problems": contents(server.http)}
        regretless("backup", FROZEN / f"{name}.db", cwd=folder, check=True)
    (FROZEN / f"{name}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    freeze(sys.argv[1])
