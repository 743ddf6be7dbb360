from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event

from regretless.core.errors import Refusal
from regretless.core.problems.shared import PARENT, POOL
from regretless.core.schemas.declarations import Declaration
from regretless.core.times import DAY, HOUR, MINUTE, SECOND
from regretless.engine.cleanup import Tidy
from regretless.engine.commands import Declare, Delete, Reset
from regretless.engine.deadlines import Settle
from regretless.engine.unit_of_work import DatabaseUnitOfWork
from regretless.store import upkeep
from tests.engine.harness import feedback, select
from tests.support.jobs import ARM_JOBS, JOBS, outcome_fields, select_fields


def test_a_restart_halfway_changes_no_learners_plan(harness):
    def run(prefix, restart_at):
        for name, settings in JOBS.items():
            harness.declare(prefix + name, **settings)
        for start in range(0, 1000, 50):
            rounds = [(name, n) for name in JOBS for n in range(start, start + 50)]
            made = harness.commit(
                *(
                    select(prefix + name, decision_id=str(n), **select_fields(JOBS[name], n))
                    for name, n in rounds
                )
            )
            if start == restart_at:
                harness.restart()
            replies = harness.commit(
                *(
                    feedback(
                        prefix + name, decision_id=str(n), **outcome_fields(JOBS[name], n, decision)
                    )
                    for (name, n), decision in zip(rounds, made, strict=True)
                )
            )
            assert replies == [{"status": "applied"}] * len(rounds)

    run("straight-", None)
    run("restarted-", 500)
    # The states themselves hold the times of decisions, in which the two runs differ.
    for name in JOBS:
        one, other = (harness.describe(prefix + name) for prefix in ("straight-", "restarted-"))
        assert (one.distribution, one.recommended) == (other.distribution, other.recommended), name


@pytest.mark.parametrize("losses", [[0], [1], [0.5] * 100])
def test_degenerate_first_feedback_survives_a_restart(harness, losses):
    names = [
        name
        for name, settings in ARM_JOBS.items()
        if "loss" in outcome_fields(settings, 0, {"arm": "a"})
    ]
    for name in names:
        harness.declare(name, **JOBS[name])
        harness.commit(*(select(name, decision_id=str(n)) for n in range(len(losses))))
        harness.commit(
            *(feedback(name, decision_id=str(n), loss=each) for n, each in enumerate(losses))
        )
    harness.restart()
    for name in names:
        decision = harness.call(select(name, include_distribution=True))
        assert sum(decision["distribution"].values()) == pytest.approx(1)
        assert harness.describe(name).learned == len(losses)


@pytest.mark.parametrize("damage", ["'nonsense'", "''", "substr(state, 5)"])
def test_a_damaged_learner_fails_alone_and_a_reset_mends_it(harness, damage):
    for name in ("damaged", "whole"):
        harness.declare(name)
        harness.call(feedback(name, round_id="r", arm="a", loss=1))
    harness.sql(
        f"UPDATE learners SET state = {damage} "
        "WHERE problem_id = (SELECT id FROM problems WHERE name = 'damaged')"
    )
    harness.restart()
    refused, served = harness.commit(select("damaged"), select("whole"))
    assert (refused.code, served["assignment"]) == ("state_damaged", "new")
    assert "/problems/damaged/relearn" in refused.detail
    harness.call(Reset("damaged"))
    assert harness.call(select("damaged"))["probability"] == 0.5


def test_a_damaged_definition_fails_alone_and_can_be_deleted(harness):
    harness.declare("damaged")
    harness.declare("whole")
    harness.sql("UPDATE problems SET roster = '{' WHERE name = 'damaged'")
    harness.restart()
    refused, served = harness.commit(select("damaged"), select("whole"))
    assert (refused.code, served["assignment"]) == ("state_damaged", "new")
    harness.call(Delete("damaged"))
    harness.declare("damaged")


def test_a_failed_transaction_leaves_no_trace_in_memory(harness, monkeypatch):
    harness.declare("p")
    harness.call(feedback("p", round_id="kept", arm="a", loss=0))
    before, flush = harness.describe("p"), DatabaseUnitOfWork.flush

    def flush_and_fail(work):
        flush(work)
        raise ZeroDivisionError

    with monkeypatch.context() as patch:
        patch.setattr(DatabaseUnitOfWork, "flush", flush_and_fail)
        with pytest.raises(ZeroDivisionError):
            harness.commit(
                feedback("p", round_id="lost", arm="b", loss=1),
                Declare("p", request=Declaration(arms=["c"])),
            )
    assert harness.describe("p") == before


