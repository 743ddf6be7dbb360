import itertools

import numpy as np

from regretless.learners.interface import NEW_ARM
from regretless.learners.structured.switching import Switching
from tests.learners.structured.driver import build, decide, noisy, run, shares

ARMS = np.arange(3)


def switches(cost, table):
    _, rounds = run(build(Switching, 3, switching_cost=cost), table)
    return sum(a.chosen != b.chosen for a, b in itertools.pairwise(rounds))


def test_the_plan_is_frozen_within_a_block():
    learner, plans = build(Switching, 3), {}
    state = learner.start()
    for losses in noisy([0.4, 0.5, 0.6], 400):
        plan = learner.plan(state, ARMS, None)
        plans.setdefault(plan.block, set()).add(tuple(plan.probabilities))
        state = learner.learn(state, decide(learner, state, losses, None))
    assert 10 < len(plans) < 200
    assert all(len(seen) == 1 for seen in plans.values())


def test_dearer_switches_are_rarer():
    table = noisy([0.5] * 3, 1500)
    assert switches(10.0, table) < switches(0.1, table) / 4


def test_no_cost_holds_one_arm_for_ever():
    assert switches(1e15, noisy([0.5] * 3, 500)) > 3


def test_equal_losses_cause_few_switches():
    assert 0 < switches(1.0, np.zeros((1000, 3))) < 30


def test_only_a_real_change_of_arms_ends_the_block():
    learner = build(Switching, 3)
    state, _ = run(learner, noisy([0.4, 0.5, 0.6], 200))
    assert learner.adapt(state, ARMS).block == state.block
    larger = build(Switching, 4)
    adapted = larger.adapt(state, np.array([0, 1, 2, NEW_ARM]))
    assert adapted.block == state.block + 1
    assert shares(larger, adapted).argmax() == 0
