"""Export then import gives every kind back, with each of its learners. It finds them itself."""

import random

import pytest

from tests.support.api import Problem, ok
from tests.support.exports import assert_same_learners, assert_same_report, exported, imported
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
from tests.support.server import eventually

FORMATS = ["csv", "jsonl"]
SEGMENTS = [None, "=de"]


class Traffic:
    def __init__(self, server, settings):
        self.settings, self.model = settings, kind_for(settings).feedback_model
        self.problem = Problem(server.http).create(**settings)
        self._numbers, self._next = {}, 0

    def select(self, count, **fields):
        numbers, self._next = range(self._next, self._next + count), self._next + count
        ids = [{"unit": f"u{n}"} if n % 5 == 0 else {"decision_id": f"-{n}"} for n in numbers]
        made = self.problem.batch(
            "/select",
            [
                each | select_fields(self.settings, n) | {"segment": SEGMENTS[n % 3 == 0]} | fields
                for n, each in zip(numbers, ids, strict=True)
            ],
        )
        self._numbers |= {each["decision_id"]: n for n, each in zip(numbers, made, strict=True)}
        return made

    def outcome(self, decision, shift=0):
        outcome = outcome_fields(
            self.settings, self._numbers[decision["decision_id"]] + shift, decision
        )
        return {"decision_id": decision["decision_id"], **outcome}

    def feedback(self, decisions, shift=0, **fields):
        self.problem.batch("/feedback", [self.outcome(each, shift) | fields for each in decisions])

    def play(self, batches, **fields):
        """Feedback comes in another order than the selects."""
        for seed in range(batches):
            self.feedback(random.Random(seed).sample(self.select(10, **fields), 10))

    def import_rounds(self):
        learner = learner_for(self.settings)
        outcome = past_round(self.settings, 0)
        rounds = [{"eligible": ARMS[:2]}] if "arms" in self.settings else []
        rounds += [{"segment": SEGMENTS[1]}]
        rounds += [] if self.model.is_exact else [{"probability": 0.3}]
        rounds += [{"count": 7}] if learner.takes_counts else []
        if learner.takes_history:
            items = [{"round_id": f"r{n}", **outcome, **each} for n, each in enumerate(rounds)]
            self.problem.batch("/feedback", items)

    def set_deadline(self, seconds):
        """Whether the kind takes one."""
        deadline = {"seconds": seconds}
        if self.model.silence is None:
            default = in_measure(kind_for(self.settings), "actual", 0.5)
            deadline |= {"default": default, "combine": "mean"}
        return self.problem.patch(deadline=deadline).is_success

    def answer_in_time(self, decisions):
        self.feedback(decisions, event_id="first", metadata={"by": "=judge"})
        if self.model.silence is None:
            self.feedback(decisions[::2], shift=1, retry_id="second")

    def wait_for_deadlines(self):
        eventually(
            lambda: not any(each.get("deadline", {}).get("due") for each in self.problem.log())
        )


@pytest.fixture(params=JOBS.values(), ids=JOBS)
def settings(request):
    return request.param


