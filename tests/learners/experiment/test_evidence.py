"""Outcomes one at a time, as the service gives them: odd traffic, odd numbers, changing arms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack

from regretless.learners.codec import encode_state, is_finite
from regretless.learners.common.upgrades import as_array
from regretless.learners.experiment import (
    Evidence,
    Lift,
    allocation,
    lift,
    standing,
    underreported_arms,
)
from regretless.learners.interface import NEW_ARM
from regretless_client.sim.experiments import clicks, sales, waits
from tests.learners.experiment.trials import ever_missed, looks

pytestmark = pytest.mark.filterwarnings("error")

TWO, THREE = np.arange(2), np.arange(3)


def traffic(rng, means, count, shares=None, eligible=None):
    """Arguments for `Evidence.after`, with normal losses of deviation 1."""
    eligible = np.arange(len(means)) if eligible is None else np.array(eligible)
    shares = np.full(len(eligible), 1 / len(eligible)) if shares is None else np.array(shares)
    arms = rng.choice(eligible, count, p=shares)
    losses = rng.normal(np.array(means)[arms])
    return [(arm, loss, eligible, shares) for arm, loss in zip(arms, losses, strict=True)]


def learned(outcomes, evidence):
    for outcome in outcomes:
        evidence = evidence.after(*outcome)
    return evidence


def holds(interval, truth):
    return interval[0] < truth < interval[1]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_nothing_is_known_at_first():
    evidence = Evidence.empty(3)
    assert lift(evidence, 1, 0, True) == Lift()
    assert standing(evidence, THREE, 0.1).could_be_best == (0, 1, 2)
    assert standing(evidence, THREE, 0.1).winner is None
    assert not underreported_arms(evidence)


def test_an_arm_that_is_eligible_only_for_easy_requests_gets_no_credit_for_them(rng):
    easy = traffic(rng, (0, 0.5, 0.3), 2000)
    hard = traffic(rng, (3, 3.5, 3.3), 2000, eligible=[0, 1])
    both = [each for pair in zip(easy, hard, strict=True) for each in pair]
    evidence = learned(both, Evidence.empty(3))
    assert holds(lift(evidence, 2, 0, False).interval, 0.3)
    assert standing(evidence, THREE, 0).leader == 0
    assert not underreported_arms(evidence)


def test_a_split_that_moves_with_the_level_biases_nothing_in_any_order(rng):
    outcomes = traffic(rng, (0, 0.6), 3000, (0.1, 0.9)) + traffic(rng, (2, 2.6), 3000, (0.9, 0.1))
    for order in np.arange(6000), rng.permutation(6000):
        evidence = learned([outcomes[place] for place in order], Evidence.empty(2))
        assert holds(lift(evidence, 1, 0, False).interval, 0.6)
        assert standing(evidence, TWO, 0).winner == 0


def test_arms_that_were_never_eligible_together_are_not_compared(rng):
    outcomes = traffic(rng, (0, 5, 1), 1000, eligible=[0, 1])
    outcomes += traffic(rng, (0, 5, 1), 1000, (0, 0.5, 0.5))
    evidence = learned(outcomes, Evidence.empty(3))
    assert lift(evidence, 2, 0, False) == Lift()
    assert standing(evidence, THREE, 0).could_be_best == (0, 2)
    assert standing(evidence, THREE, 0).winner is None
    assert standing(evidence, TWO, 0).winner == 0
    assert standing(evidence, np.array([1]), 0).winner is None


def test_an_outcome_that_had_no_chance_is_ignored():
    evidence = Evidence.empty(2)
    assert evidence.after(0, 1.0, TWO, np.array([0.0, 1.0])) is evidence


def test_a_new_arm_has_to_be_beaten_too_and_the_old_comparisons_stay(rng):
    before = learned(traffic(rng, (1, 0, 2), 1500), Evidence.empty(3)).summed()
    evidence = before.carried(np.array([NEW_ARM, 1, 0]))
    assert lift(evidence, 1, 2, False) == lift(before, 1, 0, False)
    assert standing(before, THREE, 0).winner == 1
    assert standing(evidence, THREE, 0).winner is None
    assert allocation(evidence, THREE, 0)[0] > 0.3

    # The level has risen, so the new arm's mean is the worst over all time.
    evidence = learned(traffic(rng, (5, 5.7, 6.7), 3000), evidence)
    assert standing(evidence, THREE, 0).winner == 0


@pytest.mark.parametrize(("scale", "offset"), [(1e9, 0), (1e-9, 0), (1, 1e6), (1e-3, -1e6)])
def test_the_units_do_not_matter(rng, scale, offset):
    outcomes = traffic(rng, (1, 1.1, 1.4), 2000)
    plain = learned(outcomes, Evidence.empty(3))
    moved = [(arm, scale * loss + offset, *rest) for arm, loss, *rest in outcomes]
    moved = learned(moved, Evidence.empty(3))
    expected = scale * np.array(lift(plain, 2, 0, False).interval)
    assert lift(moved, 2, 0, False).interval == pytest.approx(expected, rel=1e-5, abs=0)
    assert allocation(moved, THREE, 0) == pytest.approx(allocation(plain, THREE, 0), rel=1e-5)
    assert standing(moved, THREE, 0) == standing(plain, THREE, 0)


@pytest.mark.parametrize(("lucky_arm", "winner"), [(0, 0), (1, None)])
def test_one_enormous_order_neither_wins_a_test_nor_stops_its_arm_from_winning(
    rng, lucky_arm, winner
):
    outcomes = traffic(rng, (-1.2, -1), 4000)
    outcomes.insert(300, (lucky_arm, -1e9, TWO, np.full(2, 0.5)))
    assert standing(learned(outcomes, Evidence.empty(2)), TWO, 0).winner == winner


def test_an_arm_that_loses_a_fifth_of_its_feedback_is_named(rng):
    outcomes = traffic(rng, (0, 0, 0), 6000, (0.6, 0.3, 0.1))
    assert underreported_arms(learned(outcomes, Evidence.empty(3))) == []
    heard = [each for each in outcomes if each[0] != 1 or rng.random() > 0.2]
    assert underreported_arms(learned(heard, Evidence.empty(3))) == [1]


def test_no_arm_wins_while_one_is_losing_feedback(rng):
    heard = [each for each in traffic(rng, (0, 1, 1), 4000) if each[0] != 2 or rng.random() > 0.5]
    evidence = learned(heard, Evidence.empty(3))
    assert standing(evidence, THREE, 0).winner is None
    assert standing(evidence, TWO, 0).winner == 0


def test_a_bound_is_kept_through_a_run_of_bad_luck_but_not_through_a_change(rng):
    won = learned(traffic(rng, (0, 0.3), 1500), Evidence.empty(2)).summed()
    bound = won.least_advantages()[0, 1]
    unlucky = learned(traffic(rng, (0, 0), 200), won)
    advantages, _ = unlucky.advantages()
    assert unlucky.least_advantages()[0, 1] >= bound - 1e-12
    assert (advantages - unlucky.full_margins(0.05))[0, 1] < bound
    assert standing(learned(traffic(rng, (0.6, 0), 3000), won), TWO, 0).winner == 1


def test_the_outcomes_that_outlive_a_removed_arm_are_no_mismatch(rng):
    late = [(*each[:3], np.array([0.1, 0.3])) for each in traffic(rng, (0, 0), 3000, (0.25, 0.75))]
    assert not underreported_arms(learned(late, Evidence.empty(2)))


@pytest.mark.parametrize(
    ("world", "higher_is_better", "difference", "relative"),
    [
        (clicks("", (0.1, 0.168)), True, 0.068, 0.68),
        (clicks("", (0.05, 0.2)), True, 0.15, 3.0),
        (clicks("", (0.2, 0.05)), True, -0.15, -0.75),
        (sales("", (0.5, 0.5), (20, 80)), True, 30, 3.0),
        (waits("", (200, 140)), False, -60, -0.3),
    ],
)
def test_lifts_are_in_the_metrics_own_units(world, higher_is_better, difference, relative):
    *_, evidence = looks(world, 0, 20_000)
    found = lift(evidence, 1, 0, higher_is_better)
    assert (found.difference, found.relative) == pytest.approx((difference, relative), rel=0.15)
    assert holds(found.interval, difference)
    assert holds(found.relative_interval, relative)
    assert not holds(found.relative_interval, relative / 3)
    assert ever_missed(world, 0, 5000) == (False, False)


def test_intervals_follow_a_difference_that_shrinks(rng):
    evidence = learned(traffic(rng, (0, 1), 1000), Evidence.empty(2))
    evidence = learned(traffic(rng, (0, 0), 3000), evidence).summed()
    found = lift(evidence, 1, 0, False)
    assert holds(found.interval, 0.25)
    assert found.interval[0] == (evidence.advantages()[0] - evidence.full_margins(0.05))[0, 1]


def test_an_arm_wins_exactly_when_its_intervals_leave_out_zero():
    agreed = set()
    for evidence in looks(clicks("", (0.1, 0.13)), 0, 8000):
        found, has_won = lift(evidence, 1, 0, True), standing(evidence, TWO, 0).winner == 1
        for interval in filter(None, (found.interval, found.relative_interval)):
            agreed.add((interval[0] > 0, has_won))
    assert agreed == {(False, False), (True, True)}


LOSSES = st.sampled_from([0.0, 1.0, -1.0, 7.0, 1e15, -1e15, 1e-300, 5e-324]) | st.floats(-9, 9)
SHARES = st.tuples(*[st.sampled_from([0.0, 1e-300, 1e-6, 0.3])] * 3).map(np.array)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 2), LOSSES, st.just(THREE), SHARES), max_size=12),
    st.sampled_from([1, 10, 300]),
    st.sampled_from([0.0, 1e-9, 1e15]),
)
def test_every_figure_is_finite_and_the_state_round_trips(outcomes, repeats, tolerance):
    evidence = learned(outcomes * repeats, Evidence.empty(3))
    assert is_finite(evidence)
    stored = encode_state(evidence)
    read = msgpack.decode(stored, type=Evidence, dec_hook=lambda _, packed: as_array(packed))
    assert encode_state(read.summed()) == encode_state(evidence.summed())

    shares, found = allocation(evidence, THREE, tolerance), standing(evidence, THREE, tolerance)
    assert shares.min() > 0
    assert shares.sum() == pytest.approx(1)
    assert found.leader in found.could_be_best
    lifted = lift(evidence, 1, 0, True)
    assert all(math.isfinite(each) for each in (lifted.difference, lifted.relative) if each)
    for low, high in filter(None, (lifted.interval, lifted.relative_interval)):
        assert -math.inf < low <= high < math.inf


def test_an_interval_for_rates_stays_within_what_is_possible():
    outcomes = [(each % 2, float(each % 2), TWO, np.full(2, 0.5)) for each in range(60)]
    low, high = lift(learned(outcomes, Evidence.empty(2)), 1, 0, False).interval
    assert 0 < low < high == 1
