"""Segments that pool their evidence, on the learners' functions alone."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from regretless.learners import pooling
from regretless.learners.bandit.exp3 import Exp3
from regretless.learners.codec import _unpack_array, encode_state, is_finite
from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.interface import NEW_ARM, Round
from regretless.learners.pooling.departures import (
    CANCELLED,
    LEVEL_SPREADS,
    SPREADS,
    Census,
    Comparison,
    Expectation,
)
from regretless.learners.pooling.effects import Effects
from regretless_client.sim.losses import LossSequence, coin_flips
from regretless_client.sim.segments import SEGMENTS, SegmentedEpisode
from tests.support.segments import OneLearner, Separate, Together, auto, play

BATCH = 20


def episode_of(means, rounds, seed=1, noise=None, traffic=None):
    """`means` has a row for each segment, and `noise` a deviation. With none, losses are 0 or 1."""
    rng, means = np.random.default_rng(seed), np.array(means, dtype=float)
    ranks = rng.choice(len(means), rounds, p=traffic)
    if noise is None:
        sequence = coin_flips(means[ranks], rng)
    else:
        deviations = np.broadcast_to(noise, len(means))[ranks, None]
        sequence = LossSequence(means[ranks], rng.normal(means[ranks], deviations))
    return SegmentedEpisode([str(arm) for arm in range(means.shape[1])], sequence, ranks)


def played(episode, delay=0, kind=Together, batch=BATCH):
    segments = kind(auto(episode.sequence.means.shape[1]))
    return segments, play(segments, episode, range(len(episode.ranks)), 1, delay, batch)


def regret(episode):
    return episode.regret().dynamic[-1]


def teach_history(segments, rows):
    for segment, arm, loss, count in rows:
        segments.learn(segment, Round(segments.everyone, [arm], None, [arm], [loss], count=count))


def change_arms(segments, origin):
    origin, learner = np.array(origin), auto(len(origin))
    segments.learner, segments.parent = learner, learner.adapt(segments.parent, origin)
    segments.pool = segments.pool.carried(origin)
    segments.ties = {name: tie.carried(origin) for name, tie in segments.ties.items()}
    segments.states = {name: learner.adapt(each, origin) for name, each in segments.states.items()}


def test_only_the_default_for_bandits_pools():
    learner = auto(3)
    assert pooling.can_pool(learner)
    assert not pooling.can_pool(Exp3(Exp3.options_type(), learner.setup))


def test_the_evidence_is_that_of_a_multivariate_normal():
    counts, own = np.array([40.0, 7, 1]), np.array([0.3, -0.2, 0.9])
    expected = Expectation(
        1, 1, np.array([0, 0.2, 0.5]), np.full(3, 0.01), *Census.empty().beliefs()
    )
    errors = own - expected.means
    effects = Effects(ArmMeans(counts, own), 1.0, counts.sum())
    found = Comparison.of(expected, effects, 1.0, counts @ errors / 48, 48).evidence()

    def density(level_spread, spread, cancelled):
        covariance = np.diag(1 / counts + 0.01 + spread**2) + level_spread**2
        x = errors + cancelled * (expected.means - 0.2)
        return -(x @ np.linalg.solve(covariance, x) + np.linalg.slogdet(covariance)[1]) / 2

    slow = np.array(
        [
            [density(each, *pair) for pair in zip(SPREADS, CANCELLED[:, 0], strict=True)]
            for each in LEVEL_SPREADS
        ]
    )
    assert found - found[0, 0] == pytest.approx(slow - slow[0, 0])


@pytest.mark.parametrize("delay", [0, 100])
def test_twenty_segments_with_one_winner_give_it_most_of_the_traffic(delay):
    episode = episode_of([[0.7, 0.8, 0.8]] * 20, 5000)
    segments, chosen = played(episode, delay)
    assert np.mean(chosen[2500:] == 0) > 0.9
    assert segments.plan("never seen")[0] > 0.85


@pytest.mark.parametrize("noise", [None, 0.0, 0.01])
def test_one_segment_in_ten_finds_its_own_winner(noise):
    episode = episode_of([[0.8, 0.8, 0.4]] + [[0.4, 0.8, 0.8]] * 9, 3000, noise=noise)
    segments, _ = played(episode)
    assert segments.plan("segment-1")[2] > 0.8
    assert min(segments.plan(f"segment-{rank}")[0] for rank in range(2, 11)) > 0.8
    assert segments.plan("never seen")[0] > 0.6


def test_a_segment_alone_plays_exactly_as_a_plain_learner():
    def run(kind):
        episode = episode_of([[0.2, 0.5, 0.6]], 1500)
        episode.sequence.losses[1000:, 0] = 1.0
        return played(episode, kind=kind)

    together, alone = run(Together), run(OneLearner)
    assert np.array_equal(together[1], alone[1])
    assert together[0].changes() == alone[0].changes() == 1


@pytest.mark.parametrize("size", [1e-200, 1.0, 1e200])
def test_segments_of_any_level_and_scale_learn_from_each_other(size):
    scales = np.geomspace(1, 1000, 12) * size
    means = scales[:, None] * (np.array([0.0, 0.5, 0.5]) + 20)
    segments, chosen = played(episode_of(means, 2000, noise=scales))
    assert np.mean(chosen[1000:] == 0) > 0.9
    assert is_finite(segments.parent, segments.pool, *segments.ties.values())


@pytest.mark.parametrize("at", [0, 1, 30, 700])
@pytest.mark.parametrize("loss", [1e12, -1e12])
def test_one_wild_loss_does_little_harm(at, loss):
    episode = episode_of([[0.5, 0.8, 0.8]] * 5, 1500)
    episode.sequence.losses[at] = loss
    assert np.mean(played(episode)[1][1000:] == 0) > 0.85


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("pieces", [1, 10])
def test_history_is_compared_within_segments(seed, pieces):
    """The first arm is better in each segment, and worse in the total."""
    tallies = {("easy", 0): (1000, 50), ("easy", 1): (9000, 900)}
    tallies |= {("hard", 0): (9000, 6300), ("hard", 1): (1000, 780)}
    rows = [
        (segment, arm, loss, count // pieces)
        for (segment, arm), (shown, failed) in tallies.items()
        for loss, count in [(0.0, shown - failed), (1.0, failed)] * pieces
    ]
    rows = [rows[place] for place in np.random.default_rng(seed).permutation(len(rows))]
    together, naive = Together(auto(2)), OneLearner(auto(2))
    teach_history(together, rows)
    teach_history(naive, rows)
    assert naive.plan("new")[0] < 0.1
    assert min(together.plan(segment)[0] for segment in ("new", "easy", "hard")) > 0.8


def test_history_shows_which_segment_differs():
    segments = Together(auto(3))
    for rank in range(10):
        for arm in range(3):
            failed = 100 if arm == (2 if rank == 0 else 0) else 200
            teach_history(segments, [(rank, arm, 0.0, 500 - failed), (rank, arm, 1.0, failed)])
    assert segments.plan(0)[2] > 0.9
    assert min(segments.plan(rank)[0] for rank in range(1, 10)) > 0.9
    assert segments.plan("new")[0] > 0.7


@pytest.mark.parametrize(("failure", "noise"), [(1.0, None), (50.0, 0.3)])
def test_an_outage_everywhere_is_left_and_ended_by_all_and_reported_once(failure, noise):
    episode = episode_of([[0.1, 0.3, 0.4]] * 100, 6000, noise=noise)
    episode.sequence.losses[3000:4000, 0] = failure
    segments, chosen = played(episode, batch=2)
    assert np.sum(chosen[3000:4000] == 0) < 80
    assert np.mean(chosen[5000:] == 0) > 0.85
    assert segments.changes() == 2  # Its start and its end.


@pytest.mark.parametrize(("failure", "noise"), [(1.0, None), (50.0, 0.3)])
def test_an_outage_in_one_segment_moves_only_that_one(failure, noise):
    episode = episode_of([[0.1, 0.3, 0.4]] * 4, 7000, noise=noise)
    time, is_hit = np.arange(7000), episode.ranks == 0
    during = (time >= 2500) & (time < 4000)
    episode.sequence.losses[during & is_hit, 0] = failure
    segments, chosen = played(episode, batch=2)
    assert np.mean(chosen[during & is_hit] == 0) < 0.15
    assert np.mean(chosen[during & ~is_hit] == 0) > 0.9
    assert np.mean(chosen[(time > 6000) & is_hit] == 0) > 0.8
    assert segments.changes() == 2


def test_small_segments_follow_a_reversal_about_as_soon_as_one_learner():
    def total(kind):
        world = replace(SEGMENTS["segments-reversal"], segments=100)
        episodes = [world.start(8000, seed, "bandit") for seed in (1, 2, 3)]
        for episode in episodes:
            played(episode, kind=kind)
        return sum(map(regret, episodes))

    assert total(Together) < 1.5 * total(OneLearner)


def test_segments_share_the_best_of_the_arms_that_they_may_use():
    episode = episode_of([[0.3, 0.5, 0.8, 0.8]] * 20, 3000)
    is_barred = episode.ranks % 2 == 0
    episode.sequence.losses[is_barred, 0] = episode.sequence.means[is_barred, 0] = np.nan
    episode = SegmentedEpisode("abcd", episode.sequence, episode.ranks)
    segments, _ = played(episode)
    assert segments.plan("new")[0] > 0.8
    assert segments.plan("new", np.array([1, 2, 3]))[0] > 0.8


def test_an_added_arm_is_found_by_all_and_a_removed_one_is_forgotten():
    segments, _ = played(episode_of([[0.8, 0.5, 0.8]] * 20, 1500))
    teach_history(segments, [("segment-1", arm, 0.5, 3) for arm in range(3)])
    change_arms(segments, [1, 2, NEW_ARM, NEW_ARM])
    assert segments.plan("segment-2").argmax() == 0
    chosen = play(segments, episode_of([[0.5, 0.8, 0.8, 0.2]] * 20, 1500), range(1500), 2, 0, BATCH)
    assert np.mean(chosen[750:] == 3) > 0.85


def test_a_parent_that_has_learned_alone_starts_every_segment():
    alone, _ = played(episode_of([[0.5, 0.8, 0.8]], 2000), kind=OneLearner)
    segments = Together(auto(3))
    segments.parent = alone.state(None)
    chosen = play(segments, episode_of([[0.2, 0.5, 0.5]] * 10, 500), range(500), 2)
    assert np.mean(chosen == 0) > 0.85


@pytest.mark.parametrize("rate", [0.3, 0.03])
def test_segments_of_one_outcome_each_teach_the_parent_in_full(rate):
    episode = episode_of([[1 - rate, 1 - 3 * rate, 1 - rate]], 2000)
    episode.ranks = np.arange(2000)
    segments, chosen = played(episode)
    assert np.mean(chosen[1000:] == 1) > 0.8
    assert segments.parent.scale.deviation == pytest.approx(np.sqrt(3 * rate - 9 * rate**2), 0.25)


def test_the_parent_follows_newcomers_that_take_over_and_the_old_segment_keeps_its_winner():
    segments, _ = played(episode_of([[0.3, 0.6, 0.6]], 2000))
    episode = episode_of([[0.6, 0.6, 0.3]] * 4, 2500)
    episode.ranks += 1
    play(segments, episode, range(2500), 2, 0, BATCH)
    assert segments.pool.outlook.plan[2] > 0.9
    assert segments.plan("segment-1")[0] > 0.9


def test_a_segment_whose_every_tried_arm_is_removed_still_plans():
    segments, _ = played(episode_of([[0.8, 0.5, 0.8]] * 3, 200))
    for loss in 0.0, 1.0, 0.0:
        segments.learn("one arm", Round(segments.everyone, [0], [0.3], [0], [loss]))
    change_arms(segments, [1, 2])
    assert segments.plan("one arm")[0] > 0.5


def test_segments_that_learned_alone_keep_their_winners():
    means = [[0.4, 0.8, 0.8]] * 3 + [[0.8, 0.8, 0.4]]
    apart, _ = played(episode_of(means, 1500), kind=Separate)
    segments, episode = Together(auto(3)), episode_of(means, 3000, seed=2)
    segments.states = dict(apart.states)
    assert np.array_equal(segments.plan("segment-4"), apart.plan("segment-4"))
    play(segments, episode, range(3000), 2, 0, BATCH)
    assert regret(episode) < 0.05 * 0.4 * 3000


def test_what_is_stored_round_trips_and_does_not_grow_with_the_segments():
    sizes = []
    for count in 2, 300:
        segments, _ = played(episode_of([[0.5, 0.8, 0.8]] * count, 600))
        for state in segments.pool, *segments.ties.values():
            stored = encode_state(state)
            read = msgspec.msgpack.decode(stored, type=type(state), dec_hook=_unpack_array)
            assert encode_state(read) == stored
        sizes.append(len(encode_state(segments.pool)))
    assert sizes[0] == sizes[1] < 2000
