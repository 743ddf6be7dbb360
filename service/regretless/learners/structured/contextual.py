"""The best arm depends on the request: SquareCB on an online regression.

An arm's loss is modelled as a drifting level, plus a linear effect of the context that all arms
share, plus one of its own. A Kalman filter with a diagonal covariance v fits the weights w, so time
and memory are linear in the number of terms x. Each arm's traffic then falls with its gap, which is
how far its lower confidence bound lies above that of the arm with the best prediction:

    k = v x / (1 + ⟨v x, x⟩),  w += k · (ℓ − prediction),  v *= 1 − k x
    p[a] = 1 / (N + γ · gap[a]),  γ = 6 √(N t) / (the noise's deviation)

Before each step, the v in use grow by 0.015 / (t + 100). In γ, t counts only the rounds in which
the arm was eligible. No gap is below 0, and the arm with the best prediction gets what is left.

Foster and Rakhlin (2020), "Beyond UCB: Optimal and efficient contextual bandits with regression
oracles".
"""

import math

import numpy as np
from msgspec.structs import replace
from pydantic import Field

from regretless.learners.common.arm_changes import carry
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.scale_free import (
    UNSCALED,
    ScaledState,
    ScaleFreeLearner,
    scaled_state_from_v1,
)
from regretless.learners.common.solvers import normalised
from regretless.learners.common.upgrades import renamed
from regretless.learners.common.vocabulary import Terms, Vocabulary, terms
from regretless.learners.interface import (
    NEW_ARM,
    Context,
    Floats,
    Options,
    Plan,
    Positions,
    Round,
    Setup,
    StoredFields,
)

MAX_ARMS = 128
GAMMA_SCALE = 6.0
CONFIDENCE_WIDTH = 1.5
"""The standard errors by which a prediction is lowered before it rules an arm out."""
LEVEL_STEP_SIZE = 0.03
# Variances are in units of the noise's, which is what makes the fit free of scale.
PRIOR_VARIANCE = 0.03
DRIFT = 0.015
"""Each use of a weight adds about DRIFT / rounds to its variance, so that none ever freezes."""
SHARED = -1
"""The column of the weights that all arms share."""


class ContextualOptions(Options):
    exploration: float = Field(default=1.0, ge=1e-3, le=1e3)
    """Multiplies the traffic that goes to arms which are predicted to be clearly worse."""


class ContextualState(ScaledState, frozen=True):
    vocabulary: Vocabulary
    weights: Floats
    """A row for the intercept and one for each term; a column for each arm and a shared one."""
    variances: Floats
    ages: Floats
    """The rounds in which each arm was eligible."""
    tried: Floats
    """1 for each arm that has had an outcome."""
    level: float
    """The model's own drifting level, to which the weights' effects are added."""
    error_norm: float
    """The root of the summed squared errors of prediction."""

    @property
    def noise(self) -> float:
        """The deviation of the errors.

        It is 0 until two losses have differed by more than the smallest floats can tell.
        """
        return self.error_norm / math.sqrt(self.vocabulary.rounds or 1)


def _from_v1(fields: StoredFields) -> StoredFields:
    return renamed(scaled_state_from_v1(fields), error="error_norm")


