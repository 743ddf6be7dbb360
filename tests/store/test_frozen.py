"""What was stored with any release opens whole, and goes on learning."""

import json
import shutil
from importlib.metadata import version

import pytest

from tests.store.freeze import FROZEN, assert_carries_on, assert_still_shown, contents
from tests.support.api import Problem, ok
from tests.support.jobs import JOBS
from tests.support.server import Server, eventually

RELEASES = sorted(path.stem for path in FROZEN.glob("*.db"))


def expected_of(release):
    return json.loads((FROZEN / f"{release}.json").read_text())


def test_this_version_has_a_frozen_database_and_none_of_its_learners_is_gone():
    assert version("regretless") in RELEASES
    assert expected_of(RELEASES[-1])["problems"].keys() - JOBS.keys() == {"traffic"}


@pytest.mark.parametrize("release", RELEASES)
def test_it_opens_whole_and_keeps_learning(tmp_path, release):
    shutil.copy(FROZEN / f"{release}.db", tmp_path / "regretless.db")
    expected = expected_of(release)
    with Server(tmp_path) as server:
        found = contents(server.client(expected["read_key"]))
        assert found.keys() == expected["problems"].keys()
        assert_still_shown(expected["problems"], found)
        assert_carries_on(server.http, found)


@pytest.mark.parametrize("release", RELEASES)
def test_its_log_can_be_relearned(tmp_path, release):
    shutil.copy(FROZEN / f"{release}.db", tmp_path / "regretless.db")
    expected = expected_of(release)["problems"]
    with Server(tmp_path) as server:
        for name in expected:
            ok(server.http.post(f"/problems/{name}/relearn"))
        for name, then in expected.items():
            problem = Problem(server.http, name)
            done = eventually(lambda problem=problem: problem.get()["relearned"])
            learned = then["described"]["learned"] + then["segment"]
            assert (done["learned"], done["skipped"], done["missing"]) == (learned, 0, 0)


@pytest.mark.parametrize(
    "now", [{}, {"a": []}, {"a": [0.5, 0.5]}, {"a": [0.51]}, {"a": [None]}, {"a": None}]
)
def test_the_comparison_notices_any_loss_and_allows_new_fields(now):
    assert_still_shown({"a": [0.5]}, {"a": [0.5], "new": 1})
    with pytest.raises(AssertionError):
        assert_still_shown({"a": [0.5]}, now)
