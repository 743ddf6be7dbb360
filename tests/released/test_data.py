"""What users stored with a release opens, whole, in every later one, on both databases.

The release's own server writes the database, and the present one is started on it.
"""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import product
from types import SimpleNamespace

import psycopg
import pytest

from tests.conftest import DATABASES, new_database
from tests.store.freeze import FROZEN, assert_carries_on, assert_still_shown, contents, fill
from tests.support.api import Problem, ok
from tests.support.exports import command, imported
from tests.support.jobs import JOBS, learner_for
from tests.support.server import Server, clean_environment, eventually, regretless

HOUR = 3600
FORMATS = ("csv", "jsonl")
SHOP = {
    "arms": {"a": {"value": [1], "min_share": 0.1}, "b": {"prior": 2}, "back": {}, "gone": {}},
    "metric": "reward",
    "deadline": "never",
    "retention_days": 365,
    "seed": 1,
}


def fill_shop(http):
    """Segments, units, a reset, and arms that were paused, removed and added again."""
    shop = Problem(http, "shop").create(**SHOP)

    def outcome(number, decision):
        return {"reward": number % 7 + (decision["arm"] == "b")}

    shop.play(outcome, 20, step=10)
    ok(http.post(f"{shop.path}/reset"))
    shop.play(outcome, 80, step=20, first=20)
    shop.play(outcome, 40, step=20, first=100, segment="de")
    shop.select(decision_id="before-removal", eligible=["back"])
    shop.select(unit="ann", eligible=["a"], segment="fr")
    shop.select(unit="bob", eligible=["gone"])
    ok(shop.patch(remove_arms=["back", "gone"]))
    ok(shop.patch(add_arms={"back": {"max_share": 0.5}, "resting": {"paused": True}}))
    shop.play(outcome, 40, step=20, first=140)
    history = {"arm": "a", "reward": 1, "probability": 0.5, "occurred_at": "2020-01-01T12:00:00Z"}
    ok(shop.feedback(round_id="history", **history))


def fill_duels(http):
    """With one eligible arm, a duel is of that arm with itself, and settles with no vote."""
    duels = Problem(http, "duels").create(feedback="duel", seed=1)
    duels.batch("/select", [{"eligible": ["a"]}] * 3)
    for duel in duels.batch("/select", [{"decision_id": f"d{n}"} for n in range(20)]):
        if len({choice["arm"] for choice in duel["choices"]}) == 2:
            ok(duels.feedback(duel, winner="b"))


def fill_deadlines(http):
    """Held feedback and silence, under a deadline that falls during the upgrade."""
    deadline = {"seconds": HOUR, "default": 0.25, "combine": "sum"}
    problem = Problem(http, "overdue").create(["a", "gone"], metric="reward", deadline=deadline)
    problem.select(decision_id="held", eligible=["a"])
    problem.select(decision_id="silent", eligible=["a"])
    problem.select(decision_id="in-a-segment", eligible=["a"], segment="de")
    problem.select(decision_id="removed", eligible=["gone"])
    for event in ("first", "second"):
        ok(problem.feedback(decision_id="held", event_id=event, reward=2))
    ok(problem.patch(remove_arms=["gone"]))


def let_an_hour_pass(url):
    """In the released schema, with no server running. Only the deadlines of `overdue` fall."""
    is_sqlite = url.startswith("sqlite")
    connection = (
        sqlite3.connect(url.removeprefix("sqlite:///")) if is_sqlite else psycopg.connect(url)
    )
    with closing(connection):
        moved = connection.execute(
            f"UPDATE decisions SET due = due - {HOUR * 10**6} "
            "WHERE problem_id = (SELECT id FROM problems WHERE name = 'overdue')"
        )
        assert moved.rowcount == 4
        connection.commit()


def everything(http):
    """The contents, the lists and the reports, of all that is not waiting for its deadline."""
    shown = contents(http)
    del shown["overdue"]
    for name, seen in shown.items():
        path = f"/problems/{name}"
        seen["segments"] = ok(http.get(f"{path}/segments"))
        queries = [{}, {"baseline": "a"}]
        queries += [{"segment": each["segment"]} for each in seen["segments"]["segments"]]
        seen["reports"] = [ok(http.get(f"{path}/report", params=each)) for each in queries]
        for report in seen["reports"]:
            del report["notes"]  # Advice in words, which may improve.
    return shown


