"""Regret and use in the simulator's worlds with limits."""

import numpy as np
import pytest

from regretless_client.sim.budgets import BUDGETS, MEAN_USE, WINDOW
from tests.support.limited import LimitedPlayer, play_limited


def played(name, seed, rounds):
    episode = BUDGETS[name].start(rounds, seed, "bandit")
    play_limited(LimitedPlayer(BUDGETS[name], seed), episode, range(rounds))
    return episode


def test_regret_is_against_the_best_mixture_that_meets_the_limit():
    flash = 0.8 / 1.8
    best = flash * 0.3593 + (1 - flash) * 0.5573
    assert BUDGETS["budget"].least_losses == pytest.approx([best], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "most"), [("budget", 100), ("price-cut", 450)])
def test_the_budget_is_kept_at_little_regret(name, most):
    episodes = [played(name, seed, 50_000) for seed in range(6)]
    assert np.mean([each.regret().pseudo[-1] for each in episodes]) < most
    assert max(each.figures({})[MEAN_USE] for each in episodes) < 1.02
    assert np.percentile([each.use("cost", WINDOW) for each in episodes], 95) < 1.1
