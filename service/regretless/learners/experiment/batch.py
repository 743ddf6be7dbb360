"""The outcomes that are summed together, between two looks."""

import numpy as np

from regretless.learners.interface import Floats, Positions


class Batch:
    def __init__(self, arms: Positions, losses: Floats, probabilities: Floats) -> None:
        """`probabilities` has a row an outcome, in which the played arm's is positive."""
        self.arms, self.losses, self.probabilities = arms, losses, probabilities
        every_arm = np.arange(probabilities.shape[1])
        self.played: Floats = (every_arm[:, None] == arms).astype(np.float64)
        """One row an arm, with 1 for each outcome that is its own."""
