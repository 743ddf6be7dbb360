"""What each arm uses of one metric, and the accounts of that metric's bounds.

A limit is on all the traffic. So a decision whose value never comes is charged its arm's mean, or
an arm that reports less often than the others would seem to be played less than it is.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from regretless.learners.common.arm_changes import carry
from regretless.learners.constraints.account import Account
from regretless.learners.constraints.tracked_means import TrackedMeans
from regretless.learners.interface import Floats, Positions, State

PLAUSIBLE = 100.0
"""In multiples of the limit: a value up to this size is charged in full, however surprising."""
LEAST_UNIT = 1e-3
"""Of the distance from the limit. Values that differ only by rounding would upset the solver."""
MOST_MISSED = 100.0
"""The most decisions with no value that one value stands for."""
MOST_LEAD = 5000.0
"""The most by which an arm's values are taken to be ahead of its losses."""
PATIENCE = 200
"""The losses after which an arm with no value is taken not to report the metric."""


class Bounds(Struct, frozen=True):
    at_least: float | None = None
    at_most: float | None = None


class Offer(NamedTuple):
    """The circumstances of a decision."""

    eligible: Positions
    served: Positions
    """The arms that are not paused."""
    objective: TrackedMeans


class Constraint(NamedTuple):
    """One bound of a metric that has had a value."""

    tracked: TrackedMeans
    account: Account

    @property
    def unit(self) -> float:
        """The deviation of the values, or failing that, their distance from the limit."""
        scale, account = self.tracked.scale, self.account
        distance = abs(account.sign * scale.level - account.limit)
        return max(scale.deviation, LEAST_UNIT * distance) if scale.deviation else distance or 1.0

    def excess(self, target: float) -> Floats:
        """Each arm's mean less the target, in units. An arm with no value is on target."""
        sign, tracked = self.account.sign, self.tracked
        excess = (tracked.means - sign * target) / (sign * self.unit)
        return excess if tracked.knows_every_arm else excess * (tracked.counts > 0)

    def charged(self, arm: int, value: float, missed: float, offer: Offer) -> Account:
        account, unit = self.account, self.unit
        means = self.excess(account.limit)
        served = means if len(offer.served) == len(means) else means[offer.served]
        least, least_eligible = _least(served) * unit, None
        if len(offer.eligible) < len(served):
            least_eligible = _least(means[offer.eligible]) * unit
        played = means.item(arm) * unit
        excess = account.sign * value - account.limit + missed * played
        return account.charged(excess, played, least, least_eligible, unit)


class Usage(State, frozen=True):
    tracked: TrackedMeans
    accounts: tuple[Account, ...]
    charged: Floats
    """How many of each arm's decisions have been, to compare with its count of losses."""

    @staticmethod
    def empty(arms: int) -> "Usage":
        return Usage(TrackedMeans.empty(arms), (), np.zeros(arms))

    def carried(self, origin: Positions) -> "Usage":
        return Usage(self.tracked.carried(origin), self.accounts, carry(self.charged, origin))

    def after(self, arm: int, value: float, bounds: Bounds, offer: Offer | None) -> "Usage":
        """With no offer the value is imported history, which adds no debt."""
        accounts, before = self.accounts_for(bounds), self.tracked
        size = max(abs(bounds.at_least or 0.0), abs(bounds.at_most or 0.0))
        # Until values have differed, only the limits give a scale by which to know an outlier.
        clipped = 0.0 if size and not before.scale.max_residual else before.scale.clipped(value)
        reach = max(PLAUSIBLE * size, abs(clipped))
        plausible = max(-reach, min(reach, value))
        tracked = before.after(arm, value if before.scale.max_residual else plausible, usual=size)
        if before.first_extremes is None and tracked.scale.count < before.scale.count:
            accounts = []  # The debt came from wild values, which have now been forgotten.
        if offer is None or not accounts:
            return Usage(tracked, tuple(accounts), self.charged)

        losses, charged = offer.objective.heard.item(arm), self.charged.copy()
        counted = charged.item(arm) + 1
        missed = min(max(0.0, losses - counted), MOST_MISSED) if counted > 1 else 0.0
        charged[arm] = min(max(counted, losses), losses + MOST_LEAD)
        constraints = [Constraint(tracked, each) for each in accounts]
        accounts = [each.charged(arm, plausible, missed, offer) for each in constraints]
        return Usage(tracked, tuple(accounts), charged)

    def accounts_for(self, bounds: Bounds) -> list[Account]:
        """A bound that has been changed starts with no debt."""
        known = {(each.sign, each.limit): each for each in self.accounts}
        return [
            known.get((sign, sign * bound)) or Account.opened(sign, sign * bound)
            for sign, bound in ((-1.0, bounds.at_least), (1.0, bounds.at_most))
            if bound is not None
        ]


Limit: TypeAlias = tuple[Usage, Bounds]


def constraints_of(limits: Sequence[Limit]) -> list[Constraint]:
    return [
        Constraint(usage.tracked, account)
        for usage, bounds in limits
        if usage.tracked.scale.count
        for account in usage.accounts_for(bounds)
    ]


def silent_arms(metric: TrackedMeans, objective: TrackedMeans) -> Positions:
    """Those that have had many losses, and no value of the metric."""
    return np.flatnonzero((metric.counts == 0) & (objective.heard >= PATIENCE))


def _least(values: Floats) -> float:
    return values.item(values.argmin()) if len(values) else 0.0
