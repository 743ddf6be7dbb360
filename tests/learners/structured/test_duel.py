import itertools

import numpy as np
import pytest

from benchmarks.structured.play import regret
from regretless.learners.interface import Round
from regretless.learners.structured.duel import Duel
from regretless_client.sim.structured import STRUCTURED
from tests.learners.structured.driver import build, shares

ARMS = np.arange(3)


def test_the_estimate_is_each_arms_chance_of_losing_to_the_field():
    learner, played = build(Duel, 3), np.array([0.6, 0.3, 0.1])
    loses = np.array([[0.5, 0.2, 0.7], [0.8, 0.5, 0.4], [0.3, 0.6, 0.5]])
    expected = np.zeros(3)
    for pair in map(list, itertools.product(range(3), repeat=2)):
        for lost, chance in (1.0, loses[*pair]), (0.0, 1 - loses[*pair]):
            round = Round(ARMS, pair, played[pair], pair, [lost, 1 - lost])
            expected += played[pair].prod() * chance * learner.learn(learner.start(), round).losses
    assert expected == pytest.approx(loses @ played - 0.5)


def test_ties_leave_the_distribution_alone():
    learner = build(Duel, 3)
    state = learner.learn(learner.start(), Round(ARMS, [0, 1], [0.3, 0.3], [0, 1], [0.0, 1.0]))
    tied = learner.learn(state, Round(ARMS, [0, 0], [0.5, 0.5], [0, 0], [0.5, 0.5]))
    assert shares(learner, tied).tolist() == shares(learner, state).tolist()


def test_a_win_over_an_arm_since_removed_still_counts():
    learner = build(Duel, 3)
    state = learner.learn(learner.start(), Round(ARMS, [2], [0.25], [2], [0.0]))
    assert shares(learner, state).argmax() == 2


def test_beats_an_even_split():
    even_split = 5000 * 0.09
    assert regret(STRUCTURED["duel"], 5000, seed=0) < even_split / 2
