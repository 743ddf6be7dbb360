"""A limit on restarts, because an adversary can time its changes so that every restart loses.

While the regret against the best single arm is above the order of √(NT), a restart waits until the
learner is half as old again as at the last. An arm that flapped thus still comes back, later.
Probes wait too, since they could lead to nothing, and would chase the changes as restarts do.
"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry
from regretless.learners.common.estimators import importance_weight
from regretless.learners.interface import Floats, Positions, State

BUDGET = 0.25
"""In units of the largest residual · √(arms · outcomes)."""
SPACING = 1.5


class Budget(State, frozen=True):
    regrets: Floats
    """Against each arm, estimated by importance weights."""
    errors: Floats
    """Their standard errors."""
    largest: float
    spent: float
    """The regret at the last restart."""
    restarted: int
    waits_until: int
    """Both are counts of outcomes."""

    @staticmethod
    def empty(arms: int) -> "Budget":
        return Budget(np.zeros(arms), np.zeros(arms), 0.0, 0.0, 0, 0)

    def after(self, arm: int, residual: float, probability: float, outcomes: int) -> "Budget":
        regrets, errors = self.regrets.copy(), self.errors.copy()
        step = residual * (1 - importance_weight(probability, len(regrets), outcomes))
        regrets[arm] = regrets.item(arm) + step
        errors[arm] = math.hypot(errors.item(arm), step)
        largest = max(self.largest, abs(residual))
        return Budget(regrets, errors, largest, self.spent, self.restarted, self.waits_until)

    def after_restart(self, outcomes: int) -> "Budget | None":
        """None if it cannot be afforded."""
        regret = float((self.regrets - self.errors).max())
        allowed = BUDGET * self.largest * math.sqrt(len(self.regrets) * outcomes)
        is_spaced = outcomes > SPACING * self.restarted
        # Regret since the last restart is no fault of restarting, and may be the reason for one.
        if min(regret, self.spent) > allowed and not is_spaced:
            return None
        return replace(self, spent=regret, restarted=outcomes, waits_until=0)

    def after_refusal(self) -> "Budget":
        return replace(self, waits_until=int(SPACING * self.restarted))

    def carried(self, origin: Positions) -> "Budget":
        return replace(self, regrets=carry(self.regrets, origin), errors=carry(self.errors, origin))
