"""The plain learners under changing arms, share limits, late feedback and imported history."""

import numpy as np
import pytest
from msgspec.structs import replace

from regretless.learners.interface import NEW_ARM, Round
from tests.learners.play import BANDIT, FULL, PLAIN, build, coins, decide, outcome, play, shares

WEIGHTED = [key for key in BANDIT if key != "ucb1/bandit"]
REGULARISED = [key for key in PLAIN if key not in ("ucb1/bandit", "ftl/full")]


def taught(learner, rounds, state=None):
    state = learner.start() if state is None else state
    for round in rounds:
        state = learner.learn(state, round)
    return state


def scored(learner, state, observed, losses, eligible=None):
    """Full feedback that had no select, noted from today's plan."""
    eligible = np.arange(len(learner.setup.prior)) if eligible is None else np.array(eligible)
    note = learner.note(
        state, eligible, learner.plan(state, eligible, None).probabilities, [], None
    )
    return learner.learn(state, Round(eligible, [], None, observed, losses, note))


@pytest.mark.parametrize("key", PLAIN)
@pytest.mark.parametrize("rounds", [500, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_a_long_lead_stays_finite(key, rounds):
    learner = build(key, 2)
    plan = shares(learner, play(learner, np.tile([0.0, 1.0], (rounds, 1))).state)
    assert plan.sum() == pytest.approx(1)
    assert plan[0] > 0.99


@pytest.mark.parametrize("key", PLAIN)
def test_ten_thousand_arms(key):
    learner = build(key, 10_000)
    plan = shares(learner, play(learner, coins(np.linspace(0, 1, 10_000), 12)).state)
    assert plan.sum() == pytest.approx(1)


@pytest.mark.parametrize("key", PLAIN)
def test_a_poor_arm_gains_nothing_by_being_seldom_eligible(key):
    run = play(
        build(key, 3), coins([0.3, 0.5, 0.8], 1500), eligible=lambda t: range(2 if t % 20 else 3)
    )
    assert run.played[500::20, 2].mean() < 0.35


@pytest.mark.parametrize("key", PLAIN)
def test_the_best_arm_loses_nothing_by_a_pause(key):
    learner, table = build(key, 3), coins([0.1, 0.6, 0.8], 1000)
    state = play(learner, table, eligible=lambda t: range(t >= 300, 3)).state
    assert play(learner, table[:100], state).played[:, 0].mean() > 0.6


@pytest.mark.parametrize("key", REGULARISED)
def test_a_new_arm_starts_at_its_prior_share(key):
    state = play(build(key, 3), coins([0.9, 0.2, 0.6], 300)).state
    larger = build(key, 3, prior=[2, 2, 1])
    plan = shares(larger, larger.adapt(state, np.array([1, 2, NEW_ARM])))
    assert plan[2] == pytest.approx(0.2, abs=0.03)
    assert plan.argmax() == 0


@pytest.mark.parametrize("key", PLAIN)
@pytest.mark.parametrize("mean", [0.05, 0.95])
def test_a_new_arm_wins_only_if_it_is_better(key, mean):
    larger = build(key, 3)
    state = play(build(key, 2), coins([0.5, 0.7], 400)).state
    run = play(larger, coins([0.5, 0.7, mean], 400), larger.adapt(state, np.array([0, 1, NEW_ARM])))
    assert run.played[200:, 2].mean() == pytest.approx(float(mean < 0.5), abs=0.2)


@pytest.mark.parametrize("key", FULL)
def test_an_unreported_arm_is_not_scored_zero(key):
    learner = build(key, 3)
    state = learner.start()
    for _ in range(5):
        state = scored(learner, state, [1, 0], [0.9, 0.6])
    good, bad, unreported = shares(learner, state)
    assert good > unreported >= bad


@pytest.mark.parametrize("key", FULL)
def test_the_reported_loss_of_an_ineligible_arm_is_learned(key):
    learner = build(key, 3)
    state = learner.start()
    for losses in coins([0.1, 0.5, 0.9], 200):
        state = scored(learner, state, [0, 1, 2], losses.tolist(), eligible=[1, 2])
    assert shares(learner, state)[0] > 0.9
    assert learner.plan(state, np.array([1, 2]), None).probabilities[0] > 0.9


@pytest.mark.parametrize("key", PLAIN)
def test_a_control_group_does_not_unsettle_the_plan(key):
    learner, rng = build(key, 3), np.random.default_rng(0)
    state, everyone, best = learner.start(), np.arange(3), []
    for losses in coins([0.2, 0.6, 0.9], 1000):
        best.append(shares(learner, state))
        played = 0.5 * best[-1] + [0, 0, 0.5]
        arm = int(rng.choice(3, p=played))
        observed = [0, 1, 2] if learner.kind == "full" else [arm]
        note = learner.note(state, everyone, played, [arm], None)
        round = Round(
            everyone, [arm], [played.item(arm)], observed, losses[observed].tolist(), note
        )
        state = learner.learn(state, round)
    assert np.mean(best[500:], axis=0)[0] > 0.9


@pytest.mark.parametrize("key", [key for key in PLAIN if not key.startswith("auto")])
def test_the_order_of_late_feedback_does_not_matter(key):
    learner, rng = build(key, 3), np.random.default_rng(0)
    state = play(learner, rng.random((100, 3))).state
    rounds = [decide(learner, state, losses, rng) for losses in rng.random((20, 3))]
    forward, backward = (shares(learner, taught(learner, r, state)) for r in (rounds, rounds[::-1]))
    assert forward == pytest.approx(backward)


@pytest.mark.parametrize("key", WEIGHTED)
def test_an_arm_comes_back_from_the_worst_loss_at_a_tiny_probability(key):
    learner = build(key, 2)
    state = learner.learn(learner.start(), outcome(2, 0, 1.0, 1e-12))
    assert play(learner, coins([0.05, 0.95], 2000), state).played[-200:, 0].mean() > 0.8


@pytest.mark.parametrize(("arm", "loss"), [(0, 1.0), (1, 0.0)])
def test_one_row_of_another_policy_does_not_upset_auto(arm, loss):
    learner = build("auto/bandit", 2)
    state = play(learner, coins([0.3, 0.6], 2000)).state
    state = learner.learn(state, outcome(2, arm, loss, 1e-6))
    assert play(learner, coins([0.3, 0.6], 500, seed=2), state).played[:, 0].mean() > 0.9


def history(counts, means):
    """All of the first arm's rows, then all of the second's, and so on."""
    return [
        outcome(len(counts), arm, row % 10 < 10 * mean)
        for arm, (count, mean) in enumerate(zip(counts, means, strict=True))
        for row in range(count)
    ]


@pytest.mark.parametrize("key", WEIGHTED)
@pytest.mark.parametrize("counts", [(50, 50), (3000, 20), (20, 3000)])
@pytest.mark.parametrize("step", [1, -1])
def test_history_favours_the_better_arm_however_it_is_spread(key, counts, step):
    learner = build(key, 2)
    plan = shares(learner, taught(learner, history(counts, (0.2, 0.8))[::step]))
    assert plan[0] > 0.9
    assert plan[1] > 0


@pytest.mark.parametrize("key", WEIGHTED)
def test_thin_history_neither_crowns_nor_starves_an_arm(key):
    learner = build(key, 4)
    rows = history((1000, 1000, 2, 0), (0.3, 0.6, 0.0, 0.0))
    good, bad, lucky, unseen = shares(learner, taught(learner, rows))
    assert bad < 0.02
    assert min(good, lucky, unseen) > 0.2


@pytest.mark.parametrize("key", WEIGHTED)
def test_history_follows_its_arms(key):
    state = taught(build(key, 3), history((100, 100, 100), (0.5, 0.8, 0.2)))
    changed = build(key, 3)
    plan = shares(changed, changed.adapt(state, np.array([2, NEW_ARM, 1])))
    assert plan == pytest.approx([2 / 3, 1 / 3, 0], abs=0.03)


@pytest.mark.parametrize("key", WEIGHTED)
def test_live_feedback_overturns_wrong_history(key):
    learner = build(key, 2)
    state = taught(learner, history((50, 50), (0.3, 0.7)))
    assert play(learner, coins([0.8, 0.2], 600), state).played[-200:, 1].mean() > 0.8


@pytest.mark.parametrize("key", BANDIT)
def test_a_log_with_probabilities_teaches_as_live_rounds_do(key):
    learner, rng = build(key, 2), np.random.default_rng(0)
    rows = [
        replace(outcome(2, arm, rng.random() < (0.7, 0.2)[arm]), probabilities=[(0.9, 0.1)[arm]])
        for arm in rng.choice(2, 1000, p=[0.9, 0.1]).tolist()
    ]
    assert shares(learner, taught(learner, rows))[1] > 0.9


@pytest.mark.parametrize("key", ["auto/full", "hedge/full", "cbms/full"])
def test_the_runner_up_gets_what_a_capped_leader_may_not_take(key):
    learner, everyone = build(key, 3), np.arange(3)
    state = learner.start()
    for losses in coins([0.3, 0.5, 0.7], 500):
        played = np.append(0.05, 0.95 * learner.plan(state, everyone[1:], None).probabilities)
        note = learner.note(state, everyone, played, [1], None)
        state = learner.learn(state, Round(everyone, [1], None, [0, 1, 2], losses.tolist(), note))
    assert played == pytest.approx([0.05, 0.95, 0], abs=0.02)
