"""Who wins, and how soon, in worlds whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from regretless.learners.experiment import allocation, standing
from regretless_client.sim.experiments import EXPERIMENTS, clicks, sales, scores, waits
from tests.learners.experiment.trials import looks, verdict


def verdicts(world, seeds, rounds, **options):
    winners, decisions = zip(
        *(verdict(world, seed, rounds, **options) for seed in range(seeds)), strict=True
    )
    return winners, np.median(decisions)


def noisy(means, deviation):
    return replace(scores("", means), noise=lambda means, arms, rng: rng.normal(means, deviation))


@pytest.mark.parametrize(
    ("name", "most"),
    [("ab-checkout", 5000), ("ab-scores", 7000), ("ab-scores-daily", 7000), ("ab-latency", 9000)],
)
def test_the_best_arm_wins_soon(name, most):
    winners, decisions = verdicts(EXPERIMENTS[name], 5, 40_000)
    assert set(winners) == {EXPERIMENTS[name].means.argmin()}
    assert decisions < most


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name.startswith("aa-")])
def test_equal_arms_rarely_have_a_winner(name):
    winners, _ = verdicts(EXPERIMENTS[name], 100, 100_000)
    assert winners.count(None) >= 92


@pytest.mark.parametrize("options", [{"delay": 2000}, {"share": 0.2}], ids=str)
def test_late_feedback_or_a_learner_beside_it_only_delays_the_verdict(options):
    winners, _ = verdicts(clicks("", (0.05, 0.1, 0.05), swing=0.8), 3, 30_000, **options)
    assert set(winners) == {1}


def test_a_tolerance_ends_a_test_of_equal_arms():
    equal = clicks("", (0.3, 0.3))
    assert verdict(equal, 0, 10_000) == (None, np.inf)
    assert 1000 < verdict(replace(equal, tolerance=0.04), 0, 10_000)[1] < 10_000


def test_a_tolerance_is_not_met_by_orders_too_rare_to_have_been_seen():
    world = replace(sales("", (0.0005, 0.0005), (100, 100)), tolerance=0.002)
    for seed in range(5):
        for evidence in looks(world, seed, 4000):
            assert standing(evidence, np.arange(2), world.tolerance).winner is None


@pytest.mark.parametrize(
    "world",
    [clicks("", (0.9, 0.89)), waits("", (200, 204))],
    ids=["errors", "timeouts"],
)
def test_a_short_outage_of_the_best_arm_does_not_hand_the_verdict_to_another(world):
    winners, _ = verdicts(replace(world, outage=range(3000, 3200)), 8, 6000)
    assert 1 not in winners


def test_an_arm_that_stays_broken_loses():
    world = replace(clicks("", (0.9, 0.89)), outage=range(3000, 10**6))
    winners, decisions = verdicts(world, 3, 10_000)
    assert set(winners) == {1}
    assert decisions < 5000


def test_a_page_that_never_sells_loses():
    assert verdict(sales("", (0.1, 0.0), (50, 50)), 0, 20_000)[0] == 0


@pytest.mark.parametrize(
    ("means", "winner"), [((1, 2), 1), ((3, 1, 2), 0), ((0, 1), 1), ((7, 7), None), ((0, 0), None)]
)
def test_outcomes_that_never_vary(means, winner):
    assert verdict(noisy(means, 0), 0, 5000)[0] == winner


def test_a_far_worse_arm_does_not_blur_the_close_ones():
    winners, decisions = verdicts(noisy((100, 100.2, -5000), 1), 3, 10_000)
    assert set(winners) == {1}
    assert decisions < 3000


def test_traffic_goes_to_the_contenders_and_no_arm_is_starved():
    *_, evidence = looks(scores("", (0, 0, 1, 1)), 0, 3000)
    shares = allocation(evidence, np.arange(4), 0)
    assert shares[2:].sum() > 0.95
    assert shares.min() >= 0.05 / 4
    assert standing(evidence, np.arange(4), 0).could_be_best == (2, 3)


def test_the_noisier_arm_gets_more_traffic():
    world = replace(scores("", (0, 0)), noise=lambda means, arms, rng: rng.normal(0, 1 + 2 * arms))
    *_, evidence = looks(world, 0, 3000)
    assert allocation(evidence, np.arange(2), 0) == pytest.approx([0.26, 0.74], abs=0.03)
