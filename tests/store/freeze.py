"""Freezes a database with every learner's state in it: `python -m tests.store.freeze NAME`.

Add one for each release that changes a stored format, and never change those already released.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.support.api import Problem, ok
from tests.support.jobs import JOBS, outcome_fields, select_fields
from tests.support.server import Server, regretless

FROZEN = Path(__file__).parent / "frozen"
ROUNDS = 12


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


def fill(http):
    for name, settings in JOBS.items():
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


def freeze(name):
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        fill(server.http)
        key = regretless("keys", "create", "--role", "read", cwd=folder).stdout.strip()
        expected = {"read_key": key, "problems": contents(server.http)}
        regretless("backup", FROZEN / f"{name}.db", cwd=folder, check=True)
    (FROZEN / f"{name}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    freeze(sys.argv[1])
