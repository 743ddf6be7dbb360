"""What `auto` promises beyond the other learners."""

import numpy as np
import pytest

from regretless.learners.interface import NEW_ARM
from regretless_client.sim.suite import OBLIVIOUS, SUITE
from tests.learners.tables import (
    adapted,
    build,
    changes,
    coins,
    play,
    trained,
)

AUTO = ["auto/bandit", "auto/full"]
slow = pytest.mark.slow


def taking_turns(phases, length, arms=3, gap=0.5):
    return 0.7 - gap * np.eye(arms)[np.arange(phases * length) // length % arms]


@pytest.mark.parametrize("key", AUTO)
@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0.0), (1e14, 0.0), (250.0, -1e4)])
def test_units_do_not_matter(key, unit, offset):
    plain, scaled = build(key, 3), build(key, 3)
    table = np.random.default_rng(0).normal(taking_turns(3, 400), 0.2)
    expected = play(plain, table).played
    assert play(scaled, table * unit + offset).played == pytest.approx(expected, abs=1e-6)
    assert changes(scaled) == changes(plain) > 0


@pytest.mark.parametrize("key", AUTO)
@pytest.mark.parametrize("when", [0, 1, 2, 9, 200])
@pytest.mark.parametrize("wild", [[1e9, 2e9, 3e9], [3e9, 2e9, 1e9], [-3e14, -6e14, -1e15]])
def test_one_wild_round_does_no_lasting_harm(key, when, wild):
    means = [0.2, 0.6, 0.7]
    table = coins(means, 500)
    table[when] = wild
    assert play(build(key, 3), table).regret(means) < 40


def test_rare_huge_losses_count_in_the_end():
    table = np.random.default_rng(0).normal([100, 130], 5, (4000, 2))
    table[::50, 0] = table[1::50, 0] = 5000
    for key in AUTO:
        assert play(build(key, 2), table).played[2000:, 1].mean() > 0.75


@pytest.mark.parametrize("key", AUTO)
def test_a_stable_world_is_not_taken_for_a_changing_one(key):
    assert changes(trained(build(key, 4), coins([0.3, 0.5, 0.5, 0.6], 4000))) == 0


@pytest.mark.parametrize("key", AUTO)
def test_recovery_can_be_turned_off(key):
    means = taking_turns(4, 1000)
    on, off = (build(key, 3, recover=recover) for recover in (True, False))
    with_it, without = (play(problem, coins(means)) for problem in (on, off))
    assert changes(on) > 0 == changes(off)
    assert 2 * with_it.dynamic_regrets(means).sum() < without.dynamic_regrets(means).sum()


@pytest.mark.parametrize("key", AUTO)
def test_late_changes_are_found_as_quickly_as_early_ones(key):
    means = taking_turns(11, 400)
    runs = [play(build(key, 3, seed=seed), coins(means, seed=seed)) for seed in range(2)]
    by_phase = sum(run.dynamic_regrets(means).reshape(11, -1).sum(axis=1) for run in runs)
    assert by_phase[6:].mean() < 2 * by_phase[1:6].mean()


def test_a_neglected_arm_that_improves_is_found():
    problem = build("auto/bandit", 2)
    run = play(problem, coins(np.repeat([[0.5, 0.7], [0.5, 0.05]], [1000, 2000], axis=0)))
    assert run.played[-1000:, 1].mean() > 0.9


HOSTILE = [(key, world) for key in AUTO for world in ("flicker", "swap", "ftl-worst")]


@pytest.mark.parametrize(
    ("key", "world", "rounds"),
    [
        # On late swaps the bandit's rate needs tens of thousands of rounds to catch up.
        *[(*case, 2000) for case in HOSTILE if case != ("auto/bandit", "swap")],
        *[pytest.param(*case, 100_000, marks=slow) for case in HOSTILE],
    ],
)
def test_regret_does_not_grow_linearly(key, world, rounds):
    """Four times the rounds cost twice as much at a √T rate, and four times at a linear one."""
    sequence = OBLIVIOUS[world].draw(4 * rounds, 0)
    problem = build(key, sequence.losses.shape[1])
    played = play(problem, sequence.losses, delay=OBLIVIOUS[world].delay).played
    suffered = (played * sequence.means).sum(axis=1)
    regret = sequence.regret(suffered, suffered).pseudo
    assert regret[-1] < 3 * max(regret[:rounds].max(), np.sqrt(rounds))


@pytest.mark.parametrize("rounds", [6000, pytest.param(200_000, marks=slow)])
@pytest.mark.parametrize("delay", [100, 150])
def test_forgetting_stops_when_it_keeps_losing(rounds, delay):
    """Feedback comes so late that every fresh start learns the wrong arm."""
    table, problem = OBLIVIOUS["swap"].draw(rounds, 0).losses, build("auto/bandit", 2)
    assert changes(trained(problem, table, delay=delay)) < 15


@slow
@pytest.mark.parametrize("key", AUTO)
def test_an_arm_added_late_is_judged_quickly_and_cheaply(key):
    means, origin, costs = [0.4, 0.5, 0.5, 0.5, 0.5], [0, 1, 2, 3, 4, NEW_ARM], []
    for seed in range(4):
        before = trained(build(key, 5, seed=seed), coins(means, 50_000, seed))
        better, worse = (
            play(adapted(before, build(key, 6), origin), coins([*means, mean], 10_000, seed + 9))
            for mean in (0.3, 0.6)
        )
        assert better.played[:, 5].mean() > 0.5
        costs.append(worse.regret([*means, 0.6]))
    assert max(costs) < 150


@slow
def test_bandit_regret_on_the_suite():
    def regret(world, seed):
        sequence = world.draw(50_000, seed)
        played = play(build("auto/bandit", len(world.arms), seed=seed), sequence.losses).played
        suffered = (played * sequence.means).sum(axis=1)
        return sequence.regret(suffered, suffered).dynamic[-1]

    means = [np.mean([regret(world, seed) for seed in range(3)]) for world in SUITE.values()]
    assert np.exp(np.log(means).mean()) < 165
