"""A relearn among everything else that can happen to its problem."""

import json

import pytest

from regretless.core import limits
from regretless.core.errors import Refusal
from regretless.core.schemas.declarations import RelearnRequest
from regretless.core.times import DAY, HOUR, MINUTE, SECOND, to_text
from regretless.engine import costs
from regretless.engine.cleanup import Expire, Tidy
from regretless.engine.commands import BeginRelearn, Delete, Reset
from regretless.engine.deadlines import Settle
from regretless.engine.relearning import Advance
from regretless.reports.log import log_chunks
from regretless.reports.report import read_report
from regretless.store import upkeep
from regretless.store.views import Window
from tests.engine.harness import feedback, select

TIMED = {"deadline": {"seconds": 60, "default": 1}}


def rounds(numbers, **fields):
    return [feedback("p", round_id=n, arm="ab"[n % 2], loss=n % 3, **fields) for n in numbers]


def count(harness, table):
    return harness.sql(f"SELECT count(*) FROM {table}")[0][0]


def counts(harness):
    return read_report(harness, "p", Window(), None).counts


def log(harness):
    chunks = log_chunks(harness, "p", Window(), "jsonl", False, None)
    return [json.loads(line) for line in b"".join(chunks).splitlines()]


@pytest.fixture
def played(harness):
    """A problem that has learned 20 rounds."""
    harness.declare("p")
    harness.commit(*rounds(range(20)))
    harness.time += SECOND
    return harness


def test_progress_rises_and_the_old_learner_serves_until_the_end(played):
    seen = [played.begin_relearn("p", void={"arm": "b"}).relearning.progress]
    while played.advance("p", 6):
        described = played.describe("p")
        assert (described.learned, described.relearned) == (20, None)
        seen.append(described.relearning.progress)
    assert seen == sorted(seen)
    assert seen[0] == 0 < seen[1] < 0.5 < seen[-1] < 1
    described = played.describe("p")
    assert (described.learned, described.relearning, described.relearned.progress) == (10, None, 1)
    assert [(each["status"], each["loss"]) for each in log(played)[:2]] == [
        ("applied", 0),
        ("void", 1),
    ]


def test_a_damaged_learner_serves_again_as_soon_as_it_begins(played):
    played.sql("UPDATE learners SET state = 'nonsense'")
    played.restart()
    assert played.begin_relearn("p").warnings == []
    played.call(select("p", decision_id="d"))
    assert played.call(feedback("p", decision_id="d", loss=1))["status"] == "applied"
    played.finish_relearn("p")
    assert played.describe("p").learned == 21


def test_rounds_that_share_a_transaction_with_any_stage_count_once(played):
    old = {"occurred_at": to_text(played.time - DAY)}
    begin = BeginRelearn("p", request=RelearnRequest(), expected=20)
    played.commit(*rounds([20], **old), begin, *rounds([21], **old), Advance("p"))
    played.begin_relearn("p")
    sent = 22
    while played.describe("p").relearning:
        commands = [*rounds([sent], **old), *rounds([sent + 1]), Advance("p", most=8)]
        played.once(*commands)
        sent += 2
    assert played.describe("p").learned == counts(played).learned == sent


def test_a_void_spares_what_comes_after_it_was_asked_for(played):
    played.begin_relearn("p", void={"arm": "b"})
    played.commit(*rounds(range(20, 24), occurred_at=to_text(played.time - DAY)))
    done = played.finish_relearn("p")
    assert (done.voided, done.learned, done.missing) == (10, 14, 0)


def test_a_void_takes_held_feedback_and_a_deadline_that_falls_before_the_scan(harness):
    harness.declare("p", **TIMED)
    for name in ("early", "held"):
        harness.time += 40 * SECOND
        harness.commit(select("p", decision_id=name), feedback("p", decision_id=name, loss=0))
    harness.begin_relearn("p", void={"from": to_text(0)})
    harness.time += 30 * SECOND
    harness.call(Settle("p"))
    assert (harness.finish_relearn("p").voided, count(harness, "replay_queue")) == (2, 1)
    harness.time += HOUR
    harness.call(Settle("p"))
    assert (harness.describe("p").learned, counts(harness).learned) == (0, 0)
    assert harness.call(feedback("p", decision_id="held", loss=0))["status"] == "duplicate"