def test_the_copy_has_the_same_log_report_and_learners(each_server, settings, tmp_path):
    traffic = Traffic(each_server, settings)
    source = traffic.problem
    has_arms = "arms" in settings
    if has_arms:
        ok(source.patch(arms={"a": {"value": {"size": 1}}}))
    traffic.play(3)
    traffic.import_rounds()
    if has_arms:
        ok(source.patch(arms={"a": {"value": "later"}}))
        source.patch(arms={"b": {"max_share": 0.7}})  # Where the kind takes one.
    of_arms = {"eligible": ARMS[1:], "include_distribution": True} if has_arms else {}
    traffic.play(2, metadata=-1, **of_arms)
    waiting = traffic.select(5)
    if traffic.set_deadline(0.3):
        made = traffic.select(15)
        traffic.answer_in_time(made[:5])
        traffic.wait_for_deadlines()
        traffic.feedback(made[10:], event_id="late")
        traffic.set_deadline(3600)
        traffic.answer_in_time(traffic.select(8)[:4])
        # A foregone decision is settled at once, and must not be between the export and the checks.
        eventually(lambda: not any(map(is_unsettled_foregone, source.log())))

    copies = [
        imported(each_server, exported(each_server, source, tmp_path / f"log.{each}"))
        for each in FORMATS
    ]

    for copy in copies:
        assert copy.log() == source.log()
        assert_same_report(source, copy, SEGMENTS)
        assert_same_learners(source, copy, SEGMENTS)
        assert settings_of(copy) == settings_of(source)
    for problem in (source, *copies):
        assert problem.select(unit="u0")["assignment"] == "repeated"
        replies = problem.batch("/feedback", list(map(traffic.outcome, waiting)))
        assert {each["status"] for each in replies} == {"applied"}
    assert_same_learners(source, copies[0], SEGMENTS)


def settings_of(problem):
    return problem.get() | {"name": None, "distribution": None, "warnings": None}


def is_unsettled_foregone(record):
    arms = [each["arm"] for each in record.get("choices", ())]
    return record["status"] == "pending" and len(set(arms)) < len(arms)


@with_arms
def test_removed_arms_and_void_decisions_come_back_as_such(server, settings, tmp_path):
    traffic = Traffic(server, settings)
    source = traffic.problem
    traffic.play(4)
    ok(source.patch(remove_arms=["c"]))
    traffic.play(4)
    path = exported(server, source, tmp_path / "log.csv")
    copy = imported(server, path)
    assert list(copy.get()["arms"]) == ["a", "b", "d"]
    assert copy.log() == source.log()
    assert_same_report(source, copy, SEGMENTS)
    if not learner_for(settings).uses_features:  # Those of a removed arm are not kept.
        assert_same_learners(source, copy, SEGMENTS, within=0.1)

    void = {"from": source.log()[60]["time"], "to": source.log()[70]["time"]}
    ok(source.http.post(f"{source.path}/relearn", json={"void": void}))
    eventually(lambda: source.get()["relearned"])
    copy = imported(server, exported(server, source, tmp_path / "log.jsonl"))
    assert [each["status"] for each in copy.log()].count("void") == 10
    assert copy.log() == source.log()
    assert_same_report(source, copy, SEGMENTS)
    assert copy.get()["learned"] == source.get()["learned"]
    ok(copy.http.post(f"{copy.path}/relearn"))
    eventually(lambda: copy.get()["relearned"])
    assert_same_learners(source, copy, SEGMENTS)


@with_parameters
def test_trials_from_before_a_change_of_parameters_come_back_as_tried(server, settings, tmp_path):
    traffic = Traffic(server, settings)
    source = traffic.problem
    traffic.play(4)
    changes = {"mix": {"high": 1}, "rate": None, "new": {"low": 5, "high": 6}}
    ok(source.patch(parameters=changes))
    traffic.play(4)
    copy = imported(server, exported(server, source, tmp_path / "log.csv"))
    assert copy.log() == source.log()
    assert any(each["value"]["mix"] > 1 for each in copy.log())
    ok(source.http.post(f"{source.path}/relearn"))
    eventually(lambda: source.get()["relearned"])
    assert_same_report(source, copy, SEGMENTS)
    assert_same_learners(source, copy, SEGMENTS)


def test_after_a_reset_it_restores_the_learner_and_counts_nothing_twice(server, settings, tmp_path):
    traffic = Traffic(server, settings)
    source = traffic.problem
    traffic.play(3)
    path = exported(server, source, tmp_path / "log.csv")
    before = imported(server, path)
    ok(source.http.post(f"{source.path}/reset"))

    for _ in range(2):
        imported(server, path, source)
        assert_same_report(before, source, SEGMENTS)
        assert_same_learners(before, source, SEGMENTS, within=1e-3)
