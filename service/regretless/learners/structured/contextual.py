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
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.recovery.monitor import THIN_RECORD, Monitor
from regretless.learners.common.recovery.revisions import Shifts
from regretless.learners.common.scale_free import (
    UNSCALED,
    ScaledState,
    ScaleFreeLearner,
    Watched,
    scaled_state_from_v1,
)
from regretless.learners.common.solvers import normalised
from regretless.learners.common.upgrades import renamed
from regretless.learners.common.vocabulary import Terms, Vocabulary, terms
from regretless.learners.interface import (
    NEW_ARM,
    Context,
    Floats,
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
LEAST_PROBING = 0.3
"""Of the usual, for a fallen arm. Its first failures may have made it seem to win nothing."""
MOST_SHRINKAGE = 2.0
"""In deviations of one arm's outcomes."""
CHECK_INTERVAL = 8
SHARED = -1
"""The column of the weights that all arms share."""


class ContextualOptions(AutoOptions):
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

    def carried(self, state: ContextualState, origin: Positions) -> ContextualState:
        source, new = np.append(origin, SHARED), np.append(origin == NEW_ARM, False)
        return replace(
            state,
            weights=np.where(new, 0.0, state.weights[:, source]),
            variances=np.where(new, PRIOR_VARIANCE, state.variances[:, source]),
            ages=carry(state.ages, origin),
            tried=carry(state.tried, origin),
        )

    def estimates(
        self, state: ContextualState, eligible: Positions, context: Context | None
    ) -> tuple[Floats, Floats]:
        rows, values = _inputs(state.vocabulary, state.vocabulary.flagged(terms(context)))
        counts = state.tried / np.maximum(state.variances[0, :SHARED], 1e-9)
        return (values @ state.weights[rows])[eligible], counts[eligible]

    def state_bytes(self, state: ContextualState) -> int:
        return 2 * state.weights.nbytes + state.vocabulary.statistics.nbytes

    def solve(self, state: ContextualState, arms: Positions, context: Context | None) -> Floats:
        prior = normalised(self.setup.prior[arms])
        tried = state.tried[arms] > 0
        if not (state.noise and tried.any()):
            return prior
        rows, values = _inputs(state.vocabulary, state.vocabulary.flagged(terms(context)))
        predictions = (values @ state.weights[rows])[arms] / state.noise
        lower_bounds = predictions - CONFIDENCE_WIDTH * np.sqrt(
            (values**2 @ state.variances[rows])[arms]
        )
        # The prior shrinks a little-tried arm's prediction towards the middle, by up to half the
        # range of the predictions, so its bound allows for that too.
        shrinkage = np.minimum(state.variances[0, arms] / PRIOR_VARIANCE, 1.0)
        lower_bounds -= shrinkage * (predictions.max() - predictions.min()) / 2
        predictions[~tried] = np.inf
        leader = predictions.argmin()
        # Uncertainty earns an arm at most its prior share, so a new one cannot take over.
        gaps = np.maximum(lower_bounds - lower_bounds[leader], 0.0) * tried
        # t is each arm's own age, so that a new or seldom eligible one is still explored.
        gamma = GAMMA_SCALE / self.options.exploration * np.sqrt(state.ages[arms] * len(arms))
        probabilities = 1 / (1 / prior + gamma * gaps)
        best = prior * (predictions == predictions[leader])
        shares: Floats = probabilities + best * ((1 - probabilities.sum()) / best.sum())
        return shares

    def without_down(
        self, state: ContextualState, eligible: Positions, context: Context | None
    ) -> Floats:
        """An arm that is down may still be best for some requests, so it only bears its fall."""
        if monitor := state.monitor:
            means, falls = monitor.records.arms.means, monitor.falls
            depths = {f.arm: means.item(f.arm) - f.former_mean for f in falls if f.is_down}
            state = _shifted(state, depths)
        return self.solve(state, eligible, context)

    def probes(self, state: ContextualState, context: Context | None) -> Floats | None:
        """An arm that is down is probed mostly with the requests that it used to win."""
        probes = super().probes(state, context)
        if probes is not None and (down := state.down()):
            former = self.solve(state, np.arange(len(probes)), context)
            probes[down] *= np.maximum(former[down] * math.sqrt(len(probes)), LEAST_PROBING)
        return probes

    def watched(self, state: ContextualState, round: Round) -> list[Watched]:
        """The loss without the context's effect, which leaves the arm's intercept and noise."""
        columns, values = state.vocabulary.encode(state.vocabulary.flagged(terms(round.context)))
        effects = (values @ state.weights[columns + 1]).tolist()
        return [
            (arm, loss - effects[arm] - effects[SHARED], probability)
            for arm, loss, probability in super().watched(state, round)
        ]

    def restart(self, state: ContextualState, monitor: Monitor, shifts: Shifts) -> ContextualState:
        """The model is kept. The arms that changed get a new intercept, which is less certain."""
        arms, changed = monitor.records.arms, list(shifts)
        # The monitor's means and the intercepts differ by a constant, which the other arms show.
        counts, differences = arms.counts.copy(), arms.means - state.weights[0, :SHARED]
        counts[changed + monitor.down()] = 0.0
        offset = float(counts @ differences) / max(float(counts.sum()), 1.0)
        variances = state.variances.copy()
        variances[0, changed] += 1 / np.maximum(arms.counts[changed], 1 / PRIOR_VARIANCE)
        if (retried := monitor.retried()) is not None:
            # Its scattered failures were blamed on the contexts in which they happened to come.
            weights = state.weights.copy()
            weights[1:, retried], variances[1:, retried] = 0.0, PRIOR_VARIANCE
            state = replace(state, weights=weights)
        return replace(
            _shifted(state, {arm: differences.item(arm) - offset for arm in changed}),
            variances=variances,
            level=monitor.level.now + offset - state.weights.item(0, SHARED),
            error_norm=min(
                state.error_norm, monitor.records.deviation * math.sqrt(state.vocabulary.rounds)
            ),
        )

    def update(self, state: ContextualState, round: Round, before: LossScale) -> ContextualState:
        arm, loss = round.observed[0], round.losses[0]
        if state.may_be_failing(arm, before):
            return state  # Its failure would be blamed on the context.
        if not state.tried[arm] and loss < before.level and before.is_outlier(loss):
            return state  # Clipped, it would underrate the arm, which is now soon tried again.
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
        if state.monitor and vocabulary.rounds % CHECK_INTERVAL == 0:
            weights[0, :SHARED] = _unshrunk(weights[0, :SHARED], state.monitor, arm)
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


def _unshrunk(intercepts: Floats, monitor: Monitor, arm: int) -> Floats:
    """No intercept far above what its plain mean says, measured from this arm's.

    The prior suits gaps that are small beside the noise. With little noise it would hide the best.
    """
    records = monitor.records
    counts, means = records.arms.counts, records.arms.means
    if counts.item(arm) < THIN_RECORD or not monitor.is_calm:
        return intercepts
    limits = means + (intercepts[arm] - means[arm] + MOST_SHRINKAGE * records.deviation)
    return np.where(counts > 0, np.minimum(intercepts, limits), intercepts)


def _shifted(state: ContextualState, shifts: Shifts) -> ContextualState:
    if not shifts:
        return state
    weights = state.weights.copy()
    weights[0, list(shifts)] += list(shifts.values())
    return replace(state, weights=weights)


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
