"""What was stored with any release opens whole, and goes on learning."""

import json
import shutil

import pytest

from tests.store.freeze import FROZEN, ROUNDS, contents
from tests.support.api import Problem, ok
from tests.support.jobs import JOBS, outcome_fields, select_fields
from tests.support.server import Server

RELEASES = sorted(path.stem for path in FROZEN.glob("*.db"))


def expected_of(release):
    return json.loads((FROZEN / f"{release}.json").read_text())


def test_the_newest_frozen_database_has_every_learner():
    assert expected_of(RELEASES[-1])["problems"].keys() >= JOBS.keys()


@pytest.mark.parametrize("release", RELEASES)
def test_it_opens_whole_and_keeps_learning(tmp_path, release):
    shutil.copy(FROZEN / f"{release}.db", tmp_path / "regretless.db")
    expected = expected_of(release)
    with Server(tmp_path) as server:
        found = contents(server.client(expected["read_key"]))
        for problem in expected["problems"].values():
            problem["described"]["distribution"] = pytest.approx(
                problem["described"]["distribution"]
            )
        assert found == expected["problems"]

        for name in found.keys() & JOBS.keys():
            problem, settings = Problem(server.http, name), JOBS[name]
            pending = problem.select(decision_id="pending", **select_fields(settings, ROUNDS))
            assert pending["assignment"] == "repeated"
            reply = ok(problem.feedback(pending, **outcome_fields(settings, ROUNDS, pending)))
            assert (reply["status"], problem.get()["learned"]) == ("applied", ROUNDS)

        traffic = Problem(server.http, "traffic")
        assert traffic.select(unit="u")["assignment"] == "repeated"
        assert ok(traffic.feedback(unit="u", event_id="first", reward=2))["status"] == "duplicate"