class Contextual(ScaleFreeLearner[ContextualState, ContextualOptions]):
    name = "contextual"
    kind = "bandit"
    options_type = ContextualOptions
    state_type = ContextualState
    state_version = 2
    upgrades = (_from_v1,)
    uses_context = True
    purpose = "The best arm depends on the request"
    how_to_read = (
        "Means are over all contexts. Regret is negative when using context beats every arm."
    )

    def __init__(self, options: ContextualOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        if len(setup.prior) > MAX_ARMS:
            raise ValueError(
                f"the contextual algorithm keeps a model for each arm, and takes at most {MAX_ARMS}"
                f" arms, not {len(setup.prior)}; use fewer, or `segment` with another algorithm"
            )

    def start(self) -> ContextualState:
        arms = len(self.setup.prior)
        weights, zeros = np.zeros((1, arms + 1)), np.zeros(arms)
        return ContextualState(
            *UNSCALED,
            Vocabulary.empty(),
            weights,
            variances=weights + PRIOR_VARIANCE,
            ages=zeros,
            tried=zeros,
            level=0.0,
            error_norm=0.0,
        )

    def adapt(self, state: ContextualState, origin: Positions) -> ContextualState:
        source, new = np.append(origin, SHARED), np.append(origin == NEW_ARM, False)
        return replace(
            state,
            weights=np.where(new, 0.0, state.weights[:, source]),
            variances=np.where(new, PRIOR_VARIANCE, state.variances[:, source]),
            ages=carry(state.ages, origin),
            tried=carry(state.tried, origin),
        )

    def state_bytes(self, state: ContextualState) -> int:
        return 2 * state.weights.nbytes + state.vocabulary.statistics.nbytes

    def plan(self, state: ContextualState, eligible: Positions, context: Context | None) -> Plan:
        prior = normalised(self.setup.prior[eligible])
        tried = state.tried[eligible] > 0
        if not (state.noise and tried.any()):
            return Plan(prior)
        rows, values = _inputs(state.vocabulary, state.vocabulary.flagged(terms(context)))
        predictions = (values @ state.weights[rows])[eligible] / state.noise
        lower_bounds = predictions - CONFIDENCE_WIDTH * np.sqrt(
            (values**2 @ state.variances[rows])[eligible]
        )
        # The prior shrinks a little-tried arm's prediction towards the middle, by up to half the
        # range of the predictions, so its bound allows for that too.
        shrinkage = np.minimum(state.variances[0, eligible] / PRIOR_VARIANCE, 1.0)
        lower_bounds -= shrinkage * (predictions.max() - predictions.min()) / 2
        predictions[~tried] = np.inf
        leader = predictions.argmin()
        # Uncertainty earns an arm at most its prior share, so a new one cannot take over.
        gaps = np.maximum(lower_bounds - lower_bounds[leader], 0.0) * tried
        # t is each arm's own age, so that a new or seldom eligible one is still explored.
        gamma = (
            GAMMA_SCALE / self.options.exploration * np.sqrt(state.ages[eligible] * len(eligible))
        )
        probabilities = 1 / (1 / prior + gamma * gaps)
        best = prior * (predictions == predictions[leader])
        return Plan(probabilities + best * ((1 - probabilities.sum()) / best.sum()))

    def update(self, state: ContextualState, round: Round, before: LossScale) -> ContextualState:
        arm, loss = round.observed[0], round.losses[0]
        present = state.vocabulary.flagged(terms(round.context))
        state = _admit(state, present)
        if not state.tried[arm]:
            state = _start_from_peers(state, arm)
        vocabulary, ages = state.vocabulary.after(present), state.ages.copy()
        # History says nothing of the arms that its policy could not choose.
        ages[round.eligible if round.probabilities is not None else arm] += 1
        if not state.vocabulary.rounds:
            return replace(state, vocabulary=vocabulary, ages=ages, level=state.scale.level)
        rows, values = _inputs(vocabulary, present)
        cells = rows * state.weights.shape[1] + np.array([[arm], [len(ages)]])
        weights, variances = state.weights.copy(), state.variances.copy()
        weight, variance = weights.take(cells), variances.take(cells)
        variance += DRIFT / (vocabulary.rounds + 100)
        error = before.clipped(loss) - state.level - float((weight @ values).sum())
        gain = variance * values
        gain /= 1 + (gain @ values).sum()
        weights.put(cells, weight + gain * error)
        variances.put(cells, variance * (1 - gain * values))
        return replace(
            state,
            vocabulary=vocabulary,
            weights=weights,
            variances=variances,
            ages=ages,
            level=state.level + LEVEL_STEP_SIZE * error,
            error_norm=math.hypot(state.error_norm, error),
        )


def _inputs(vocabulary: Vocabulary, present: Terms) -> tuple[Positions, Floats]:
    """The model's rows for a context, the intercept first, and what multiplies each."""
    columns, values = vocabulary.encode(present)
    return np.concatenate(([0], columns + 1)), np.concatenate(([1.0], values))


def _admit(state: ContextualState, present: Terms) -> ContextualState:
    """Give each new term a row that knows nothing."""
    vocabulary, columns = state.vocabulary.admit(present)
    if not columns:
        return state
    blank = np.zeros((1 + len(vocabulary.columns) - len(state.weights), state.weights.shape[1]))
    weights, variances = np.vstack([state.weights, blank]), np.vstack([state.variances, blank])
    weights[1:][columns], variances[1:][columns] = 0.0, PRIOR_VARIANCE
    return replace(state, vocabulary=vocabulary, weights=weights, variances=variances)


def _start_from_peers(state: ContextualState, arm: int) -> ContextualState:
    """Start an untried arm at the others' mean weights, with their range as its uncertainty."""
    peers, tried = state.weights[:, :SHARED][:, state.tried > 0], state.tried.copy()
    tried[arm] = 1.0
    if not (state.noise and peers.size):
        return replace(state, tried=tried)
    weights, variances = state.weights.copy(), state.variances.copy()
    weights[:, arm] = peers.mean(axis=1)
    variances[:, arm] += (np.ptp(peers, axis=1) / state.noise) ** 2
    return replace(state, weights=weights, variances=variances, tried=tried)
