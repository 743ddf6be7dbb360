import numpy as np
import pytest

from regretless_client.sim.baselines import ForgettingThompson, GaussianThompson
from regretless_client.sim.environment import Move
from regretless_client.sim.failure import SimulationError
from regretless_client.sim.production import PRODUCTION
from regretless_client.sim.reactive import Corruption, RockPaperScissors
from regretless_client.sim.recorded import recorded
from regretless_client.sim.suite import BERN8_MEANS, OBLIVIOUS, odd_phases
from regretless_client.tables import Options, read
from tests.support.play import play


@pytest.mark.parametrize("name", [*OBLIVIOUS, *PRODUCTION])
def test_losses_are_seeded_in_range_and_centred_on_their_means(name):
    world = {**OBLIVIOUS, **PRODUCTION}[name]
    sequence = world.draw(20_000, seed=1)
    low, high = world.loss_range
    assert sequence.losses.shape == sequence.means.shape == (20_000, len(world.arms))
    assert low <= sequence.losses.min() <= sequence.losses.max() <= high
    assert np.array_equal(sequence.losses, world.draw(20_000, seed=1).losses)
    noise = sequence.losses - sequence.means
    assert (abs(noise.mean(axis=0)) <= 4.5 * noise.std(axis=0) / np.sqrt(20_000)).all()


def test_phases_last_1_2_3_5_rounds():
    assert odd_phases(12).tolist() == [0, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(("name", "before", "after"), [("degrade", 0, 1), ("improve", 1, 0)])
def test_the_best_arm_changes_a_third_of_the_way_in(name, before, after):
    best = OBLIVIOUS[name].draw(9, seed=1).means.argmin(axis=1)
    assert best.tolist() == [before] * 3 + [after] * 6


def test_corrupt_scores_exactly_its_honest_rounds():
    sequence = OBLIVIOUS["corrupt"].draw(600, seed=1)
    assert np.array_equal(sequence.scored, (sequence.means == BERN8_MEANS).all(axis=1))
    assert sequence.scored.sum() == 100


def corruption_spent(budget, favourite):
    def losses(world):
        episode = world.start(400, 1, "full")
        move = Move([favourite], np.eye(8)[favourite])
        return np.array([list(episode.play(t, move)["losses"].values()) for t in range(400)])

    return abs(losses(Corruption(budget=budget)) - losses(Corruption(budget=0))).max(axis=1).sum()


def test_corruption_spends_its_budget_and_only_while_the_best_arm_is_favoured():
    assert corruption_spent(30, favourite=0) == corruption_spent(30.5, favourite=0) == 30
    assert corruption_spent(30, favourite=1) == 0


def test_the_opponent_punishes_a_habit_but_cannot_see_the_current_hand():
    def losses(last_hand):
        episode = RockPaperScissors().start(200, 1, "full")
        hands = [0] * 199 + [last_hand]
        return [episode.play(t, Move([hand]))["losses"] for t, hand in enumerate(hands)]

    assert np.mean([row["rock"] for row in losses(0)]) > 0.9
    assert losses(0) == losses(1) == losses(2)


def table(tmp_path, text, **options):
    (tmp_path / "table.csv").write_text(text)
    return recorded(read(tmp_path / "table.csv", Options(**options)))


def test_an_empty_cell_is_neither_eligible_nor_reported(tmp_path):
    world = table(tmp_path, "a,b,c\n1,2,3\n4,,6\n")
    episode = world.start(2, 1, "full")
    assert (world.length, world.loss_range, world.bounds_apply) == (2, (1, 6), False)
    assert [episode.eligible(0), episode.eligible(1)] == [None, [0, 2]]
    episode.play(0, Move([0]))
    assert episode.play(1, Move([0], np.array([0.5, 0, 0.5]))) == {"losses": {"a": 4, "c": 6}}
    assert episode.regret().dynamic.tolist() == [0, 1]


def test_rewards_become_losses(tmp_path):
    assert table(tmp_path, "a,b\n1,3\n", metric="reward").draw(1, 1).losses.tolist() == [[-1, -3]]


def test_a_constant_table_still_has_a_range(tmp_path):
    low, high = table(tmp_path, "a,b\n7,7\n").loss_range
    assert low == 7 < high


def test_a_table_with_no_numbers_is_refused(tmp_path):
    with pytest.raises(SimulationError, match="no row with a number"):
        table(tmp_path, "date,a,b\n2024-01-01,,\n")


def test_gaussian_thompson_learns_and_only_its_forgetting_form_follows_a_change():
    def regret(player):
        world = OBLIVIOUS["degrade"]
        episode = world.start(15_000, 1, "bandit")
        play(player(world, episode, 1), episode, 15_000)
        return episode.regret().dynamic

    plain, forgetting = regret(GaussianThompson), regret(ForgettingThompson)
    assert max(plain[4999], forgetting[4999]) < 200  # An even split would have 700.
    assert forgetting[-1] < plain[-1]
