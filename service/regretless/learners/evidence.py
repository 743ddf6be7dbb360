"""What bandit `auto` knows of each arm: how much more it loses than the learner does.

There are two estimates. The importance-weighted one is unbiased whatever the world does, but one
lucky draw can flatter a rare arm. The arm's plain mean is steadier, but an adversary can bend it.
So the plain mean may only add to an arm's loss, and only by an amount of the order of the noise.
"""

import numpy as np
from msgspec import Struct

from regretless.learners.arms import carry
from regretless.learners.interface import Floats, Positions
from regretless.learners.tally import Tally

DOUBT = 2.25
"""The most that the plain mean adds, in units of deviation · √(arms · rounds)."""


class Evidence(Struct, frozen=True):
    weighted: Floats
    """Importance-weighted surprises, less the learner's own, over the arm's eligible rounds."""
    eligible_rounds: Floats
    surprises: Tally
    rounds: float

    @staticmethod
    def empty(arms: int, rounds: float = 0.0) -> "Evidence":
        return Evidence(np.zeros(arms), np.zeros(arms), Tally.empty(arms), rounds)

    def after(self, eligible: Positions, arm: int, surprise: float, weight: float) -> "Evidence":
        present: Floats | float = 1.0
        if len(eligible) < len(self.weighted):
            present = np.bincount(eligible, minlength=len(self.weighted)).astype(np.float64)
        weighted = self.weighted - surprise * present
        weighted[arm] += surprise * weight
        surprises = self.surprises.after(arm, surprise)
        return Evidence(weighted, self.eligible_rounds + present, surprises, self.rounds + 1)

    def losses(self, deviation: float) -> Floats:
        """What to follow: the first estimate, raised most of the way to the second."""
        rounds = self.eligible_rounds
        limit = np.sqrt(rounds) * (DOUBT * deviation * len(rounds) ** 0.5)
        towards = (rounds * self.surprises.means - self.weighted) * 0.75
        added: Floats = np.minimum(np.maximum(towards, 0.0), limit)
        return self.weighted + added

    def regret(self) -> float:
        """The learner's, against the best single arm."""
        return -float(self.weighted.min())

    def gaps(self) -> Floats:
        """Each arm's excess loss in one round, by both estimates."""
        return (self.weighted / np.maximum(self.eligible_rounds, 1) + self.surprises.means) / 2

    def merged(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.weighted + other.weighted,
            self.eligible_rounds + other.eligible_rounds,
            self.surprises.merged(other.surprises),
            self.rounds + other.rounds,
        )

    def carried(self, origin: Positions, level: float = 0.0) -> "Evidence":
        """For a changed set of arms, with the new ones' losses at `level`."""
        weighted, rounds = carry(self.weighted, origin, level), carry(self.eligible_rounds, origin)
        return Evidence(weighted, rounds, self.surprises.carried(origin), self.rounds)
