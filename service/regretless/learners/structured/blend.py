"""Weigh forecasts instead of picking one: exponential weights on the gradient of the blend's loss.

The weights start from each forecaster's precision, which is the best blend of independent errors,
and gradient steps correct that for bias, for correlation and for the loss. With each forecaster's
recent mean squared error v, and the gradient g of the blend's loss towards that forecaster:

    G = f² G + g²,  S = f^¼ S + 0.25 g / √G,  f = n / (n + 1)
    p ∝ exp(−S) · (u / v)^(n / (n + 10))

Here n is the forecaster's count of outcomes, and u is the geometric mean of all the v. So both sums
slowly forget, and a precision counts for more as outcomes come. Each forecaster has its own G, so
an erratic one does not slow the learning about the others. And v is at most six times the mean of
the last few squared errors, so that a forecaster which has recovered is soon trusted again.

Kivinen and Warmuth (1997), "Exponentiated gradient versus gradient descent for linear predictors".
Bates and Granger (1969), "The combination of forecasts", for weighting by precision.
"""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from regretless.learners.common.estimators import played_shares
from regretless.learners.common.experts import ExpertsLearner
from regretless.learners.common.loss_scale import FIRST_LOSSES, clip_errors
from regretless.learners.common.solvers import softmin
from regretless.learners.common.upgrades import as_array
from regretless.learners.interface import (
    NEW_ARM,
    Context,
    Floats,
    Options,
    Plan,
    Positions,
    Round,
    State,
    StoredFields,
)

# The rate is small because any noise in the weights adds to the error of the blended forecast.
RATE = 0.25
FORGETTING = 0.25
"""A step fades as this power of time, which undoes old corrections with little bias."""
PRECISION_MEMORY = 300
RECENT_MEMORY = 20
MOST_OVER_RECENT = 6.0
FAILURE = 5.0
"""An error of more deviations than this, when most forecasters have none, is a failure."""
PRECISION_PRIOR_COUNT = 10
"""After this many outcomes, a forecaster's measured precision counts for half."""
DWARFED = 100.0
"""If most of a forecaster's first errors are this many times below its limit, one was wild."""


class BlendOptions(Options):
    loss: Literal["squared", "absolute", "pinball"] = "squared"
    quantile: float | None = Field(default=None, gt=0, lt=1)

    @model_validator(mode="after")
    def _quantile_goes_with_pinball(self) -> Self:
        if (self.loss == "pinball") != (self.quantile is not None):
            raise ValueError('the "pinball" loss needs a quantile, and no other loss takes one')
        return self


class BlendState(State, frozen=True):
    records: Floats
    """A column for each forecaster, of its count of outcomes, the most that its next error may
    count for, its mean squared error, its summed steps, its summed squared gradients, the mean
    of its last few squared errors, and how many of its first errors were dwarfed by that limit."""


def _from_v1(fields: StoredFields) -> StoredFields:
    records = as_array(fields["records"])
    return fields | {"records": np.vstack([records, records[2], 0 * records[2]])}


class Blend(ExpertsLearner[BlendState, BlendOptions]):
    name = "auto"
    kind = "blend"
    options_type = BlendOptions
    state_type = BlendState
    state_version = 2
    upgrades = (_from_v1,)
    scale_free = True

    def start(self) -> BlendState:
        return BlendState(np.zeros((7, len(self.setup.prior))))

    def adapt(self, state: BlendState, origin: Positions) -> BlendState:
        return BlendState(np.where(origin == NEW_ARM, 0.0, state.records[:, origin]))

    def plan(self, state: BlendState, eligible: Positions, context: Context | None) -> Plan:
        counts, _, variances, steps, *_ = state.records[:, eligible]
        penalties = steps + _imprecision(variances, counts)
        return Plan(softmin(penalties, 1.0, self.setup.prior[eligible]))

    def learn(self, state: BlendState, round: Round) -> BlendState:
        """A forecaster that made no prediction keeps its record as it is."""
        assert round.actual is not None
        observed = np.array(round.observed)
        counts, limits, variances, steps, squares, recent, dwarfed = state.records[:, observed]
        raw = np.array(round.losses) - round.actual
        # An error that only sets a forecaster's first limit is not counted as an outcome.
        counts = counts + ((limits > 0) | (raw == 0))
        dwarfed = dwarfed + ((counts <= FIRST_LOSSES) & (raw != 0) & (DWARFED * abs(raw) < limits))
        errors, limits = clip_errors(raw, limits)
        failing = np.count_nonzero(errors**2 > FAILURE**2 * variances)
        variances = variances + (errors**2 - variances) / counts.clip(1, PRECISION_MEMORY)
        recent = recent + (errors**2 - recent) / counts.clip(1, RECENT_MEMORY)
        # A quiet spell never takes one past the most precise, whose rare errors still count.
        variances = np.minimum(variances, np.maximum(MOST_OVER_RECENT * recent, variances.min()))
        weights = played_shares(round, self.setup.prior)
        gradient = self._gradient(errors, np.sqrt(variances), weights)
        if 0 < 2 * failing <= len(errors):
            gradient *= 0  # Precision deals with a failure. A step would outlast it by far.
        fade = counts / (counts + 1)
        squares = fade**2 * squares + gradient**2
        steps = fade**FORGETTING * steps + RATE * gradient / np.sqrt(squares + 1e-12)
        records = state.records.copy()
        records[:, observed] = counts, limits, variances, steps, squares, recent, dwarfed
        records[:, observed[2 * dwarfed > FIRST_LOSSES]] = 0.0  # Its record starts again.
        return BlendState(records)

    def losses(self, predictions: Floats, actual: float) -> Floats:
        """The chosen loss of each prediction."""
        errors = predictions - actual
        if self.options.loss == "squared":
            return errors * errors
        return np.maximum(self._slope(-1.0) * errors, self._slope(1.0) * errors)

    def _gradient(self, errors: Floats, deviations: Floats, weights: Floats) -> Floats:
        """Of the blend's loss, for a move towards each forecaster, in units of the usual errors."""
        error, deviation = float(weights @ errors), float(weights @ deviations)
        if not deviation:
            return np.zeros_like(errors)
        return self._slope(error / deviation) * (errors - error) / (deviations + deviation)

    def _slope(self, error: float) -> float:
        """The loss's derivative where the prediction is `error` above the truth."""
        if self.options.loss == "squared" or not error:
            return 2 * error
        if self.options.quantile is None:
            return 1.0 if error > 0 else -1.0
        return (error > 0) - self.options.quantile


def _imprecision(variances: Floats, counts: Floats) -> Floats:
    """Each log variance less the typical one, trusted as far as its count allows."""
    erring = variances[variances > 0]
    if not len(erring):
        return np.zeros_like(variances)
    # One that has never erred is far more precise than any other, but not infinitely.
    logs = np.log(np.where(variances > 0, variances, max(erring.min() / 1e3, math.ulp(0))))
    trust = counts / (counts + PRECISION_PRIOR_COUNT)
    return trust * (logs - float(np.log(erring).mean()))
