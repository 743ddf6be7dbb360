"""A log that cannot support an answer gets a reason, and one that can gets the answer."""

from dataclasses import replace

import numpy as np
import pytest

from regretless_client.evaluation.decisions import evaluate_fixed_policies
from regretless_client.evaluation.findings import EvaluationError
from regretless_client.evaluation.log import MOST_ARMS, load
from regretless_client.tables import Round
from tests.evaluation.worlds import WORLDS, World, log_of, steady

ROWS = 4000


def log_from(arms, outcomes=None, probabilities=None, known_arms=(), **columns):
    """`arms` are numbers. By default, arm 0 is clicked 20% of the time, and the next ones more."""
    arms = np.asarray(arms, dtype=int)
    if outcomes is None:
        outcomes = np.random.default_rng(1).random(len(arms)) < 0.2 + 0.2 * arms
    outcomes = np.broadcast_to(outcomes, arms.shape).astype(float)
    probabilities = np.broadcast_to(probabilities, arms.shape)
    rounds = (
        Round(
            row,
            {} if np.isnan(outcome) else {"abc"[arm]: outcome},
            probabilities[row],
            arm="abc"[arm],
            **{name: values[row] for name, values in columns.items()},
        )
        for row, (arm, outcome) in enumerate(zip(arms, outcomes, strict=True))
    )
    return load(rounds, known_arms)


def draws(chance=0.5, rows=ROWS):
    return np.random.default_rng(0).random(rows) < chance


def evaluate(log, **options):
    return evaluate_fixed_policies(log, "reward", **options)[0]


def arm(evaluation, name):
    return next(each for each in evaluation.ranked_arms() if each.name == name)


def codes(evaluation):
    return [note.code for note in evaluation.notes]


def holds(estimate, truth):
    return estimate.interval[0] <= truth <= estimate.interval[1]


RAMP = np.linspace(0.1, 0.9, ROWS)
ODD = np.arange(ROWS) % 2
BY_GROUP = draws(np.where(ODD, 0.8, 0.2))
REFUSED = {
    "uneven": (log_from(draws(0.7)), "no_probabilities"),
    "even only in total": (log_from(draws(RAMP)), "no_probabilities"),
    "one arm after the other": (log_from(np.sort(draws())), "no_probabilities"),
    "by segment": (log_from(BY_GROUP, segment=ODD.astype(str)), "no_probabilities"),
    "by a label": (
        log_from(BY_GROUP, context=[{"on": "xy"[each]} for each in ODD]),
        "no_probabilities",
    ),
    "by a number": (
        log_from(BY_GROUP, context=[{"n": each} for each in ODD.tolist()]),
        "no_probabilities",
    ),
    "stated too low": (log_from(draws(), probabilities=0.25), "wrong_probabilities"),
    "lost rows": (log_from(draws(0.6), probabilities=0.5), "wrong_probabilities"),
    "an unlogged ramp": (log_from(draws(RAMP), probabilities=0.5), "wrong_probabilities"),
    "always arm b's chance": (log_from(draws(0.2), probabilities=0.2), "wrong_probabilities"),
    "each row thrice": (log_from(draws().repeat(3), probabilities=0.5), "wrong_probabilities"),
    "stated too high": (log_from(draws(), probabilities=0.9), "no_arm_covered"),
    "deterministic": (log_from(draws(), probabilities=1.0), "no_randomness"),
    "one arm": (log_from([0] * 50), "one_arm"),
    "ten rows": (log_from(draws(rows=10), probabilities=0.5), "no_arm_covered"),
    "only the clicks": (log_from(draws(), 1), "constant_outcome"),
    "blank for no click": (log_from(draws(), np.where(ODD, np.nan, 1 + RAMP)), "outcomes_missing"),
    "no outcomes": (log_from(draws(), np.nan), "no_outcomes"),
    "no rows": (log_from([]), "no_rows"),
}


@pytest.mark.parametrize(("log", "code"), REFUSED.values(), ids=REFUSED)
def test_a_log_that_cannot_support_an_answer_gives_no_arm_a_figure(log, code):
    evaluation = evaluate(log)
    assert evaluation.refusal.code == code
    assert not any(each.mean for each in evaluation.ranked_arms())


def test_the_logged_policy_needs_no_probabilities():
    log = log_from(draws(0.7))
    [logged] = evaluate(log).findings
    assert logged.mean.value == pytest.approx(log.outcome.mean())


def test_imported_history_with_no_probabilities_stays_out_of_a_live_logs_figures():
    is_live = np.arange(ROWS) >= ROWS // 2
    log = log_from(draws(), np.where(is_live, ODD, 9), np.where(is_live, 0.5, None))
    evaluation = evaluate(log)
    assert (codes(evaluation), evaluation.findings[0].mean.value) == (["rows_left_out"], 0.5)


def test_an_even_split_is_assumed_where_the_counts_fit_one():
    evaluation = evaluate(log_from(draws()))
    assert codes(evaluation) == ["assumed_even_split"]
    assert holds(arm(evaluation, "b").mean, 0.4)
    assert evaluation.is_clearly_better(arm(evaluation, "b"))
    assert not evaluation.is_clearly_better(arm(evaluation, "a"))


