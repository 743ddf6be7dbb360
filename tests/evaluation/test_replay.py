"""A replayed learner earns what it would have earned live."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from regretless_client.evaluation.learners import Learner
from regretless_client.evaluation.replay import Replay
from regretless_client.sim.scratch import ScratchProblems
from tests.evaluation.coverage import InProcessClient, replay_in_process, trial
from tests.evaluation.worlds import HELD_OUT, WORLDS, World, log_of, steady

SMALL = World(steady(0.2, 0.4, 0.7), rows=450)


def test_intervals_of_learners_hold_what_they_earn():
    held = [
        held
        for logger in ("even", "skewed")
        for seed in range(8)
        for figure, held in trial(World(steady(0.3, 0.6), rows=400), logger, seed, live_runs=15)
        if figure in ("fresh", "taught")
    ]
    assert len(held) == 32
    # So few logs can only show a gross failure. The benchmark measures the rate.
    assert stats.binomtest(held.count(True), len(held), 0.95, "less").pvalue > 0.01


def test_a_fresh_learner_gets_the_arms_that_it_chooses_and_not_those_that_were_logged():
    """The log plays the worse arm six times as often."""
    client = InProcessClient()
    log = log_of(World(steady(0.9, 0.1), rows=2100), "skewed")
    fresh, _ = Replay(ScratchProblems(client), "reward", 10_000, range(4)).findings(
        log, Learner.parse("auto")
    )
    assert fresh.rows == 300
    for problem in list(client.problems.values())[:4]:
        rounds = [each for each in problem.work.decisions.values() if each.imported]
        better = [
            each.read()[0].arms == problem.problem.arms.ids[[log.arms.index("arm-0")]].tolist()
            for each in rounds
        ]
        assert len(rounds) == pytest.approx(300, rel=0.15)
        assert np.mean(better) > 0.9


def test_a_learner_is_never_scored_on_a_row_that_it_has_learned():
    """In pure noise, one that had seen the answers would beat the truth."""
    world = World(steady(*[0.0] * 5), np.random.Generator.normal, rows=100)
    means = [
        replay_in_process(log_of(world, seed=seed), "ucb1", "reward")[1].mean for seed in range(40)
    ]
    values = [mean.value for mean in means if mean]
    assert len(values) > 30
    assert abs(np.mean(values)) < 0.1


def test_a_log_that_stopped_exploring_can_teach_a_learner_but_not_replay_one():
    fresh, taught = replay_in_process(log_of(replace(SMALL, rows=1000), "auto"), "auto", "reward")
    assert fresh.refusal.code == "replay_too_short"
    assert taught.mean.value == pytest.approx(0.68, abs=0.05)


def test_a_long_log_is_thinned_and_then_needs_no_taught_learner():
    [fresh] = replay_in_process(log_of(replace(SMALL, rows=20_000)), "auto", "reward", 200)
    assert (fresh.start, fresh.rows) == ("fresh", 200)


@pytest.mark.parametrize(
    "world", [WORLDS["segments"], HELD_OUT["contexts"]], ids=["segments", "contexts"]
)
def test_a_learner_that_tells_users_apart_beats_every_arm(world):
    means = np.array([[0.9, 0.1], [0.1, 0.9], [0.1, 0.9]])
    log = log_of(replace(world, means=lambda time, group: means[group], rows=600))
    for finding in replay_in_process(log, world.learner, "reward"):
        assert finding.mean.interval[0] > means.mean(axis=0).max()