@pytest.fixture(scope="module", params=DATABASES)
def upgraded(request, release, tmp_path_factory):
    """The present server on the release's database, with what each of them first showed."""
    folder = tmp_path_factory.mktemp("upgrade")
    url = new_database(request, folder)
    code = {
        "PYTHONPATH": os.pathsep.join(str(release / part) for part in ("service", "migrations"))
    }
    environment = clean_environment(REGRETLESS_DATABASE_URL=url, **code)
    program = "import regretless; print(regretless.__file__)"
    found = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert found.startswith(str(release))
    learners = json.loads((FROZEN / f"{release.name}.json").read_text())["problems"]

    with Server(folder, url, variables=code) as old:
        fill(old.http, JOBS.keys() & learners.keys())
        fill_shop(old.http)
        fill_duels(old.http)
        fill_deadlines(old.http)
        made = regretless("keys", "create", "--role", "read", env=environment, check=True)
        eventually(lambda: not any(map(_has_unsettled_self_duel, contents(old.http).values())))
        before = everything(old.http)
        for name, suffix in product(before, FORMATS):
            export = old.http.get(f"/problems/{name}/decisions", params={"format": suffix})
            (folder / f"{name}.{suffix}").write_bytes(export.content)
    let_an_hour_pass(url)

    with Server(folder, url, "--resend-seconds", 0) as new:
        with new.client(made.stdout.strip()) as reader:
            after = everything(reader)
        yield SimpleNamespace(server=new, http=new.http, before=before, after=after, folder=folder)
    assert "Traceback" not in new.log()


def _has_unsettled_self_duel(problem):
    return problem["described"]["feedback"] == "duel" and any(
        decision["status"] == "pending" and len({each["arm"] for each in decision["choices"]}) == 1
        for decision in problem["log"]
    )


def test_it_shows_everything_that_the_release_showed(upgraded):
    assert upgraded.after.keys() == upgraded.before.keys()
    assert_still_shown(upgraded.before, upgraded.after)


@pytest.mark.parametrize("suffix", FORMATS)
def test_its_exports_import(upgraded, suffix):
    for name, seen in upgraded.before.items():
        path, log = upgraded.folder / f"{name}.{suffix}", seen["log"]
        same = imported(upgraded.server, path, Problem(upgraded.http, name))
        assert len(same.log()) == len(log)

        copy = Problem(upgraded.http)
        if name in JOBS and not learner_for(JOBS[name]).needs_own_note:
            copy.create(**JOBS[name])
        assert command(upgraded.server, "import", path, "--problem", copy.name) == 0
        # It did not log the rule that combined a decision's events, so only their outcome is sure.
        assert_still_shown(
            [each | {"events": None} for each in log],
            [each | {"events": None} for each in copy.log()],
        )


def test_every_learner_goes_on_learning(upgraded):
    assert_carries_on(upgraded.http, upgraded.before)


def test_deadlines_that_were_pending_are_settled(upgraded):
    problem = Problem(upgraded.http, "overdue")
    eventually(lambda: not {"pending", "held"} & {each["status"] for each in problem.log()})

    assert {each["decision_id"]: (each["status"], each["reward"]) for each in problem.log()} == {
        "held": ("applied", 4),
        "silent": ("defaulted", 0.25),
        "in-a-segment": ("defaulted", 0.25),
        "removed": ("defaulted", 0.25),
    }
    assert problem.get(segment="de")["learned"] == 1
    counts = ok(upgraded.http.get(f"{problem.path}/report"))["counts"]
    assert (counts["learned"], counts["defaulted"], counts["pending"]) == (4, 3, 0)


def test_it_can_be_declared_again_and_edited(upgraded):
    shop, before = Problem(upgraded.http, "shop"), upgraded.before["shop"]

    for name in upgraded.before.keys() & JOBS.keys():
        assert Problem(upgraded.http, name).put(**JOBS[name]).status_code == 200
    assert shop.put(**SHOP).status_code == 200
    assert list(shop.get()["arms"]) == ["a", "b", "back", "resting"]
    assert_still_shown(before["described"], shop.get())

    assert shop.select(unit="ann")["assignment"] == "repeated"
    assert shop.select(unit="bob")["assignment"] == "reassigned"
    assert ok(shop.feedback(decision_id="before-removal", reward=1))["status"] == "applied"

    ok(shop.patch(add_arms=["gone"], remove_arms=["b"], arms={"resting": {"paused": False}}))
    assert list(shop.get()["arms"]) == ["a", "back", "resting", "gone"]
    shop.play(lambda *_: {"reward": 1}, 10, step=10, first=180, segment="de", eligible=["gone"])
    assert shop.get(segment="de")["learned"] == 50
    assert [each["arm"] for each in shop.log()][: len(before["log"])] == [
        each["arm"] for each in before["log"]
    ]
