"""What a learner of parameters is. It chooses a point, where other learners choose an arm.

A point has one coordinate for each of `Setup.axes`. `core` maps the user's ranges onto these, and
rounds integers, so that a learner knows nothing of units or logarithms.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from regretless.learners.interface import Context, Floats, Learner, O, Plan, Positions, Round, S

NEW_AXIS = -1


class Trial(Struct, frozen=True):
    """A point that was tried, and what came of it."""

    point: Floats
    """It need not be one that was proposed. A number is outside [0, 1], by at most `REACH`, if its
    range has since moved or the trial was imported. Nothing in it is NaN."""
    loss: float = 0.0
    """Of any scale. Under gradient feedback it is 0."""
    gradient: Floats | None = None
    """Under gradient feedback: the loss's slope along each axis."""
    time: int = 0
    """Of the decision. A learner only keeps it, to say when a change began."""
    is_imported: bool = False
    """Then its place in the order may say nothing of when it was tried."""


REACH = 10.0


class Move(Struct, frozen=True):
    """How the axes of an earlier state relate to today's."""

    origin: Positions
    """For each axis: its place among the earlier ones, or NEW_AXIS. At least one is not new."""
    stretch: Floats
    """For each axis: the length today of the earlier [0, 1]. It is 1 for a choice or a new axis."""
    points: Callable[[Floats], Floats]
    """Turns rows of earlier coordinates into today's, which may be outside [0, 1] as in a `Trial`.

    A new axis gets its start, or else its middle or first choice. A removed choice becomes NaN.
    """


class Estimates(NamedTuple):
    """The mean loss at each of some points, and a band that probably holds it."""

    mean: Floats
    low: Floats
    high: Floats


class PointLearner(Learner[S, O]):
    """To the rest of the service its problem has one arm, which stands for every point."""

    scale_free = True

    @abstractmethod
    def propose(self, state: S) -> tuple[Floats, Floats]:
        """Candidate points within the ranges, one a row, and the probability of each."""

    @abstractmethod
    def update(self, state: S, trial: Trial) -> S:
        """The state after one more trial, which may come late and in any order."""

    @abstractmethod
    def recommend(self, state: S) -> Floats:
        """The point to use if learning stopped now."""

    @abstractmethod
    def move(self, state: S, move: Move) -> S:
        """Carry a state over to this learner's axes."""

    def estimate(self, state: S, points: Floats) -> Estimates | None:
        """For reports, in the units of the losses. None if the learner cannot tell."""
        return None

    def slopes(self, state: S) -> Floats | None:
        """For reports: the mean of the recent gradients, if the learner has had any."""
        return None

    def adapt(self, state: S, origin: Positions) -> S:
        return state

    def plan(self, state: S, eligible: Positions, context: Context | None) -> Plan:
        return Plan(self.setup.prior, points=self.propose(state))

    def learn(self, state: S, round: Round) -> S:
        assert round.point is not None
        loss = round.losses[0] if round.gradient is None else 0.0
        is_imported = round.probabilities is None
        return self.update(state, Trial(round.point, loss, round.gradient, round.time, is_imported))
