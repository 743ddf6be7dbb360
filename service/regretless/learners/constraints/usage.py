"""What each arm uses of one limited metric, and how far the traffic has run over its limit.

The arms' means say what a distribution should use. The debt corrects whatever they miss: noise,
a change not yet found, or requests whose eligible arms could not meet the limit.

    debt += value − limit
    target = limit − debt / 1,000

Neely (2010), "Stochastic network optimization", where such a debt is a virtual queue.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from regretless.learners.constraints.tracked_means import TrackedMeans
from regretless.learners.interface import Floats, Positions, State

REPAYMENT = 1000.0
"""The number of values over which a debt is repaid."""
LEEWAY = 0.03
"""In deviations: how far the target may always move from the limit."""
CREDIT_PER_DEMAND = 2.0
FIRST_VALUE_LIMIT = 200.0
"""Until values have differed, the most that one may be from a limit, in multiples of the limit."""


class Bounds(Struct, frozen=True):
    at_least: float | None = None
    at_most: float | None = None


class Account(State, frozen=True):
    """For one bound. A lower bound is an upper bound on the negated values."""

    sign: float
    limit: float
    """Times the sign, as are the other fields."""
    debt: float
    """Negative for credit."""
    demand: float
    """The recent mean by which the arms played were over the limit. It is 0 if that is slack."""

    def after(self, tracked: TrackedMeans, arm: int, value: float) -> "Account":
        """The debt stops where the target reaches the cheapest arm, since more would do nothing.
        Credit needs demand, or a limit that had been slack would begin with a spree.
        """
        over = max(0.0, self.sign * tracked.means.item(arm) - self.limit)
        demand = self.demand + (over - self.demand) / REPAYMENT
        debt, most = self.debt + self.sign * value - self.limit, LEEWAY * tracked.scale.deviation
        if debt < 0:
            debt = max(debt, -REPAYMENT * (most + CREDIT_PER_DEMAND * demand))
        elif debt > REPAYMENT * most:
            cheapest = float((self.sign * tracked.means[tracked.counts > 0]).min())
            debt = min(debt, REPAYMENT * (most + max(0.0, self.limit - cheapest)))
        return Account(self.sign, self.limit, debt, demand)


class Usage(State, frozen=True):
    tracked: TrackedMeans
    accounts: tuple[Account, ...]

    @staticmethod
    def empty(arms: int) -> "Usage":
        return Usage(TrackedMeans.empty(arms), ())

    def carried(self, origin: Positions) -> "Usage":
        return replace(self, tracked=self.tracked.carried(origin))

    def after(
        self, arm: int, value: float, probability: float | None, bounds: Bounds, times: int = 1
    ) -> "Usage":
        """With no probability the value is imported history, which adds no debt."""
        accounts, before = self.accounts_for(bounds), self.tracked
        if not before.scale.max_residual:
            value = _near_limits(value, accounts)
        tracked = before.after(arm, value, times)
        if tracked.scale.count < before.scale.count:  # It started again, after an early outlier.
            return Usage(tracked, ())
        if probability is not None:
            value = before.scale.clipped(value)
            accounts = [account.after(tracked, arm, value) for account in accounts]
        return Usage(tracked, tuple(accounts))

    def accounts_for(self, bounds: Bounds) -> list[Account]:
        """A bound that has been changed starts with no debt."""
        known = {(each.sign, each.limit): each for each in self.accounts}
        return [
            known.get((sign, sign * bound)) or Account(sign, sign * bound, 0.0, 0.0)
            for sign, bound in ((-1.0, bounds.at_least), (1.0, bounds.at_most))
            if bound is not None
        ]


class Constraint(NamedTuple):
    """One bound of a metric that has had a value. Its unit is the deviation of those values."""

    tracked: TrackedMeans
    account: Account
    unit: float

    def excess(self, target: float) -> Floats:
        """Each arm's mean less the target; 0 for an arm with no value."""
        means = self.account.sign * self.tracked.means
        return np.where(self.tracked.counts, (means - target) / self.unit, 0.0)

    @property
    def target(self) -> float:
        return self.account.limit - self.account.debt / REPAYMENT


def constraints_of(usage: Usage, bounds: Bounds) -> list[Constraint]:
    scale = usage.tracked.scale
    if not scale.count:
        return []
    return [
        Constraint(
            usage.tracked,
            account,
            scale.deviation or abs(account.sign * scale.level - account.limit) or 1.0,
        )
        for account in usage.accounts_for(bounds)
    ]


def _near_limits(value: float, accounts: list[Account]) -> float:
    """While the values give no scale by which to know an outlier, the limits give one."""
    reach = FIRST_VALUE_LIMIT * max((abs(each.limit) for each in accounts), default=0.0) or math.inf
    return max(-reach, min(reach, value))
