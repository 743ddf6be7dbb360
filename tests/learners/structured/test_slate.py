from collections import Counter
from itertools import chain

import numpy as np
import pytest
from scipy.optimize import brentq

from regretless.learners.common.slot_effects import SlotEffects
from regretless.learners.interface import Round
from regretless.learners.structured.slate import marginals
from regretless_client.sim.structured import STRUCTURED
from tests.learners.tables import (
    build,
    noisy,
    shares,
    trained,
    unanswered,
)
from tests.support.play import regret


def slow_marginals(losses, places, beta, barrier):
    """Minimise ⟨L, x⟩ − 2βΣ√x − γΣ ln x over the capped simplex, by nested root finding."""

    def marginal(price):
        def slope(x):
            return price - beta / np.sqrt(x) - barrier / x

        return 1.0 if slope(1) <= 0 else brentq(slope, 1e-30, 1, xtol=1e-15)

    shift = brentq(lambda s: sum(marginal(loss + s) for loss in losses) - places, -1e5, 1e5)
    return [marginal(loss + shift) for loss in losses]


@pytest.mark.parametrize("seed", range(20))
def test_marginals_solve_the_objective(seed):
    rng = np.random.default_rng(seed)
    places, losses = rng.integers(1, 9), rng.normal(size=9) * 10 ** rng.uniform(-1, 3)
    beta, barrier = rng.uniform(0.1, 5, 2)
    solved = marginals(losses, np.ones(9), int(places), beta, barrier)
    assert solved == pytest.approx(slow_marginals(losses, places, beta, barrier), abs=1e-7)


def test_a_prior_too_large_for_one_place_is_capped():
    assert shares(build("auto/slate", 4, prior=[96, 2, 1, 1])) == pytest.approx(
        [1, 0.5, 0.25, 0.25]
    )


def test_as_many_eligible_arms_as_places_are_all_chosen():
    problem = trained(build("auto/slate", 4), noisy([0.1, 0.2, 0.8, 0.9], 50))
    assert shares(problem, eligible=[0, 3]).tolist() == [1, 1]


def test_a_poor_item_does_not_win_a_place_by_going_unreported():
    """Its rank is left to chance, so a single run can go either way."""
    table, final = noisy([0.0, 0.5, 0.9, 0.9], 900), []
    for seed in range(3):
        problem = trained(build("auto/slate", 4, seed=seed), table[:300])
        for losses in table[300:]:
            [(decision_id, fields)] = unanswered(problem, [losses])
            fields["losses"].pop("3", None)
            problem.answer(decision_id, fields)
        final.append(shares(problem)[3])
    assert np.median(final) < 0.15


def test_beats_an_even_split():
    even_split = 3000 * 0.21
    assert regret(STRUCTURED["slate"], 3000, seed=0) < even_split / 2


def pages(problem, count, loss, seed=0):
    """Play pages whose losses are `loss(rng, arm, slot)`. None leaves an item unreported."""
    rng, shown = np.random.default_rng(seed), []
    for _ in range(count):
        decision_id, move = problem.decide()
        losses = {problem.arms[arm]: loss(rng, arm, slot) for slot, arm in enumerate(move.arms)}
        problem.answer(decision_id, {"losses": losses})
        shown.append(tuple(move.arms))
    return shown


def usual_page(shown):
    return Counter(shown[-100:]).most_common(1)[0][0]


def three_of_four():
    return build("auto/slate", 4, settings={"choose": 3})


def clicks(rates, seen):
    return lambda rng, arm, slot: -float(rng.random() < rates[arm] * seen[slot])


def complaints(rates, seen):
    return lambda rng, arm, slot: float(rng.random() < rates[arm] * seen[slot])


@pytest.mark.parametrize(
    ("loss", "best"),
    [
        (clicks([0.02, 0.2, 0.45, 0.8], [1, 0.5, 0.25]), (3, 2, 1)),
        (clicks([0.02, 0.2, 0.45, 0.8], [0.15, 1, 0.6]), (1, 3, 2)),
        (complaints([0.9, 0.5, 0.25, 0.02], [0.25, 0.5, 1]), (1, 2, 3)),
        # Nothing is rare here, so only the arms' differences show that the costly slot matters.
        (lambda rng, arm, slot: (4 - arm) * [1, 3, 2][slot] + rng.normal(), (1, 3, 2)),
        (lambda rng, arm, slot: -(1 + arm) * [1, 3, 2][slot] + rng.normal(), (1, 3, 2)),
        (lambda rng, arm, slot: -arm + rng.normal(), (3, 2, 1)),
    ],
    ids=["clicks", "best in the middle", "complaints", "costs", "earnings", "equal slots"],
)
def test_the_best_arms_take_the_slots_that_matter_most(loss, best):
    """A single run may still have the two weaker slots swapped."""
    runs = [pages(three_of_four(), 1000, loss, seed)[-100:] for seed in range(3)]
    assert Counter(chain(*runs)).most_common(1)[0][0] == best


def test_a_slots_offset_is_taken_out_of_its_losses():
    problem, offsets = three_of_four(), np.array([0.0, 5, 10])
    pages(problem, 500, lambda rng, arm, slot: offsets[slot] - arm + rng.normal(0, 0.1))
    slots = [(slot, 0.5) for slot in range(3)]
    same_arm = Round(np.arange(4), [0, 1, 2], [1] * 3, [0, 1, 2], offsets - 2, slots=slots)
    assert np.ptp(problem.learner.adjusted_losses(problem.state, same_arm)) < 1.5


def test_slots_are_learned_from_partial_feedback():
    def loss(rng, arm, slot):
        return None if slot and rng.random() < 0.3 else -(1 + arm) * [1, 3, 2][slot] + rng.normal()

    assert usual_page(pages(three_of_four(), 600, loss)) == (1, 3, 2)


def test_an_arm_keeps_its_slot_when_one_above_it_is_removed():
    problem = three_of_four()
    pages(problem, 5, lambda rng, arm, slot: rng.normal())
    decision_id, move = problem.decide()
    first, _, last = (problem.arms[arm] for arm in move.arms)
    before = problem.state.slot_effects.sums[:, 0]
    problem.patch(remove_arms=[first])
    problem.answer(decision_id, {"losses": {last: 1.0}})
    assert (problem.state.slot_effects.sums[:, 0] > before).tolist() == [False, False, True]


def test_slots_earn_nearly_the_best_possible():
    random_page = 3000 * (0.46 - 0.31)
    assert regret(STRUCTURED["slate-slots"], 3000, seed=0) < random_page / 3


def test_slots_whose_losses_never_differ_are_alike():
    for residual in [1e-120, *np.linspace(-1, 1, 101).tolist()]:
        effects = SlotEffects.empty(3).after([(slot, 0.3 + slot, residual, 0) for slot in range(3)])
        assert [each.tolist() for each in effects.slots] == [[0, 0, 0], [1, 1, 1], [0, 1, 2]]
