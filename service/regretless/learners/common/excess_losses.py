"""How much more each arm loses than the learner does, estimated from one loss a round.

There are two estimates. The importance-weighted one is unbiased whatever the world does, but one
lucky draw can flatter a rare arm. The arm's plain mean is steadier, but an adversary can bend it.
So the plain mean may only add to an arm's loss, and only by an amount of the order of the noise.
"""

import numpy as np

from regretless.learners.common.arm_changes import carry
from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.interface import Floats, Positions, State

CORRECTION = 0.55
MAX_CORRECTION = 3.0
"""The most that the plain mean adds, in units of deviation · √(arms · rounds)."""


class ExcessLosses(State, frozen=True):
    weighted: Floats
    """Importance-weighted residuals, less the learner's own, over the arm's eligible rounds."""
    eligible_rounds: Floats
    residuals: ArmMeans
    rounds: float

    @staticmethod
    def empty(arms: int) -> "ExcessLosses":
        return ExcessLosses(np.zeros(arms), np.zeros(arms), ArmMeans.empty(arms), 0.0)

    def after(
        self, eligible: Positions, arm: int, residual: float, weight: float
    ) -> "ExcessLosses":
        present: Floats | float = 1.0
        if len(eligible) < len(self.weighted):
            present = np.bincount(eligible, minlength=len(self.weighted)).astype(np.float64)
        weighted = self.weighted - residual * present
        weighted[arm] += residual * weight
        residuals = self.residuals.after(arm, residual)
        return ExcessLosses(weighted, self.eligible_rounds + present, residuals, self.rounds + 1)

    def corrected(self, deviation: float) -> Floats:
        """The importance-weighted estimate, raised part of the way to the plain means'."""
        rounds = self.eligible_rounds
        limit = np.sqrt(rounds) * (MAX_CORRECTION * deviation * len(rounds) ** 0.5)
        towards = (rounds * self.residuals.means - self.weighted) * CORRECTION
        added: Floats = np.minimum(np.maximum(towards, 0.0), limit)
        return self.weighted + added

    def regret(self) -> float:
        """The learner's, against the best single arm."""
        return -self.weighted.item(self.weighted.argmin())

    def carried(self, origin: Positions, entry_loss: float) -> "ExcessLosses":
        """For a changed set of arms, with the new ones' losses at `entry_loss`."""
        weighted = carry(self.weighted, origin, entry_loss)
        rounds = carry(self.eligible_rounds, origin)
        return ExcessLosses(weighted, rounds, self.residuals.carried(origin), self.rounds)