def test_totals_count_as_the_rounds_that_they_stand_for(played):
    played.commit(*rounds([20, 21], count=100), select("p", eligible=["b"]))
    done = played.relearn("p", void={"arm": "b"})
    assert (done.learned, done.voided, done.missing) == (110, 111, 0)
    assert (counts(played).learned, counts(played).void, counts(played).pending) == (110, 111, 0)
    assert (log(played)[-1]["status"], log(played)[-1]["loss"]) == ("void", None)
    assert played.relearn("p").missing == 0


def test_since_leaves_earlier_decisions_to_the_report(played):
    since = to_text(played.time)
    played.commit(*rounds(range(20, 25)))
    assert (played.relearn("p", since=since).learned, counts(played).learned) == (5, 25)
    assert played.relearn("p").learned == 25


@pytest.mark.parametrize("steps", [0, 2, 5])
def test_a_second_relearn_starts_again_and_keeps_the_firsts_void(played, steps):
    played.begin_relearn("p", void={"arm": "b"})
    for _ in range(steps):
        assert played.advance("p", 6)
    assert played.relearn("p").learned == played.describe("p").learned == 10
    assert (counts(played).void, counts(played).learned) == (10, 10)
    played.call(Tidy("p"))
    assert (count(played, "learners"), count(played, "replay_queue")) == (1, 0)


def test_unfinished_voids_are_limited(played, monkeypatch):
    monkeypatch.setattr(limits, "VOIDS", 1)
    played.begin_relearn("p", void={"arm": "b"})
    with pytest.raises(Refusal, match="still marking"):
        played.begin_relearn("p", void={"arm": "a"})
    assert played.finish_relearn("p").voided == 10


@pytest.mark.parametrize("steps", [0, 2, 5])
def test_a_reset_cancels_the_new_learners_but_not_the_void(played, steps):
    played.begin_relearn("p", void={"arm": "b"})
    for _ in range(steps):
        assert played.advance("p", 6)
    assert "reset has cancelled" in played.call(Reset("p")).relearning.notes[-1]
    played.commit(*rounds([20], segment="de"))
    assert played.finish_relearn("p") is None
    described = played.describe("p")
    assert (described.learned, described.segments, described.relearning) == (0, 1, None)
    assert (played.describe("p", "de").learned, counts(played).void) == (1, 10)
    played.call(Tidy("p"))
    assert (played.learners(), count(played, "replay_queue")) == ([("de", 1)], 0)


@pytest.mark.parametrize("steps", [0, 2])
def test_a_segment_that_is_reset_meanwhile_stays_reset(harness, steps):
    harness.declare("p", **TIMED)
    harness.commit(*rounds(range(5), segment="de"), *rounds(range(5, 10), segment="fr"))
    harness.call(select("p", segment="de"))
    harness.begin_relearn("p")
    for most in (20, 3)[:steps]:
        assert harness.advance("p", most)
    harness.commit(Reset("p", segment="de"), *rounds([10], segment="de"), select("p", segment="de"))
    harness.finish_relearn("p")
    harness.time += HOUR
    harness.call(Settle("p"))
    assert [harness.describe("p", each).learned for each in ("de", "fr")] == [2, 5]


def test_it_undoes_earlier_resets_for_waiting_decisions_too(harness):
    harness.declare("p", **TIMED)
    harness.commit(select("p"), select("p", segment="de"), Reset("p", segment="de"), Reset("p"))
    harness.relearn("p")
    harness.time += HOUR
    harness.call(Settle("p"))
    assert [harness.describe("p", each).learned for each in (None, "de")] == [1, 1]
    harness.commit(select("p"), Reset("p"))
    harness.time += HOUR
    harness.call(Settle("p"))
    assert harness.describe("p").learned == 0


def test_a_delete_ends_it_and_leaves_nothing(played):
    played.begin_relearn("p")
    for most in (30, 5):
        played.advance("p", most)
    played.call(Delete("p"))
    played.declare("p")
    assert played.finish_relearn("p") is None
    with played.reading() as connection:
        (deleted,) = upkeep.untidy_problems(played.dialect, connection, played.time)
    played.call(Tidy(deleted))
    assert [count(played, each) for each in ("learners", "relearns", "replay_queue")] == [0, 0, 0]


