"""Replicas of two releases share a database, as they do in the middle of a deployment."""

import json
from base64 import b64decode, b64encode
from zlib import crc32

import msgspec
import pytest

from regretless.core.decisions.records import Outcome
from regretless.core.errors import Refusal
from regretless.core.schemas.declarations import Amendment, Declaration
from regretless.core.times import SECOND
from regretless.engine.commands import Amend, Declare
from regretless.engine.deadlines import Settle
from regretless.learners.registry import LEARNERS
from regretless.store import upkeep, views
from tests.engine.harness import feedback, select

HEDGE = {"feedback": "full", "algorithm": {"name": "hedge", "horizon": 100}}


def stored(harness):
    return [
        harness.sql(f"SELECT * FROM {table}") for table in ("problems", "learners", "decisions")
    ]


def rewrite(harness, column, change):
    ((text,),) = harness.sql(f"SELECT {column} FROM problems WHERE name = 'p'")
    change(value := json.loads(text))
    harness.sql(f"UPDATE problems SET {column} = '{json.dumps(value)}' WHERE name = 'p'")
    harness.restart()


def test_a_learner_that_gains_an_option_keeps_its_problems_editable(harness, monkeypatch):
    harness.declare("p", **HEDGE)
    hedge = LEARNERS["hedge", "full"]

    class WithMore(hedge.options_type):
        momentum: float = 0.0

    with monkeypatch.context() as later_release:
        later_release.setattr(hedge, "options_type", WithMore)
        harness.restart()
        harness.declare("p", "abc", **HEDGE)
        harness.call(Amend("p", request=Amendment(retention_days=5)))
        with pytest.raises(Refusal, match="algorithm is fixed"):
            harness.declare("p", **HEDGE | {"algorithm": HEDGE["algorithm"] | {"momentum": 0.5}})
    harness.restart()
    described = harness.describe("p")
    assert (described.algorithm, described.retention_days) == (HEDGE["algorithm"], 5)


NEWER = {
    "a setting": ("settings", lambda settings: settings.update(horoscope={})),
    "a kind": ("settings", lambda settings: settings.update(feedback="episode")),
    "a metric": ("settings", lambda settings: settings.update(metric="rank")),
    "a learner": ("settings", lambda settings: settings["algorithm"].update(name="next")),
    "an option": ("settings", lambda settings: settings["algorithm"].update(patience=1)),
    "a deadline's setting": ("settings", lambda settings: settings["deadline"].update(grace=1)),
    "an arm's setting": ("roster", lambda roster: roster["live"][0].update(cost=1)),
}


@pytest.mark.parametrize(("column", "change"), NEWER.values(), ids=NEWER)
def test_newer_settings_are_refused_and_left_whole(harness, column, change):
    harness.declare("p", deadline={"seconds": 1, "default": 0}, retention_days=1)
    harness.declare("q")
    harness.declare("r")
    harness.call(select("p", decision_id="d"))
    rewrite(harness, column, change)
    harness.time += 2 * SECOND
    before = stored(harness)
    results = harness.commit(
        select("p"),
        feedback("p", decision_id="d", loss=1),
        Declare("p", request=Declaration(arms=["c"])),
        Amend("p", request=Amendment(clip=None)),
        Settle("p"),
    )
    assert {(each.status, each.code) for each in results} == {(503, "newer_release")}
    assert stored(harness) == before
    with harness.reading() as connection:
        listed = [each.name for each in views.list_problems(connection, most=2)]
        expiring = upkeep.retentions(harness.dialect, connection)
    assert (listed, len(expiring)) == ((["p", "q"], 1) if column == "roster" else (["q", "r"], 0))


def test_a_newer_state_is_refused_and_its_deadlines_are_left_for_the_newer_replica(harness):
    harness.declare("p", deadline={"seconds": 1, "default": 0})
    harness.commit(feedback("p", round_id="r", arm="a", loss=1), select("p"))
    ((state,),) = harness.sql("SELECT state FROM learners")
    version, *rest = msgspec.msgpack.decode(b64decode(state)[4:])
    data = msgspec.msgpack.encode([version + 1, *rest])
    harness.sql(
        f"UPDATE learners SET state = '{b64encode(crc32(data).to_bytes(4) + data).decode()}'"
    )
    harness.restart()
    harness.time += 2 * SECOND
    before = stored(harness)
    results = harness.commit(select("p"), feedback("p", round_id="s", arm="a", loss=1), Settle("p"))
    assert {each.code for each in results} == {"newer_release"}
    assert [warning.code for warning in harness.describe("p").warnings] == ["newer_release"]
    assert stored(harness) == before


def test_a_decision_with_a_newer_field_is_not_rewritten_without_it(harness):
    harness.declare("p")
    harness.call(select("p", decision_id="d"))
    newer = json.dumps([*msgspec.structs.astuple(Outcome([])), "newer"])
    harness.sql(f"UPDATE decisions SET outcome = '{newer}'")
    before = stored(harness)
    assert harness.commit(feedback("p", decision_id="d", loss=1))[0].code == "newer_release"
    assert stored(harness) == before
