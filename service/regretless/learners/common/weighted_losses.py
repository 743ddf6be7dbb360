"""The state that the published importance-weighted learners share, and its update."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry_losses
from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.common.estimators import importance_weight, importance_weighted
from regretless.learners.common.warm_start import warm_start
from regretless.learners.interface import Floats, Positions, Round, State

DEVIATION = 0.5
"""The largest standard deviation that a loss in [0, 1] can have."""


class WeightedLosses(State, frozen=True):
    """Each arm's estimated cumulative loss."""

    losses: Floats
    rounds: int
    history: ArmMeans | None
    """The losses that came with no probability, if any did."""

    @staticmethod
    def empty(arms: int) -> "WeightedLosses":
        return WeightedLosses(np.zeros(arms), 0, None)

    def totals(self) -> tuple[Floats, float]:
        """The cumulative losses L and the time t, history included."""
        losses, rounds = warm_start(self.history, DEVIATION)
        return self.losses + losses, self.rounds + rounds + 1

    def after(self, round: Round) -> "WeightedLosses":
        """Add a round, around the baseline in its note if there is one."""
        arms = len(self.losses)
        if round.probabilities is None:
            history = self.history or ArmMeans.empty(arms)
            history = history.after(round.observed[0], round.losses[0], round.count)
            return replace(self, history=history)
        weight = importance_weight(round.probabilities[0], arms, self.rounds)
        losses = self.losses + importance_weighted(round, weight, arms, round.note.by_arm)
        return WeightedLosses(losses, self.rounds + 1, self.history)

    def carried(
        self, origin: Positions, prior: Floats, entry_loss: Callable[[Floats, Floats], float]
    ) -> "WeightedLosses":
        """For a changed set of arms, with the new ones' totals at `entry_loss`."""
        totals = carry_losses(self.totals()[0], origin, prior, entry_loss)
        history = self.history and self.history.carried(origin)
        return WeightedLosses(totals - warm_start(history, DEVIATION)[0], self.rounds, history)