def test_it_says_what_retention_has_removed_and_holds_retention_off(played):
    def retentions():
        with played.reading() as connection:
            return upkeep.retentions(played.dialect, connection)

    played.declare("p", retention_days=1)
    played.time += 2 * DAY
    played.commit(*rounds(range(20, 25)))
    with played.reading() as connection:
        (kept,) = retentions()
        expired = upkeep.expired_decisions(played.dialect, connection, kept, played.time, None)
    played.call(Expire("p", version=kept.version, expired=expired[:15]))
    assert "retention_days is 1" in played.begin_relearn("p").relearning.notes[0]
    assert not played.call(Expire("p", version=kept.version, expired=expired[15:]))
    assert retentions() == []
    done = played.finish_relearn("p")
    assert (done.learned, done.missing, len(retentions())) == (10, 15, 1)
    assert "removed 15 of 25 decisions" in done.notes[0]


def test_damaged_decisions_and_segments_past_the_limit_are_skipped(played, monkeypatch):
    for number, segment in enumerate("xyz", 20):
        played.commit(*rounds([number], segment=segment))
    played.sql("UPDATE decisions SET choice = 'nonsense' WHERE id = '3'")
    monkeypatch.setattr(limits, "SEGMENTS", 2)
    played.time += SECOND
    played.restart()
    done = played.relearn("p")
    assert (done.learned, done.skipped, done.missing) == (21, 2, 0)
    assert played.describe("p").segments == 2
    assert "2 decision(s) could not be learned" in done.notes[0]


def test_a_damaged_relearn_is_mended_by_another(played):
    played.begin_relearn("p")
    played.sql("UPDATE relearns SET record = 'nonsense'")
    assert "/problems/p/relearn" in played.describe("p").warnings[0].detail
    assert played.relearn("p").learned == 20


def test_a_void_reaches_totals_that_have_aged(played):
    played.time += 20 * MINUTE
    played.call(Tidy("p"))
    played.time += 20 * DAY
    played.relearn("p", void={"arm": "b"})
    played.call(Tidy("p"))
    report = read_report(played, "p", Window(), None)
    assert [(arm.outcomes, arm.plain_mean) for arm in report.arms] == [(10, 0.9), (0, None)]


@pytest.mark.parametrize("absurd", [5e4, 1.7e9, -1e15])
def test_absurd_outcomes_leave_no_trace_in_the_sums_that_they_shared(harness, absurd):
    def play(numbers, loss):
        sent = ({"round_id": n, "arm": "ab"[n % 2], "loss": loss(n)} for n in numbers)
        harness.commit(*(feedback("p", probability=0.3, **each) for each in sent))
        harness.time += SECOND
        return harness.time

    def figures():
        report = read_report(harness, "p", Window(), None)
        return [report.outcome, *(x for arm in report.arms for x in (arm.mean, *arm.interval))]

    harness.declare("p")
    start, before = play(range(200), lambda n: n % 7 / 9), figures()
    play(range(200, 250), lambda n: absurd * (1 - n / 7_777))
    harness.time += 7 * HOUR
    harness.call(Tidy("p"))
    harness.relearn("p", void={"from": to_text(start)})
    assert figures() == pytest.approx(before, rel=1e-4)
    harness.time += 20 * DAY
    harness.call(Tidy("p"))
    assert figures() == pytest.approx(before, rel=1e-4)


@pytest.mark.parametrize(("arms", "most"), [(2, costs.TRANSACTION / 4), (2_000, 40)])
def test_a_transaction_replays_only_its_share_and_callers_go_first(harness, arms, most):
    harness.declare("p", ["a", "b", *map(str, range(arms - 2))])
    harness.declare("quiet")
    harness.commit(*rounds(range(600)))
    harness.begin_relearn("p")
    while harness.describe("p").relearning.missing is None:
        harness.advance("p", 1_000)
    _, served = harness.once(Advance("p", most=1_000), select("quiet"))
    assert b'"assignment":"new"' in served
    assert 0 < harness.describe("p").relearning.learned <= most
