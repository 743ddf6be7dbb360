from regretless.core import limits
from regretless.core.errors import Refusal
from regretless.core.times import SECOND
from regretless.engine.commands import Reset
from regretless.engine.deadlines import Settle
from regretless.store import views
from tests.engine.harness import feedback, select

TIMED = {"deadline": {"seconds": 1, "default": 1}}


def settle(harness):
    harness.time += 2 * SECOND
    harness.call(Settle("p"))


def test_the_limit_holds_under_a_deadline_and_all_that_was_accepted_is_learned(
    harness, monkeypatch
):
    monkeypatch.setattr(limits, "SEGMENTS", 3)
    harness.declare("p", **TIMED)
    replies = harness.commit(*(select("p", segment=str(number)) for number in range(50)))
    refused = [reply.code for reply in replies if isinstance(reply, Refusal)]
    assert refused == ["too_many_segments"] * 47
    settle(harness)
    assert harness.learners() == [(name, 1) for name in "012"]
    described = harness.describe("p")
    assert (described.segments, described.warnings[0].code) == (3, "too_many_segments")


def test_self_duels_open_no_segment(harness, monkeypatch):
    monkeypatch.setattr(limits, "SEGMENTS", 3)
    harness.declare("p", feedback="duel")
    harness.commit(*(select("p", segment=str(number), eligible=["a"]) for number in range(50)))
    settle(harness)
    assert harness.describe("p").segments == 0


def test_resetting_one_segment_forgets_it_and_its_waiting_decisions_only(harness):
    harness.declare("p", **TIMED)
    for segment in (None, "de", "fr"):
        harness.call(feedback("p", round_id=str(segment), segment=segment, arm="a", loss=1))
        harness.call(select("p", segment=segment))
    assert harness.call(Reset("p", segment="de")).segment == "de"
    harness.call(Reset("p", segment="never used"))
    with harness.reading() as connection:
        assert views.list_segments(connection, "p", "", 10) == [("fr", 1)]
    harness.restart()
    harness.commit(*(select("p", segment="de") for _ in range(5)))
    settle(harness)
    assert [harness.describe("p", each).learned for each in (None, "de", "fr")] == [2, 5, 2]
    assert harness.describe("p").segments == 2
