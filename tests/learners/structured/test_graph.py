import numpy as np
import pytest

from regretless.learners.interface import Round
from regretless.learners.structured.graph import Graph
from tests.learners.structured.driver import build, noisy, run, shares

ARMS = np.arange(4)
SMALLER_ONES = [np.arange(arm + 1) for arm in ARMS]
PLAYED = np.array([0.4, 0.3, 0.2, 0.1])


def test_the_note_follows_one_way_edges():
    learner = build(Graph, 4, reveals=SMALLER_ONES)
    note = learner.note(learner.start(), ARMS, PLAYED, [2], None)
    assert note.by_arm == pytest.approx([1.0, 0.6, 0.3, 0.0])


def test_an_ineligible_arm_reveals_nothing():
    learner = build(Graph, 4, reveals=SMALLER_ONES)
    note = learner.note(learner.start(), np.array([0, 2]), np.array([0.75, 0.25]), [2], None)
    assert note.by_arm == pytest.approx([1.0, 0.25])


def test_the_estimate_is_unbiased():
    learner, losses = build(Graph, 4, reveals=SMALLER_ONES), np.array([0.3, 0.6, 0.5, 0.4])
    state, _ = run(learner, noisy([0.5] * 4, 50, deviation=0.3))
    expected = np.zeros(4)
    for arm, shown in enumerate(SMALLER_ONES):
        note = learner.note(state, ARMS, PLAYED, [arm], None)
        round = Round(ARMS, [arm], [PLAYED[arm]], shown.tolist(), losses[shown].tolist(), note)
        expected += PLAYED[arm] * (learner.learn(state, round).losses - state.losses)
    assert expected - expected[0] == pytest.approx(losses - losses[0])


def test_a_loss_that_the_decision_did_not_reveal_is_ignored():
    learner = build(Graph, 4, reveals=SMALLER_ONES)
    state, _ = run(learner, noisy([0.5] * 4, 50))
    note = learner.note(state, ARMS, PLAYED, [0], None)
    alone = learner.learn(state, Round(ARMS, [0], [0.4], [0], [0.4], note))
    with_extra = learner.learn(state, Round(ARMS, [0], [0.4], [0, 3], [0.4, 0.0], note))
    assert with_extra.losses.tolist() == alone.losses.tolist()


def test_neighbours_still_teach_when_the_chosen_arm_is_gone():
    learner = build(Graph, 4, reveals=SMALLER_ONES)
    state, _ = run(learner, noisy([0.5] * 4, 50))
    note = learner.note(state, ARMS, PLAYED, [3], None)
    after = learner.learn(state, Round(ARMS, [], [], [0, 1], [0.9, 0.1], note))
    assert shares(learner, after)[1] > shares(learner, state)[1]
