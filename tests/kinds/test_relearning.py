"""Relearning, for every kind with each of its learners, on both databases."""

import random
import uuid
from contextlib import closing

import msgspec
import pytest

from regretless.core.errors import Refusal
from regretless.core.schemas.declarations import Amendment
from regretless.core.times import MINUTE, SECOND, to_text
from regretless.engine.commands import Amend, Reset
from regretless.engine.deadlines import Settle
from regretless.reports.report import read_report
from regretless.store.views import Window
from tests.conftest import DATABASES, new_database
from tests.engine.harness import Harness, feedback, select
from tests.support.jobs import (
    JOBS,
    in_measure,
    kind_for,
    learner_for,
    outcome_fields,
    past_round,
    select_fields,
    with_arms,
    with_parameters,
)

SEGMENTS = (None, "north")


@pytest.fixture(scope="module", params=DATABASES)
def harness(request, tmp_path_factory):
    with closing(Harness(new_database(request, tmp_path_factory.mktemp("relearning")))) as opened:
        yield opened


class Job:
    """One new problem of a kind. Its decisions alternate between two learners."""

    def __init__(self, harness, settings):
        self.harness, self.settings, self.name = harness, settings, uuid.uuid4().hex
        harness.declare(self.name, **settings)

    def select(self, numbers):
        fields = (select_fields(self.settings, n) | {"segment": SEGMENTS[n % 2]} for n in numbers)
        commands = (
            select(self.name, decision_id=str(n), **each)
            for n, each in zip(numbers, fields, strict=True)
        )
        return self.harness.commit(*commands)

    def feedback(self, decisions):
        commands = []
        for each in decisions:
            outcome = outcome_fields(self.settings, int(each["decision_id"]), each)
            commands.append(feedback(self.name, decision_id=each["decision_id"], **outcome))
        return {reply["status"] for reply in self.harness.commit(*commands)}

    def play(self, numbers):
        """Feedback comes in another order than the selects."""
        for start in numbers[::20]:
            made = self.select(range(start, start + 20))
            random.Random(start).shuffle(made)
            self.feedback(made)

    def learners(self):
        described = (self.harness.describe(self.name, segment) for segment in SEGMENTS)
        return [(each.learned, each.recommended or each.distribution) for each in described]

    def report(self, start=None, stop=None, segment=None):
        return read_report(self.harness, self.name, Window(start, stop, segment), None)

    def next_minute(self):
        self.harness.time += MINUTE - self.harness.time % MINUTE
        return self.harness.time


@pytest.fixture(params=JOBS.values(), ids=JOBS)
def settings(request):
    return request.param


@pytest.fixture
def job(settings, harness):
    return Job(harness, settings)


def about(learners):
    return [(learned, pytest.approx(shares, abs=1e-9)) for learned, shares in learners]


def figures(report):
    """What the outcomes decide, which leaves out the arms' picks."""
    arms = [(arm.rounds, arm.outcomes, arm.mean, arm.plain_mean) for arm in report.arms]
    comparisons = [msgspec.structs.astuple(each)[3:6] for each in (report.gain, report.regret)]
    return [report.counts.learned, report.outcome, *(x for row in arms + comparisons for x in row)]


def test_it_mends_damaged_learners_exactly(job):
    job.play(range(100))
    job.select(range(100, 110))
    learners, report = job.learners(), job.report()
    job.harness.sql(
        "UPDATE learners SET state = 'nonsense' "
        f"WHERE problem_id = (SELECT id FROM problems WHERE name = '{job.name}')"
    )
    job.harness.time += SECOND
    job.harness.restart()
    done = job.harness.relearn(job.name)
    assert (done.learned, done.missing, done.skipped, done.notes) == (100, 0, 0, [])
    assert job.learners() == about(learners)
    assert (job.report(), job.harness.describe(job.name).segments) == (report, 1)


def test_feedback_that_comes_meanwhile_is_learned_once_and_in_its_turn(job):
    waiting = job.select(range(40))
    job.play(range(40, 80))
    job.harness.begin_relearn(job.name)
    for start in range(0, 40, 4):  # Before and behind the scan, and then during the replay.
        assert job.harness.advance(job.name, 15)
        job.feedback(waiting[start : start + 4])
        job.harness.time += SECOND
        job.harness.restart()
    served = job.learners()
    assert job.harness.finish_relearn(job.name).learned == 80
    assert job.learners() == about(served)


