"""The state that the published importance-weighted learners share, and its update."""

from collections.abc import Callable

from msgspec.structs import replace

from regretless.learners.arms import carry_losses
from regretless.learners.estimators import importance_weight, importance_weighted
from regretless.learners.history import History, carry_history, record, warmed
from regretless.learners.interface import Floats, Positions, Round, State


class WeightedLosses(State, frozen=True):
    """Each arm's estimated cumulative loss."""

    losses: Floats
    rounds: int = 0
    history: History | None = None

    def totals(self) -> tuple[Floats, float]:
        """The cumulative losses L and the time t, history included."""
        return warmed(self.losses, self.rounds + 1, self.history)

    def after(self, round: Round) -> "WeightedLosses":
        """Add a round, around the baseline in its note if there is one."""
        arms = len(self.losses)
        if round.probabilities is None:
            history = record(self.history, round.observed[0], round.losses[0], arms)
            return replace(self, history=history)
        weight = importance_weight(round.probabilities[0], arms, self.rounds)
        losses = self.losses + importance_weighted(round, weight, arms, round.note.by_arm)
        return WeightedLosses(losses, self.rounds + 1, self.history)

    def carried(
        self, origin: Positions, prior: Floats, level: Callable[[Floats, Floats], float]
    ) -> "WeightedLosses":
        """For a changed set of arms, with the new ones' totals at `level`."""
        totals = carry_losses(self.totals()[0], origin, prior, level)
        history = carry_history(self.history, origin)
        head_start, _ = warmed(0 * totals, 0, history)
        return WeightedLosses(totals - head_start, self.rounds, history)
