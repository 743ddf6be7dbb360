"""FTRL with a hybrid regulariser: Tsallis entropy of strength β and a log barrier of strength γ.

    p = argmin ⟨L, p⟩ − 2β Σ √p − γ Σ ln p

L sums importance-weighted residuals, and a learner sets both strengths from the residuals' size.
The barrier keeps one unusually good outcome of a rare arm from taking over.
"""

from abc import abstractmethod
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry_losses
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.recovery.monitor import Monitor
from regretless.learners.common.recovery.revisions import Shifts
from regretless.learners.common.scale_free import (
    ScaledState,
    ScaleFreeLearner,
)
from regretless.learners.common.solvers import normalised, tsallis, tsallis_entry_loss
from regretless.learners.common.warm_start import warm_start
from regretless.learners.interface import (
    Context,
    Floats,
    Positions,
)

COUNT_KEPT = 300.0
"""At a restart, no arm's mean counts for more outcomes than this."""
LEAST_ROUNDS = 30.0


class HybridState(ScaledState, frozen=True):
    losses: Floats
    """Each arm's estimated cumulative loss. Only their differences matter."""


T = TypeVar("T", bound=HybridState)


class HybridLearner(ScaleFreeLearner[T, AutoOptions]):
    options_type = AutoOptions
    takes_history = False

    @abstractmethod
    def strengths(self, state: T) -> tuple[float, float]:
        """β and γ. The latter is 0 until two losses have differed."""

    def carried(self, state: T, origin: Positions) -> T:
        """When several arms are chosen at once, a new one starts level with those that compete for
        the last place, and not with those that are sure of theirs.
        """
        beta, barrier = self.strengths(state)

        def entry_loss(survivors: Floats, prior: Floats) -> float:
            if not barrier:
                return 0.0
            rivals = survivors.argsort()[min(self.setup.choose, len(survivors)) - 1 :]
            return tsallis_entry_loss(survivors[rivals], beta, prior[rivals], barrier)

        losses = carry_losses(state.losses, origin, self.setup.prior, entry_loss)
        return replace(state, losses=losses)

    def solve(self, state: T, arms: Positions, context: Context | None) -> Floats:
        return hybrid_step(state.losses[arms], self.setup.prior[arms], *self.strengths(state))

    def restart(self, state: T, monitor: Monitor, shifts: Shifts) -> T:
        losses, scale = restarted(state.scale, monitor)
        return replace(state, losses=losses, scale=scale)


def restarted(scale: LossScale, monitor: Monitor) -> tuple[Floats, LossScale]:
    """The losses and the scale of a short history with the monitor's means."""
    records = monitor.records
    losses, rounds = warm_start(records.arms.capped(COUNT_KEPT), records.deviation)
    level, rounds = monitor.level.now + records.played, max(rounds, LEAST_ROUNDS)
    return np.maximum(losses, 0.0), scale.restarted(level, records.deviation, rounds)


def barrier_strength(scale: LossScale) -> float:
    """Enough to hold against a negative residual. A positive one cannot make an arm take over."""
    return scale.lower_tail + scale.deviation / 2


def hybrid_step(losses: Floats, prior: Floats, beta: float, barrier: float) -> Floats:
    """The FTRL step, or the prior while there is no scale to measure losses by."""
    return tsallis(losses, beta, prior, barrier) if barrier else normalised(prior)
