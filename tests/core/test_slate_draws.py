"""A slate's draw keeps any marginals, and states each arm's chance in its slot."""

import numpy as np
import pytest

from regretless.core.action_spaces.randomness import Randomness
from regretless.core.action_spaces.slate import Slate
from regretless.learners.interface import Layout, Plan
from tests.support.in_process import LocalProblem

DRAWS = 6000


def drawing(shown, ranking, slots, shuffled):
    space = Slate(LocalProblem("abcdef", choose=len(slots)).problem.settings)
    plan = Plan(np.array(shown), layout=Layout(np.array(ranking), np.array(slots), shuffled))
    return space.drawing(plan, np.arange(len(shown)), Randomness(b"secret"))


@pytest.mark.parametrize(
    ("shown", "ranking", "slots", "shuffled"),
    [
        ([0.95, 0.8, 0.6, 0.4, 0.2, 0.05], [0, 1, 2, 3, 4, 5], [0, 1, 2], 0.1),
        ([0.3, 1.0, 0.0, 0.7, 0.1, 0.9], [4, 2, 0, 5, 3, 1], [1, 2, 0], 0.2),
        ([1.0, 1.0], [1, 0], [0, 1], 0.05),
        ([0.5, 0.5, 0.5, 0.5], [0, 1, 2, 3], [1, 0], 1.0),
    ],
)
def test_the_stated_chances_are_the_frequencies(shown, ranking, slots, shuffled):
    draw = drawing(shown, ranking, slots, shuffled)
    counts, stated = np.zeros((2, len(shown), len(slots)))
    for subject in range(DRAWS):
        drawn = draw("", str(subject))
        assert len(set(drawn.places)) == len(slots)
        counts[drawn.places, range(len(slots))] += 1
        stated[drawn.places, range(len(slots))] = drawn.slot_probabilities
    assert stated.sum(axis=1) == pytest.approx(shown)
    assert stated.sum(axis=0) == pytest.approx(1)
    assert (abs(counts - DRAWS * stated) <= 4 * np.sqrt(DRAWS * stated)).all()


def test_an_unlikely_arm_is_as_likely_in_every_slot():
    draw = drawing([1, 0.995, 0.005], [0, 1, 2], [0, 1], 0.01)
    drawn = [draw("", str(subject)) for subject in range(DRAWS)]
    chances = [each.slot_probabilities[each.places.index(2)] for each in drawn if 2 in each.places]
    assert min(chances) == pytest.approx(0.0025)
    assert sum(each.places == [0, 1] for each in drawn) > 0.98 * DRAWS


def test_share_limits_change_how_often_an_arm_shows_and_not_its_rank():
    arms = {"best": {"max_share": 0.4}, "good": {}, "poor": {"min_share": 0.9}}
    world, losses, pages = LocalProblem(arms, choose=2), {"best": -3, "good": -2, "poor": -1}, []
    for _ in range(800):
        decision = world.select()
        pages.append([choice["arm"] for choice in decision["choices"]])
        world.feedback(
            decision, losses={arm: losses[arm] / slot for slot, arm in enumerate(pages[-1], 1)}
        )
    with_best = [page for page in pages[400:] if "best" in page]
    assert 130 < len(with_best) < 190
    assert sum(page[0] == "best" for page in with_best) > 0.75 * len(with_best)
