"""What slates, duels, graphs and switching share: FTRL with Tsallis entropy and a log barrier.

Each sums importance-weighted surprises, and sets both regularisers from the surprises' size. The
barrier keeps one lucky draw of a rare arm from taking over.
"""

from abc import abstractmethod
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from regretless.learners.arms import carry_losses
from regretless.learners.baseline import Baseline
from regretless.learners.interface import Context, Floats, Options, Plan, Positions, Round, Setup
from regretless.learners.opening import Gauged
from regretless.learners.solvers import normalised, tsallis, tsallis_level
from regretless.learners.structured.gauged import GaugedLearner


class Totals(Gauged, frozen=True):
    losses: Floats
    """Each arm's estimated total. Only their differences matter."""


T = TypeVar("T", bound=Totals)


class HybridLearner(GaugedLearner[T, Options]):
    options_type = Options
    takes_history = False

    @abstractmethod
    def strengths(self, state: T) -> tuple[float, float]:
        """Of the entropy and of the barrier. The barrier is 0 until two losses have differed."""

    def start(self) -> T:
        return self.state_type(np.zeros_like(self.setup.prior))

    def adapt(self, state: T, origin: Positions) -> T:
        losses = carry_totals(state.losses, origin, self.setup, *self.strengths(state))
        return replace(state, losses=losses)

    def plan(self, state: T, eligible: Positions, context: Context | None) -> Plan:
        prior = self.setup.prior[eligible]
        return Plan(shares(state.losses[eligible], prior, *self.strengths(state)))


def cushion(baseline: Baseline) -> float:
    """A barrier that holds against a pleasant surprise. Unpleasant ones need none."""
    return baseline.luck + baseline.deviation / 2


def shares(losses: Floats, prior: Floats, beta: float, barrier: float) -> Floats:
    """The FTRL step, or the prior while there is no scale to measure losses by."""
    return tsallis(losses, beta, prior, barrier) if barrier else normalised(prior)


def carry_totals(
    losses: Floats, origin: Positions, setup: Setup, beta: float, barrier: float
) -> Floats:
    """A new arm competes for the last place, not with the arms that are sure of theirs."""

    def level(survivors: Floats, prior: Floats) -> float:
        rivals = survivors.argsort()[min(setup.choose, len(survivors)) - 1 :]
        return tsallis_level(survivors[rivals], beta, prior[rivals], barrier) if barrier else 0.0

    return carry_losses(losses, origin, setup.prior, level)


def charge_ineligible(losses: Floats, round: Round, own_surprise: float) -> Floats:
    """A copy in which the arms that sat out lost what the learner did, and so keep their place."""
    if len(round.eligible) == len(losses):
        return losses.copy()
    charged = losses + own_surprise
    charged[round.eligible] = losses[round.eligible]
    return charged
