"""Each arm's mean of a metric, and the debt against its limit."""

import numpy as np
import pytest

from regretless.learners.constraints import Bounds, Offer, TrackedMeans, Usage, constrained
from regretless.learners.interface import NEW_ARM

BOTH, BUDGET = np.arange(2), Bounds(at_most=1.0)
OFFER = Offer(BOTH, BOTH, TrackedMeans.empty(2))


def tracked_after(tracked, means, rounds, scale=1.0):
    rng = np.random.default_rng(rounds)
    for round in range(rounds):
        tracked = tracked.after(round % 2, scale * rng.normal(means[round % 2], 0.3))
    return tracked


def usage_after(usage, values, offer=OFFER, bounds=BUDGET):
    for round, value in enumerate(values):
        usage = usage.after(round % 2, value, bounds, offer)
    return usage


@pytest.mark.parametrize("scale", [1e-100, 1.0, 1e100])
def test_a_change_restarts_only_its_own_arm(scale):
    before = tracked_after(TrackedMeans.empty(2), (1, 2), 2000, scale)
    assert before.last_changes() is None
    after = tracked_after(before, (1, 3), 60, scale)
    assert after.means / scale == pytest.approx([1, 3], abs=0.2)
    assert after.counts[0] == 1030
    assert after.counts[1] < 30
    assert after.heard.tolist() == [1030, 1030]


@pytest.mark.parametrize(("before", "burst"), [(0, 1), (1, 1), (500, 1), (0, 40), (500, 40)])
def test_wild_values_leave_no_lasting_mark(before, burst):
    tracked = tracked_after(TrackedMeans.empty(2), (1, 2), before)
    for round in range(burst):
        tracked = tracked.after(round % 2, 1e12)
    tracked = tracked_after(tracked, (1, 2), 1500)
    assert tracked.means == pytest.approx([1, 2], abs=0.1)
    assert tracked.scale.deviation < 1


def test_an_arm_that_really_is_extreme_is_remembered():
    tracked = tracked_after(TrackedMeans.empty(2), (1, 1e4), 100)
    for round in range(1500):
        tracked = tracked.after(0, 1 + round % 2)
    assert tracked.means[1] == pytest.approx(1e4, rel=0.1)


def test_debt_is_the_overspend_and_a_new_limit_starts_without_it():
    usage = usage_after(Usage.empty(2), [0.5, 2.5] * 50)
    assert usage.accounts[0].debt == pytest.approx(50)
    assert usage.accounts[0].target == pytest.approx(1 - 50 / 2000)
    assert usage.accounts_for(Bounds(at_most=2.0))[0].debt == 0
    assert usage_after(usage, [2.5] * 10, offer=None).accounts == usage.accounts


def test_a_surprising_value_is_charged_in_full_and_an_absurd_one_is_not():
    usage = usage_after(Usage.empty(2), [0.5, 1.5] * 50)
    assert usage_after(usage, [51.0]).accounts[0].debt == pytest.approx(50)
    assert usage_after(usage, [1e12]).accounts[0].debt == pytest.approx(99)


def test_a_slack_limit_earns_little_credit():
    usage = usage_after(Usage.empty(2), [0.1, 0.3] * 1000)
    assert 1 < usage.accounts[0].target < 1.01


def test_underspending_earns_much_credit_only_where_requests_rule_out_arms():
    values = [0.1, 1.3] * 1000
    assert usage_after(Usage.empty(2), values).accounts[0].target < 1.04
    restricted = OFFER._replace(eligible=BOTH[:1])
    assert usage_after(Usage.empty(2), values, restricted).accounts[0].target > 1.2


def test_a_fall_overrules_a_requests_own_estimate_only_for_a_while():
    limits, local = [(usage_after(Usage.empty(2), [0.9, 1.1] * 50), BUDGET)], ([0, 0.3], [900, 900])

    def share_of_fallen(objective):
        plan = np.array([0.5, 0.5])
        return constrained(plan, BOTH, limits, objective=objective, local=np.array(local))[0]

    objective = tracked_after(TrackedMeans.empty(2), (0, 0.3), 1000)
    assert share_of_fallen(tracked_after(objective, (1, 0.3), 60)) < 0.1
    assert share_of_fallen(tracked_after(objective, (1, 0.3), 400)) > 0.9


def test_what_is_known_follows_the_arms():
    usage = usage_after(Usage.empty(2), [0.5, 2.5] * 50).carried(np.array([1, NEW_ARM]))
    assert usage.tracked.means == pytest.approx([2.5, 0])
    assert usage.tracked.counts.tolist() == usage.charged.tolist() == [50, 0]
