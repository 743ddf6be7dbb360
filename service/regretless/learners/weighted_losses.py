"""The state that the published importance-weighted learners share, and its update."""

from collections.abc import Callable

from msgspec.structs import replace

from regretless.learners.arms import carry_losses
from regretless.learners.estimators import importance_weight, importance_weighted
from regretless.learners.history import head_start
from regretless.learners.interface import Floats, Positions, Round, State
from regretless.learners.tally import Tally

DEVIATION = 0.5
"""The most that a loss in [0, 1] can have."""


class WeightedLosses(State, frozen=True):
    """Each arm's estimated cumulative loss."""

    losses: Floats
    rounds: int = 0
    history: Tally | None = None

    def totals(self) -> tuple[Floats, float]:
        """The cumulative losses L and the time t, history included."""
        losses, rounds = head_start(self.history, DEVIATION)
        return self.losses + losses, self.rounds + rounds + 1

    def after(self, round: Round) -> "WeightedLosses":
        """Add a round, around the baseline in its note if there is one."""
        arms = len(self.losses)
        if round.probabilities is None:
            history = self.history or Tally.empty(arms)
            return replace(self, history=history.after(round.observed[0], round.losses[0]))
        weight = importance_weight(round.probabilities[0], arms, self.rounds)
        losses = self.losses + importance_weighted(round, weight, arms, round.note.by_arm)
        return WeightedLosses(losses, self.rounds + 1, self.history)

    def carried(
        self, origin: Positions, prior: Floats, level: Callable[[Floats, Floats], float]
    ) -> "WeightedLosses":
        """For a changed set of arms, with the new ones' totals at `level`."""
        totals = carry_losses(self.totals()[0], origin, prior, level)
        history = self.history and self.history.carried(origin)
        return WeightedLosses(totals - head_start(history, DEVIATION)[0], self.rounds, history)
