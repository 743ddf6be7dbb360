"""All that an experiment remembers."""

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry
from regretless.learners.experiment.batch import Batch
from regretless.learners.experiment.boundary import ALPHA, TINY
from regretless.learners.experiment.pairs import Pairs, carry_pairs
from regretless.learners.experiment.spread import CAUTION, Spread
from regretless.learners.interface import Floats, Positions, State

MAX_ARMS = 20
SMALLEST_BATCH, LARGEST_BATCH = 10, 200
BATCH_SHARE = 0.02
LEAST_WEIGHT = 1.0
"""Of a pair, before it has bounds. Four evenly split outcomes have this much."""
LEAST_MARGIN = 0.6
"""As a share of the full margin. So a bound gives way when the arms really change."""


class Evidence(State, frozen=True):
    """Outcomes wait until there is a batch of them, which costs little more to sum than one."""

    outcomes: int
    """How many have been summed."""
    waiting: Floats
    """One row an outcome: its arm, its loss, and every arm's probability."""
    spread: Spread
    pairs: Pairs
    margins: Floats
    """Of each row's arm's advantage over each column's. 0 stands for no bound yet."""
    surpluses: Floats
    """Each arm's count of outcomes, less the count that its probabilities promise."""
    surplus_variances: Floats

    @staticmethod
    def empty(arms: int) -> "Evidence":
        zeros, waiting, margins = np.zeros(arms), np.empty((0, arms + 2)), np.zeros((arms, arms))
        return Evidence(0, waiting, Spread.empty(arms), Pairs.empty(arms), margins, zeros, zeros)

    def carried(self, origin: Positions) -> "Evidence":
        """`origin[i]` is arm i's position until now, or NEW_ARM."""
        summed = self.summed()
        return Evidence(
            summed.outcomes,
            np.empty((0, len(origin) + 2)),
            summed.spread.carried(origin),
            summed.pairs.carried(origin),
            carry_pairs(summed.margins, origin),
            carry(summed.surpluses, origin),
            carry(summed.surplus_variances, origin),
        )

    @property
    def batch_size(self) -> int:
        return min(max(int(BATCH_SHARE * self.outcomes), SMALLEST_BATCH), LARGEST_BATCH)

    @property
    def is_look_due(self) -> bool:
        """Whether the last outcome completed a batch. Only then can the standing have changed."""
        return not len(self.waiting)

    def after(
        self, arm: int, loss: float, eligible: Positions, probabilities: Floats
    ) -> "Evidence":
        """`probabilities` are the eligible arms', as played when the decision was made."""
        row = np.zeros(self.waiting.shape[1])
        row[0], row[1] = arm, loss
        row[2:][eligible] = probabilities
        if not row[2 + arm]:  # It was not drawn at random, so it compares with nothing.
            return self
        evidence = replace(self, waiting=np.concatenate((self.waiting, row[None])))
        return evidence if len(evidence.waiting) < self.batch_size else evidence.summed()

    def summed(self) -> "Evidence":
        """With no outcome left waiting."""
        rows = self.waiting
        if not len(rows):
            return self
        batch = Batch(rows[:, 0].astype(np.intp), rows[:, 1], rows[:, 2:])
        return replace(self, waiting=np.empty((0, rows.shape[1]))).after_batch(batch)

    def after_batch(self, batch: Batch) -> "Evidence":
        spread = self.spread.after(batch)
        # They sum to less than 1 if an arm was removed while the outcome was awaited.
        chances = batch.probabilities.T / batch.probabilities.sum(axis=1)
        return Evidence(
            self.outcomes + len(batch.arms),
            self.waiting,
            spread,
            self.pairs.after(batch, self.spread, spread.prior_variances()),
            self.margins,
            self.surpluses + (batch.played - chances).sum(axis=1),
            self.surplus_variances + (chances * (1 - chances)).sum(axis=1),
        )._keeping(self.least_advantages())

    def advantages(self) -> tuple[Floats, Floats]:
        """How much less each row's arm steadily loses than each column's, and the margin of error.

        The one less the other is a lower bound. A margin is infinite until there is one.
        """
        weights = np.maximum(self.pairs.weights, LEAST_WEIGHT)
        return self.pairs.steady_leads / weights, np.where(self.margins, self.margins, np.inf)

    def least_advantages(self) -> Floats:
        advantages, margins = self.advantages()
        return advantages - margins

    def full_margins(self, alpha: float) -> Floats:
        """The margins of error by the sums as they stand, with no help from earlier looks."""
        caution, weights = self.spread.caution(), self.pairs.weights
        caution = np.maximum(caution[:, None], caution)
        is_bounded = (weights > LEAST_WEIGHT) & (caution < np.inf)
        margins = self.pairs.margins(self.spread.prior_variances(), alpha)
        margins *= caution.clip(max=CAUTION) / np.maximum(weights, LEAST_WEIGHT)
        return np.where(is_bounded, margins + TINY, np.inf)

    def _keeping(self, earlier_bounds: Floats) -> "Evidence":
        """The bounds hold at all looks at once, so an earlier one that was tighter still holds.

        A rival that has been beaten then stays beaten, unless the evidence clearly turns.
        """
        advantages, margins = self.advantages()[0], self.full_margins(ALPHA)
        kept = np.clip(advantages - earlier_bounds, LEAST_MARGIN * margins, margins)
        return replace(self, margins=np.where(kept < np.inf, kept, 0.0))

    def scores(self, tolerance: float) -> Floats:
        """By how many standard errors each row's arm is within `tolerance` of each column's."""
        pairs = self.pairs
        errors = np.sqrt(pairs.variances + self.spread.prior_variances())
        scores: Floats = (pairs.steady_leads + tolerance * pairs.weights) / (errors + 1e-150)
        np.fill_diagonal(scores, np.inf)
        return scores