@contextmanager
def statements():
    seen = []

    def note(*arguments):
        seen.append(arguments[2])

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", note)


def test_shared_states_are_read_with_the_other_learners(harness):
    def statements_for(name, **settings):
        harness.declare(name, **settings)
        sent = {"metrics": {"cost": 1}} if "metrics" in settings else {}
        with statements() as seen:
            for turn in range(3):
                harness.commit(select(name, decision_id=turn, segment="de"))
                harness.commit(feedback(name, decision_id=turn, loss=turn, **sent))
        return len(seen)

    plain = statements_for("plain", pool_segments=False)
    assert statements_for("all", experiment={}, metrics={"cost": {"at_most": 1}}) == plain


def test_statements_do_not_grow_with_requests_or_problems(harness):
    def statements_for(names):
        for name in names:
            harness.declare(name)
            harness.commit(
                select(name, decision_id="d", segment="s"), select(name, unit="u", eligible=["a"])
            )
        commands = [
            command
            for name in names
            for command in (
                select(name),
                select(name, unit="u", eligible=["b"]),
                feedback(name, decision_id="d", loss=1),
                feedback(name, round_id="r", segment="t", arm="a", loss=1),
            )
        ]
        with statements() as seen:
            assert not any(isinstance(each, Refusal) for each in harness.commit(*commands))
        return seen

    assert statements_for(["one"]) == statements_for([f"many-{n}" for n in range(40)])


def test_a_select_whose_commit_was_in_doubt_is_not_made_twice(harness):
    harness.declare("p")
    command = select("p")
    first = harness.call(command)
    command.in_doubt = True
    assert harness.call(command) == first
    assert harness.sql("SELECT count(*) FROM decisions") == [(1,)]


def test_a_name_is_deleted_and_taken_again_in_one_transaction(harness):
    harness.declare("p")
    *_, decision = harness.commit(
        feedback("p", round_id="r", segment="s", arm="a", loss=1),
        Delete("p"),
        Declare("p", request=Declaration(arms=["new"])),
        select("p", decision_id="r", segment="s"),
    )
    assert (decision["arm"], harness.describe("p").segments) == ("new", 0)


def tidy(harness):
    with harness.reading() as connection:
        names = upkeep.untidy_problems(harness.dialect, connection, harness.time)
    for name in names:
        harness.call(Tidy(name))


def test_what_is_deleted_or_reset_is_cleared_and_nothing_else(harness):
    for name in ("deleted", "reset", "kept"):
        harness.declare(name)
        harness.commit(
            *(feedback(name, round_id=str(n), segment=str(n), arm="a", loss=1) for n in range(600))
        )
    harness.commit(Delete("deleted"), Reset("reset"))
    tidy(harness)
    harness.time += 2 * MINUTE
    tidy(harness)
    counts = [
        harness.sql(f"SELECT count(*) FROM {each}")[0][0]
        for each in ("problems", "learners", "decisions")
    ]
    assert counts == [2, 600 + len([PARENT, POOL]), 1200]


def test_aged_totals_merge_and_keep_their_sums(harness):
    harness.declare("p")
    for number in range(90):
        harness.call(
            feedback("p", round_id=str(number), segment="s", arm="a", probability=0.5, loss=2)
        )
        harness.time += SECOND
    summary = """
        SELECT width, count(DISTINCT start), sum(learned), sum(wy) FROM totals
        GROUP BY segmented, width ORDER BY segmented"""
    assert harness.sql(summary) == [(SECOND, 90, 90, 360), (MINUTE, 2, 90, 360)]
    for wait, expected in ((HOUR, (MINUTE, 2, 90, 360)), (DAY, (HOUR, 1, 90, 360))):
        harness.time += wait
        tidy(harness)
        assert harness.sql(summary) == [expected, expected]


def test_what_a_reset_forgot_does_not_come_back_at_its_deadline(harness):
    harness.declare("p", deadline={"seconds": 1, "default": 0})
    harness.commit(select("p", decision_id="old"), feedback("p", decision_id="old", loss=1))
    harness.commit(Reset("p"), select("p"))
    harness.time += 2 * SECOND
    harness.call(Settle("p"))
    assert harness.describe("p").learned == 1
    assert harness.sql("SELECT count(*) FROM decisions WHERE due IS NULL") == [(2,)]