def test_deadlines_are_replayed_and_those_still_to_fall_are_learned(job):
    kind = kind_for(job.settings)
    default = {"default": in_measure(kind, "actual", 0.5)}
    deadline = {"seconds": 60} | (default if kind.feedback_model.silence is None else {})
    (patched,) = job.harness.commit(Amend(job.name, request=Amendment(deadline=deadline)))
    if isinstance(patched, Refusal):
        return  # The contract for deadlines covers the refusal.
    for first in (0, 40):
        job.harness.time += 2 * MINUTE
        job.harness.call(Settle(job.name))
        job.feedback(job.select(range(first, first + 40))[::-3])
    learners = job.learners()
    job.harness.relearn(job.name)
    if not kind.feedback_model.has_foregone_rounds:  # Those are learned ahead of their deadlines.
        assert job.learners() == about(learners)
    job.harness.time += 2 * MINUTE
    job.harness.call(Settle(job.name))
    counts = job.report().counts
    assert sum(learned for learned, _ in job.learners()) == counts.learned > 50
    assert counts.pending == 0


def test_a_void_period_leaves_the_learners_and_the_report(job):
    job.next_minute()
    job.play(range(60))
    learners, reports = job.learners(), [job.report(segment=each) for each in SEGMENTS]
    start = job.next_minute()
    job.play(range(60, 100))
    waiting = job.select(range(100, 105))
    stop = job.next_minute()

    done = job.harness.relearn(job.name, void={"from": to_text(start), "to": to_text(stop)})
    assert (done.learned, done.voided) == (60, 45)
    assert job.feedback(waiting) == {"late"}
    assert job.learners() == about(learners)
    for segment, before in zip(SEGMENTS, reports, strict=True):
        assert figures(job.report(segment=segment)) == pytest.approx(figures(before), abs=1e-9)
    # From the totals, and recounted from the log.
    for report in (job.report(start, stop), job.report(start, start + SECOND // 2)):
        assert (report.counts.void, report.counts.pending, report.outcome) == (45, 0, None)
        arms = job.settings.get("arms", ())
        assert [(arm.outcomes, arm.mean) for arm in report.arms] == [(0, None)] * len(arms)


@with_arms
def test_voiding_an_arm_takes_every_decision_that_shows_its_outcome(job):
    job.play(range(100))
    done = job.harness.relearn(job.name, void={"arm": "d"})
    report = job.report()
    assert report.arms[-1].outcomes == 0 < done.voided == report.counts.void
    assert done.learned == report.counts.learned == 100 - done.voided


def test_imported_rounds_are_replayed_as_they_came_and_outlive_a_reset(job):
    if not learner_for(job.settings).takes_history:
        return  # The contract for imports covers the refusal.
    rounds = []
    for number in range(40):
        outcome = past_round(job.settings, number)
        when = to_text(job.harness.time - number % 7 * MINUTE)
        rounds.append(feedback(job.name, round_id=number, occurred_at=when, **outcome))
    job.harness.commit(*rounds)
    learners = job.learners()
    job.harness.call(Reset(job.name))
    assert job.harness.relearn(job.name).learned == 40
    assert job.learners() == about(learners)


@with_arms
def test_arms_may_change_before_it_and_during_it(job):
    def change(added, removed):
        features = {"features": [9, ord(added)]} if learner_for(job.settings).uses_features else {}
        changes = Amendment(add_arms={added: features}, remove_arms=[removed])
        job.harness.call(Amend(job.name, request=changes))

    job.play(range(100))
    change("e", "c")
    job.harness.begin_relearn(job.name)
    for most in (200, 50):
        assert job.harness.advance(job.name, most)
    change("f", "b")
    done = job.harness.finish_relearn(job.name)
    shares = job.harness.describe(job.name).distribution
    assert (done.learned, done.skipped, list(shares)) == (100, 0, ["a", "d", "e", "f"])
    if learner_for(job.settings).name == "auto":
        assert shares["a"] > 0.05 < shares["e"] + shares["f"]


@with_parameters
def test_parameters_may_change_before_it_and_during_it(job):
    def change(**parameters):
        job.harness.call(Amend(job.name, request=Amendment(parameters=parameters)))

    job.play(range(300))
    change(mix={"low": -3})
    job.harness.begin_relearn(job.name)
    for most in (400, 50):
        assert job.harness.advance(job.name, most)
    change(rate={"high": 1}, new={"low": 5, "high": 6})
    done = job.harness.finish_relearn(job.name)
    recommended = job.harness.describe(job.name).recommended
    assert (done.learned, done.skipped, list(recommended)[-1]) == (300, 0, "new")
    assert abs(recommended["mix"]) < 1
