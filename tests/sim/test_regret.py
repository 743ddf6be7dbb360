import numpy as np
import pytest
from scipy import stats

from regretless_client.sim.intervals import Estimate, student_quantile
from regretless_client.sim.losses import LossSequence
from regretless_client.sim.published import worst_case_bound


def test_the_three_regrets_use_their_own_comparators():
    means = np.array([[0.2, 0.6], [0.2, 0.6], [0.9, 0.4]])
    losses = np.array([[1.0, 0.0], [1.0, 0.0], [1.0, 1.0]])
    rounds, chosen = np.arange(3), [0, 1, 0]
    regret = LossSequence(means, losses).regret(losses[rounds, chosen], means[rounds, chosen])
    assert regret.realised == pytest.approx([1, 1, 1])
    assert regret.pseudo == pytest.approx([0, 0.4, 0.4])
    assert regret.dynamic == pytest.approx([0, 0.4, 0.9])


def test_unscored_rounds_add_nothing():
    losses = np.array([[9.0, 0.0], [1.0, 0.0]])
    sequence = LossSequence(losses, losses, scored=np.array([False, True]))
    assert sequence.regret(losses[:, 0], losses[:, 0]).realised.tolist() == [0, 1]


def test_an_arm_gains_nothing_by_sitting_out():
    losses = np.array([[5.0, np.nan], [5.0, np.nan], [5.0, 4.0]])
    regret = LossSequence(losses, losses).regret(losses[:, 0], losses[:, 0])
    assert regret.realised.tolist() == regret.dynamic.tolist() == [0, 0, 1]


@pytest.mark.parametrize("freedom", [1, 2, 3, 7, 31, 999])
def test_student_quantile_agrees_with_scipy(freedom):
    assert student_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)


def test_an_interval_is_students_and_needs_two_seeds():
    runs = np.array([[1.0], [2.0], [6.0]])
    estimate = Estimate(runs)
    high = stats.ttest_1samp(runs[:, 0], 0).confidence_interval().high
    assert estimate.mean + estimate.margin == pytest.approx([high], rel=1e-4)
    assert Estimate(runs[:1]).margin is None


def test_bounds_at_the_horizon_are_the_published_ones():
    def bound(name, **options):
        return worst_case_bound(name, options, 8, np.array([1000.0]))

    assert bound("hedge", horizon=1000) == pytest.approx(np.sqrt(1000 * np.log(8)))
    assert bound("exp3", horizon=1000) == pytest.approx(2 * np.sqrt(8000 * np.log(8)))
    assert bound("hedge") is bound("exp3") is bound("ftl") is bound("auto") is None
