"""Rounds with no select that name their eligible arms, or stand for many outcomes."""

import random

import pytest
from pydantic import ValidationError

from regretless.core.errors import Refusal
from regretless.core.totals import SUM_FIELDS
from tests.support.in_process import LocalProblem
from tests.support.jobs import JOBS, learner_for, past_round

TOTALS = [("a", 0, 9500), ("a", 1, 500), ("b", 1, 1), ("b", 0, 999), ("c", 1, 180), ("c", 0, 2820)]
COUNTING = {name: each for name, each in JOBS.items() if learner_for(each).takes_counts}


def taught(totals, metric, algorithm="auto", one_by_one=False):
    problem = LocalProblem("abc", metric=metric, deadline="never", algorithm=algorithm)
    if one_by_one:
        totals = [(arm, value, 1) for arm, value, count in totals for _ in range(count)]
        random.Random(0).shuffle(totals)
    for number, (arm, value, count) in enumerate(totals):
        problem.feedback(round_id=number, arm=arm, count=count, **{metric: value})
    return problem


def sums(problem):
    rows = problem.work.totals.rows.values()
    return {(row.arm, field): getattr(row, field) for row in rows for field in SUM_FIELDS}


@pytest.mark.parametrize("job", COUNTING)
def test_totals_teach_and_count_what_their_outcomes_would_one_by_one(job):
    algorithm = JOBS[job]["algorithm"]
    together, apart = (taught(TOTALS, "reward", algorithm, each) for each in (False, True))
    assert together.learned() == apart.learned() == 14_000
    assert together.shares() == pytest.approx(apart.shares(), abs=0.01)
    assert sums(together) == sums(apart)


@pytest.mark.parametrize("metric", ["loss", "reward"])
@pytest.mark.parametrize("order", [1, -1])
def test_totals_give_the_scale_of_their_outcomes_in_any_order(metric, order):
    totals = [("a", 0, 950), ("a", 1, 50), ("b", 1, 1), ("b", 0, 3999)][::order]
    scale, rate = taught(totals, metric).state.scale, 51 / 5000
    assert (scale.count, abs(scale.level)) == (5000, pytest.approx(rate))
    assert scale.deviation == pytest.approx((rate * (1 - rate)) ** 0.5)
    assert scale.lower_tail == pytest.approx(rate if metric == "loss" else 1 - rate, rel=0.05)


def test_a_large_total_is_no_outlier_but_a_lone_value_is():
    totals = [("a", 1.0, 100), ("b", 1.1, 100), ("c", 500, 100), ("a", 1e12, 1)]
    means = taught(totals, "loss").state.history.means
    assert means[1:] == pytest.approx([1.1, 500])
    assert means[0] < 40


@pytest.mark.parametrize("job", sorted(JOBS.keys() - COUNTING.keys()))
def test_a_learner_that_cannot_take_totals_says_so(job):
    problem, outcome = LocalProblem(**JOBS[job]), past_round(JOBS[job], 0)
    with pytest.raises(Refusal) as refused:
        problem.feedback(round_id="r", count=2, **outcome)
    assert (refused.value.code, problem.learned()) == ("history_unsupported", 0)


@pytest.mark.parametrize(
    "fields",
    [{"count": 0}, {"count": 2.5}, {"count": 10**9 + 1}, {"count": 2, "probability": 0.5}],
)
def test_a_count_is_a_whole_number_within_the_limit_with_no_probability(fields):
    with pytest.raises(ValidationError, match="count"):
        LocalProblem().feedback(round_id="r", arm="a", loss=1, **fields)


def test_a_round_is_compared_only_with_its_eligible_arms():
    selected, imported = LocalProblem("abc"), LocalProblem("abc")
    imported.patch(arms={"b": {"paused": True}})
    for number in range(50):
        made = selected.select(eligible=["a", "b"])
        loss = number % 3 + (made["arm"] == "a")
        selected.feedback(made, loss=loss)
        played = {"arm": made["arm"], "probability": made["probability"]}
        imported.feedback(round_id=number, eligible=["b", "a"], loss=loss, **played)
    imported.patch(arms={"b": {"paused": False}})
    assert imported.shares() == selected.shares()
    differing = {field for (_, field), _ in sums(imported).items() ^ sums(selected).items()}
    assert differing == {"imported", "answered", "delay"}


def test_a_removed_arm_may_be_among_the_eligible():
    problem = LocalProblem("abc", feedback="full")
    problem.patch(remove_arms=["b"])
    problem.feedback(round_id="r", eligible=["a", "b"], losses={"a": 1, "b": 0, "c": 0})
    assert [sums(problem)[arm, "weighted"] for arm in range(3)] == [1, 1, 0]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"round_id": "new", "eligible": ["b"]}, "invalid_request"),
        ({"round_id": "new", "eligible": ["a", "z"]}, "unknown_arm"),
        ({"round_id": "r", "eligible": ["a"], "count": 5}, "decision_conflict"),
        ({"round_id": "r", "eligible": ["a", "b"], "count": 6}, "decision_conflict"),
    ],
)
def test_eligible_arms_and_counts_that_contradict_the_round_are_refused(fields, code):
    problem = LocalProblem()
    for status in ("applied", "duplicate"):
        reply = problem.feedback(round_id="r", arm="a", loss=1, eligible=["a", "b"], count=5)
        assert reply.status == status
    with pytest.raises(Refusal) as refused:
        problem.feedback(arm="a", loss=1, **fields)
    assert (refused.value.code, problem.learned()) == (code, 5)
