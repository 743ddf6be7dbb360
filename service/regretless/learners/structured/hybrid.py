"""What slates, duels, graphs and switching share: FTRL with Tsallis entropy and a log barrier.

Each sums importance-weighted surprises (a loss less the running `Baseline`), and sets the two
regularisers from the surprises' size. That makes it indifferent to the losses' scale and offset.
The barrier keeps one lucky draw of a rare arm from taking over.
"""

from abc import abstractmethod
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from regretless.learners.arms import carry_losses
from regretless.learners.interface import (
    Context,
    Floats,
    Learner,
    Options,
    Plan,
    Positions,
    Round,
    State,
)
from regretless.learners.solvers import normalised, tsallis, tsallis_level


class Totals(State, frozen=True):
    losses: Floats
    """Each arm's estimated total. Only their differences matter."""


T = TypeVar("T", bound=Totals)


class HybridLearner(Learner[T, Options]):
    options_type = Options
    scale_free = True
    takes_history = False

    @abstractmethod
    def strengths(self, state: T) -> tuple[float, float]:
        """Of the entropy and of the barrier. The barrier is 0 until two losses have differed."""

    def start(self) -> T:
        return self.state_type(np.zeros_like(self.setup.prior))

    def adapt(self, state: T, origin: Positions) -> T:
        beta, barrier = self.strengths(state)

        def level(losses: Floats, prior: Floats) -> float:
            # A newcomer competes for the last place, not with the arms that are sure of theirs.
            rivals = losses.argsort()[min(self.setup.choose, len(losses)) - 1 :]
            return tsallis_level(losses[rivals], beta, prior[rivals], barrier) if barrier else 0.0

        return replace(state, losses=carry_losses(state.losses, origin, self.setup.prior, level))

    def plan(self, state: T, eligible: Positions, context: Context | None) -> Plan:
        return Plan(
            shares(state.losses[eligible], self.setup.prior[eligible], *self.strengths(state))
        )


def shares(losses: Floats, prior: Floats, beta: float, barrier: float) -> Floats:
    """The FTRL step, or the prior while there is no scale to measure losses by."""
    return tsallis(losses, beta, prior, barrier) if barrier else normalised(prior)


def charge_ineligible(losses: Floats, round: Round, own_surprise: float) -> Floats:
    """A copy in which the arms that sat out lost what the learner did, and so keep their place."""
    if len(round.eligible) == len(losses):
        return losses.copy()
    charged = losses + own_surprise
    charged[round.eligible] = losses[round.eligible]
    return charged
