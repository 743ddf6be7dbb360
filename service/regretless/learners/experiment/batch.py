"""The outcomes that are learned together, between two looks."""

import numpy as np
from msgspec import Struct

from regretless.learners.interface import Floats, Positions


class Batch(Struct, frozen=True):
    """One item or row an outcome."""

    arms: Positions
    losses: Floats
    probabilities: Floats
    """Of every arm, at decision time. The played arm's is positive."""

    def played(self) -> Floats:
        """One row an arm, with 1 for each outcome that is its own."""
        every_arm = np.arange(self.probabilities.shape[1])
        played: Floats = (every_arm[:, None] == self.arms).astype(np.float64)
        return played