def test_the_users_word_allows_a_fixed_split_but_not_one_that_the_rows_contradict():
    assert holds(arm(evaluate(log_from(draws(0.9)), randomised=True), "a").mean, 0.2)
    assert codes(evaluate(log_from(np.sort(draws(0.9))), randomised=True))[0] == "shuffled"
    assert evaluate(log_from(draws(RAMP)), randomised=True).refusal.code == "split_not_fixed"


def test_fixed_shares_are_found_among_the_eligible_arms():
    logged = log_of(WORLDS["changing arms"], "skewed")
    bare = replace(logged, probability=np.full(len(logged), np.nan))
    _, log = evaluate_fixed_policies(bare, "reward", randomised=True)
    assert log.probability == pytest.approx(logged.probability, abs=0.05)


def test_rounded_probabilities_cost_nothing():
    arms = np.random.default_rng(0).integers(3, size=100_000)
    exact, low, high = (
        arm(evaluate(log_from(arms, None, each)), "c").mean for each in (1 / 3, 0.33, 0.34)
    )
    assert low.interval == pytest.approx(exact.interval) == high.interval


def test_rows_sorted_by_outcome_are_shuffled_and_those_with_times_are_sorted():
    log = log_from(draws(), probabilities=0.5)
    by_outcome = np.argsort(log.outcome, kind="stable")
    assert codes(evaluate(log[by_outcome])) == ["shuffled"]
    timed = replace(log, time=np.arange(ROWS, dtype=float))
    assert (evaluate_fixed_policies(timed[by_outcome], "reward")[1].outcome == log.outcome).all()


def test_an_arm_that_was_never_or_hardly_played_is_named_and_spoils_no_other():
    arms = np.where(np.arange(ROWS) == 100, 2, draws())
    evaluation = evaluate(log_from(arms, None, np.where(arms == 2, 1e-6, 0.5), known_arms=["new"]))
    assert arm(evaluation, "c").refusal.code == "too_few_rows"
    assert arm(evaluation, "new").refusal.code == "never_played"
    assert holds(arm(evaluation, "a").mean, 0.2)


def test_an_arm_that_arrived_late_unannounced_gets_no_mean_for_the_whole_log():
    rng = np.random.default_rng(0)
    arms = np.concatenate([rng.integers(2, size=ROWS), rng.integers(3, size=ROWS)])
    evaluation = evaluate(log_from(arms, None, np.repeat([1 / 2, 1 / 3], ROWS)))
    assert arm(evaluation, "c").refusal.code == "not_covered"
    assert holds(arm(evaluation, "b").mean, 0.4)


def test_an_arm_is_compared_only_over_the_rows_in_which_it_was_eligible():
    """Every arm is alike, and one is offered only in good times."""
    world = World(
        lambda time, group: np.tile(0.1 + 0.8 * time[:, None], 3),
        eligible=lambda rng, time: np.stack([time >= 0, time >= 0, time > 0.6], axis=1),
    )
    late = arm(evaluate(log_of(world)), "arm-2")
    assert holds(late.mean, 0.74)
    assert holds(late.difference, 0)


def test_missing_outcomes_count_as_what_the_user_says():
    clicked = np.random.default_rng(1).random(ROWS) < 0.2
    log = log_from(draws(), np.where(clicked, 1, np.nan))
    assert evaluate(log, empty_outcome="zero").findings[0].mean.value == pytest.approx(
        clicked.mean(), rel=0.01
    )
    lossy = log_of(World(steady(0.2, 0.4), lost=0.5))
    assert holds(arm(evaluate(lossy, empty_outcome="skip"), "arm-1").mean, 0.4)


def test_the_newest_rows_may_all_be_waiting():
    log = log_from(draws())
    log.outcome[ROWS // 2 :] = np.nan
    evaluation = evaluate(log)
    assert (evaluation.rows, evaluation.refusal) == (ROWS // 2, None)


def test_an_arm_that_loses_its_failures_does_not_come_out_ahead():
    rng, arms = np.random.default_rng(2), draws()
    outcomes = 1.0 * (rng.random(ROWS) < 0.7)
    outcomes[arms & (outcomes == 0) & (rng.random(ROWS) < 0.5)] = np.nan
    evaluation = evaluate(log_from(arms, outcomes, 0.5))
    assert "outcomes_uneven" in codes(evaluation)
    assert holds(arm(evaluation, "b").mean, 0.7)
    assert holds(arm(evaluation, "b").difference, 0)


def test_one_huge_sale_is_pointed_out_and_crowns_no_arm():
    arms, sales = draws(), np.random.default_rng(1).exponential(10, ROWS)
    sales[np.argmax(arms)] = 1e6
    evaluation = evaluate(log_from(arms, sales, 0.5))
    assert codes(evaluation) == ["heavy_tail"]
    assert not evaluation.is_clearly_better(arm(evaluation, "b"))


def test_a_column_of_ids_taken_for_the_arms_is_refused_early():
    with pytest.raises(EvaluationError, match=f"Line {MOST_ARMS}: .* Is the arm column right"):
        load(Round(row, {}, arm=str(row)) for row in range(10**9))
