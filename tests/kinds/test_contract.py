"""What every kind promises, with each of its learners, on both databases. It finds them itself."""

import csv
import io
import json
import uuid
from collections import Counter
from contextlib import closing

import pytest
from msgspec.structs import replace

from regretless.core.errors import Refusal
from regretless.core.kinds import KINDS
from regretless.core.schemas.declarations import Amendment
from regretless.core.times import SECOND
from regretless.dashboard.jobs import jobs
from regretless.engine.commands import Amend, Reset
from regretless.engine.deadlines import Settle
from regretless.learners.registry import LEARNERS
from regretless.reports.log import log_chunks
from regretless.reports.report import read_report
from regretless.store.views import Window
from tests.conftest import DATABASES, new_database
from tests.engine.harness import Harness, feedback, select
from tests.support import bowl
from tests.support.jobs import (
    ARMS,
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


@pytest.fixture(scope="module", params=DATABASES)
def harness(request, tmp_path_factory):
    with closing(Harness(new_database(request, tmp_path_factory.mktemp("kinds")))) as opened:
        yield opened


class Job:
    """One new problem of a kind."""

    def __init__(self, harness, settings, **more):
        self.harness, self.settings, self.name = harness, settings, uuid.uuid4().hex
        self.kind = kind_for(settings)
        harness.declare(self.name, **settings | more)

    def select(self, numbers, **fields):
        return self.harness.commit(
            *(
                select(self.name, decision_id=str(n), **select_fields(self.settings, n), **fields)
                for n in numbers
            )
        )

    def outcome(self, decision):
        return outcome_fields(self.settings, int(decision["decision_id"]), decision)

    def feedback(self, decisions):
        replies = self.harness.commit(
            *(
                feedback(self.name, decision_id=each["decision_id"], **self.outcome(each))
                for each in decisions
            )
        )
        return [reply["status"] for reply in replies]

    def play(self, numbers, step=10):
        played = []
        for start in range(numbers.start, numbers.stop, step):
            made = self.select(range(start, start + step))
            assert set(self.feedback(made)) == {"applied"}
            played += made
        return played

    def patch(self, **changes):
        return self.harness.call(Amend(self.name, request=Amendment(**changes)))

    def described(self):
        return self.harness.describe(self.name)

    def export(self, file_format):
        chunks = log_chunks(self.harness, self.name, Window(), file_format, False, None)
        return b"".join(chunks).decode()

    def log(self):
        return [json.loads(line) for line in self.export("jsonl").splitlines()]

    def report(self, window=Window()):  # noqa: B008
        return read_report(self.harness, self.name, window, None)


@pytest.fixture(params=JOBS.values(), ids=JOBS)
def settings(request):
    return request.param


@pytest.fixture
def job(settings, harness):
    return Job(harness, settings)


def arms_of(decision):
    return [choice["arm"] for choice in decision.get("choices") or [decision]]


def test_every_kind_has_a_default_learner_and_every_learner_a_kind():
    names = [kind.name for kind in KINDS]
    assert len(set(names)) == len({(kind.feedback, kind.asked_by) for kind in KINDS}) == len(names)
    assert {kind for name, kind in LEARNERS if name == "auto"} == {
        kind.learner_kind for kind in KINDS
    }
    assert {kind_for(settings).name for settings in JOBS.values()} == set(names) <= jobs().keys()


@with_arms
def test_a_select_draws_eligible_arms_with_the_probabilities_that_it_states(job):
    eligible, size = ARMS[1:], sum(job.described().distribution.values())
    for decision in job.select(range(20), eligible=eligible, include_distribution=True):
        shares = decision["distribution"]
        assert (shares[ARMS[0]], sum(shares.values())) == (0, pytest.approx(size))
        assert set(arms_of(decision)) <= set(eligible)
        for choice in decision.get("choices") or [decision]:
            assert choice["probability"] == shares[choice["arm"]] > 0


@with_arms
def test_feedback_teaches_it_to_leave_the_worst_arm(job):
    before = job.described().distribution
    job.play(range(400))
    after = job.described()
    assert after.learned == 400
    assert after.distribution[ARMS[-1]] < before[ARMS[-1]] / 2
    report = job.report()
    best, *_, worst = (arm.plain_mean for arm in report.arms)
    assert ("higher" if best > worst else "lower") == report.better


@with_parameters
def test_feedback_takes_it_to_the_best_point(job):
    before = job.described().recommended
    played = [bowl.excess(each["value"]) for each in job.play(range(400), step=5)]
    after = job.described()
    assert (after.learned, after.arms, after.distribution) == (400, {}, {})
    assert bowl.excess(after.recommended) < 0.05 < bowl.excess(before) / 5
    assert sum(played[-50:]) < sum(played[:50]) / 2


def test_feedback_in_another_kinds_fields_is_refused_and_changes_nothing(job):
    (decision,) = job.select([0])
    foreign = {"reward": 1} if "winner" in job.outcome(decision) else {"winner": decision["arm"]}
    for fields in (foreign, {}):
        (refused,) = job.harness.commit(feedback(job.name, decision_id="0", **fields))
        assert refused.code == "wrong_outcome"
    assert (job.log()[0]["status"], job.described().learned) == ("pending", 0)


def test_retries_get_the_same_answer_and_count_once(job):
    made = job.play(range(20))
    learned = job.described()
    assert job.select(range(20)) == [each | {"assignment": "repeated"} for each in made]
    assert set(job.feedback(made)) == {"duplicate"}
    assert (job.described(), job.report().counts.decisions) == (learned, 20)


def test_a_deadline_learns_held_feedback_and_silence_or_is_refused_with_the_reason(job):
    model = job.kind.feedback_model
    deadline = {"seconds": 1} | (
        {"default": in_measure(job.kind, "actual", 0.5)} if model.silence is None else {}
    )
    (patched,) = job.harness.commit(Amend(job.name, request=Amendment(deadline=deadline)))
    if isinstance(patched, Refusal):
        assert (patched.code, patched.detail[:9]) == ("invalid_settings", "deadline:")
        return
    made = job.select(range(30))
    is_foregone = [model.has_foregone_rounds and len(set(arms_of(each))) == 1 for each in made]
    expected = ["applied" if foregone else "held" for foregone in is_foregone[:10]]
    assert job.feedback(made[:10]) == expected
    job.harness.time += 2 * SECOND
    job.harness.call(Settle(job.name))
    silent = is_foregone[10:].count(False)
    counts = job.report().counts
    assert (counts.learned, counts.defaulted, counts.pending) == (10 + silent, silent, 0)
    assert job.described().learned == 10 + silent
    assert job.feedback(made[20:]) == ["applied" if each else "late" for each in is_foregone[20:]]


def test_a_restart_changes_no_later_decision(job):
    twin = Job(job.harness, job.settings)
    expected = twin.play(range(60))
    played = job.play(range(30))
    pending = job.select(range(30, 40))
    job.harness.restart()
    job.feedback(pending)
    played += pending + job.play(range(40, 60))
    assert [each | {"problem": twin.name} for each in played] == expected
    assert replace(job.described(), name=twin.name) == twin.described()


@with_arms
def test_it_can_be_edited_with_decisions_in_flight(job):
    job.play(range(20))
    pending = job.select(range(20, 40))
    job.harness.declare(job.name, **job.settings)
    added = {"e": {"features": [9, 1]} if learner_for(job.settings).uses_features else {}}
    job.patch(add_arms=added, remove_arms=["c"], arms={"b": {"paused": True}}, retention_days=9)
    job.harness.restart()
    assert set(job.feedback(pending)) == {"applied"}
    shares = job.described().distribution
    assert (list(shares), shares["b"], job.described().learned) == (["a", "b", "d", "e"], 0, 40)
    assert {arm for each in job.select(range(40, 80)) for arm in arms_of(each)} <= {"a", "d", "e"}
    assert job.harness.call(Reset(job.name)).learned == 0


@with_parameters
def test_its_parameters_can_be_changed_with_decisions_in_flight(job):
    job.play(range(100))
    pending = job.select(range(100, 120))
    job.harness.declare(job.name, **job.settings)
    job.patch(parameters={"mix": {"low": 0.5}, "rate": None, "new": {"low": 5, "high": 6}})
    job.harness.restart()
    assert set(job.feedback(pending)) == {"applied"}
    assert (job.described().learned, job.described().parameters["mix"].high) == (120, 3)
    for value in (each["value"] for each in job.play(range(120, 200))):
        assert ("rate" in value, 0.5 <= value["mix"] <= 3, 5 <= value["new"] <= 6) == (0, 1, 1)
    assert job.described().recommended["mix"] < 1
    assert job.select([100]) == [pending[0] | {"assignment": "repeated"}]
    forgotten = job.harness.call(Reset(job.name))
    assert (forgotten.learned, forgotten.recommended["mix"]) == (0, 2)


@with_parameters
def test_the_report_has_the_outcomes_the_recommendation_and_the_effects(job):
    start = job.harness.time = job.harness.time + 100 * SECOND
    losses = [job.outcome(each)["loss"] for each in job.play(range(60))]
    job.select(range(60, 65))
    report = job.report()
    assert (report.kind, report.counts.learned, report.counts.pending) == (job.kind.name, 60, 5)
    assert report.history.outcome == [report.outcome] == [pytest.approx(sum(losses) / 60)]
    assert report.recommended == job.described().recommended
    assert list(report.effects) == list(job.settings["parameters"])
    assert (report.arms, report.history.shares, report.gain.total) == ([], [], None)
    assert [note.code for note in report.notes + report.warnings] == ["how_to_read"]
    recounted = job.report(Window(start, start + SECOND // 2))
    assert (recounted.counts, recounted.outcome) == (report.counts, pytest.approx(report.outcome))


@with_arms
def test_the_report_adds_up_what_was_played(job):
    start = job.harness.time = job.harness.time + 100 * SECOND
    made = job.play(range(60))
    job.select(range(60, 65))
    report = job.report()
    assert (report.kind, report.counts.learned, report.counts.pending) == (job.kind.name, 60, 5)
    assert report.gain.exact == job.kind.feedback_model.is_exact
    assert [(arm.arm, arm.rounds) for arm in report.arms] == [(arm, 60) for arm in ARMS]
    assert sum(arm.share for arm in report.arms) == pytest.approx(1)
    assert all(arm.outcomes for arm in report.arms if arm.arm in {each["arm"] for each in made})
    # A range that cuts a period of the totals is recounted from the log, and must agree with them.
    recounted = job.report(Window(start, start + SECOND // 2))
    assert (recounted.counts, recounted.outcome) == (report.counts, pytest.approx(report.outcome))
    assert [arm.mean for arm in recounted.arms] == pytest.approx([arm.mean for arm in report.arms])


def test_the_export_shows_each_choice_and_its_outcome_as_it_was_sent(job):
    made = job.play(range(20))
    rows = list(csv.DictReader(io.StringIO(job.export("csv"))))
    for decision, record, row in zip(made, job.log(), rows, strict=True):
        assert (arms_of(record), record["probability"]) == (
            arms_of(decision),
            decision["probability"],
        )
        assert record.keys() <= row.keys()
        assert record.get("value") == decision["value"] == json.loads(row.get("value", "null"))
        assert (row["decision_id"], row["arm"]) == (decision["decision_id"], decision["arm"])
        if max(Counter(arms_of(decision)).values()) == 1:  # Or it was foregone, whatever was sent.
            sent = job.outcome(decision)
            assert {field: record[field] for field in sent} == sent


def test_a_round_with_no_select_is_learned_and_exported_or_is_refused_with_the_reason(job):
    outcome = past_round(job.settings, 0)
    (reply,) = job.harness.commit(feedback(job.name, round_id="r", **outcome))
    if not learner_for(job.settings).takes_history:
        assert (reply.code, job.log()) == ("history_unsupported", [])
        return
    (record,) = job.log()
    assert (reply["status"], record["probability"], job.described().learned) == ("applied", None, 1)
    assert {field: record[field] for field in outcome} == outcome
    assert job.report().counts.learned == 1
