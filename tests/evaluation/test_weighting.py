"""The estimator and its intervals, against closed forms and known truths."""

import numpy as np
import pytest
from scipy import stats

from regretless_client.evaluation.weighting import Extremes, weighted_mean
from tests.evaluation.coverage import trial
from tests.evaluation.worlds import WORLDS

CLICKS = Extremes(0.0, 1.0)


@pytest.mark.parametrize(
    ("clicks", "rows"), [(0, 300), (1, 20), (4, 272), (70, 9000), (500, 1000), (99, 100)]
)
def test_even_weights_on_clicks_give_clopper_and_pearsons_interval(clicks, rows):
    mean = weighted_mean(np.full(rows, 4.0), 1.0 * (np.arange(rows) < clicks), 4 * rows, CLICKS)
    exact = stats.binomtest(clicks, rows).proportion_ci()
    assert mean.value == pytest.approx(clicks / rows)
    assert (mean.low, mean.high) == pytest.approx(exact, abs=0.04 * (exact.high - exact.low))


def test_the_mean_is_normalised_by_the_weights():
    mean = weighted_mean(np.array([2.0, 10, 4]), np.array([1.0, 0, 1]), 16, CLICKS)
    assert mean.value == 6 / 16
    assert mean.effective_rows == pytest.approx(16**2 / 120)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e12, 0), (-3, 0), (1, 1e9)])
def test_the_interval_follows_the_outcomes_units(scale, shift):
    rng = np.random.default_rng(0)
    weights, outcomes = rng.uniform(1, 3, 500), rng.normal(50, 1, 500)
    plain, moved = (
        weighted_mean(weights, each, 1000, Extremes.of(each))
        for each in (outcomes, scale * outcomes + shift)
    )
    restored = sorted((end - shift) / scale for end in (moved.low, moved.high))
    assert restored == pytest.approx([plain.low, plain.high], abs=0.01)


def test_rounds_that_the_weights_do_not_account_for_may_have_had_any_outcome():
    outcomes = np.arange(40_000) % 2.0
    mean = weighted_mean(np.full(len(outcomes), 2.0), outcomes, 100_000, CLICKS)
    assert (mean.low, mean.high) == pytest.approx((0.4, 0.6), abs=0.02)


def test_a_long_tail_is_taken_to_go_on_but_not_below_zero():
    assert Extremes.of(np.array([0.0] * 50 + [3, 5, 400])) == (0, 800)
    assert Extremes.of(np.array([0.0] * 50 + [1])) == (0, 1)
    assert Extremes.of(np.repeat([1.0, 3, 5], 20)) == (1, 5)


@pytest.mark.parametrize("logger", ["skewed", "epsilon-greedy", "Thompson"])
def test_intervals_of_fixed_policies_hold_the_truth(logger):
    held = [
        held
        for number, world in enumerate(WORLDS.values())
        for seed in range(5)
        for figure, held in trial(world, logger, [number, seed])
        if figure != "log"
    ]
    given = [each for each in held if each is not None]
    assert len(given) > 0.75 * len(held)
    assert np.mean(given) >= 0.93
