"""The usual ways to put a bandit under a budget. Both ignore segments and contexts."""

import numpy as np

from regretless.learners.constraints.programme import Programme
from regretless.learners.interface import Round
from regretless_client.sim.budgets import Budgeted
from tests.support.limited import learner_for


def _limits(world: Budgeted) -> dict[str, tuple[float, float]]:
    """Each metric's sign and limit. A lower bound is an upper bound on the negated values."""
    return {
        name: (1.0 if side == "at_most" else -1.0, limit)
        for name, bounds in world.limits.items()
        for side, limit in bounds.items()
    }


class DualAscent:
    """`auto` learns the loss plus priced use, and each price follows its limit's excess."""

    def __init__(self, world: Budgeted, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])
        self._learner, self._limits = learner_for("auto", len(world.arms)), _limits(world)
        self._state, self._prices = self._learner.start(), dict.fromkeys(self._limits, 0.0)
        self._priced_use: dict[int, float] = {}

    def plan(self, eligible, segment, context):
        return self._learner.plan(self._state, eligible, None).probabilities

    def learn(self, decision, series, value):
        if series == "loss":
            value += self._priced_use.pop(decision.round, 0.0)
            arms = [decision.arm]
            round = Round(decision.eligible, arms, [decision.probability], arms, [value])
            self._state = self._learner.learn(self._state, round)
        else:
            (sign, limit), price = self._limits[series], self._prices[series]
            excess, step = sign * (value - limit), 0.1 if limit < 0.1 else 0.0001
            used = self._priced_use.get(decision.round, 0.0)
            self._priced_use[decision.round] = used + price * excess
            self._prices[series] = max(0.0, price + step * excess)


class ThompsonProgramme:
    """The best mixture for one draw from each mean's posterior: Beta if 0 or 1, else Gaussian."""

    def __init__(self, world: Budgeted, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])
        self._world, self._limits = world, _limits(world)
        self._sums = {series: np.zeros((3, len(world.arms))) for series in world.means}

    def plan(self, eligible, segment, context):
        rows = [
            sign * (self._draw(name)[eligible] / limit - 1)
            for name, (sign, limit) in self._limits.items()
        ]
        return Programme(self._draw("loss")[eligible], rows).shares()

    def learn(self, decision, series, value):
        self._sums[series][:, decision.arm] += 1, value, value * value

    def _draw(self, series):
        counts, totals, squares = self._sums[series]
        if series not in self._world.sigmas:
            return self.rng.beta(1 + totals, 1 + counts - totals)
        means = totals / np.maximum(counts, 1)
        return self.rng.normal(means, np.sqrt(squares - totals * means + 1) / (counts + 1))
