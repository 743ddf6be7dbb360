"""Arms whose mean loss is linear in their features: exponential weights on least squares.

One outcome moves every arm's total, so regret grows with the number d of features and only with the
logarithm of the number of arms. With the features x centred under p, their covariance C, and the
residual r of the played arm b:

    L[a] += r · x[a]ᵀ C⁻¹ x[b]  for every arm a
    p = (1 − ε) · softmax(−η L) + ε · design,  η = √(ln N / (d Σ r²))

The design is a distribution that measures every direction, and its share ε fades as η does. A
small ridge is added to C before it is inverted.

Dani, Hayes and Kakade (2007), "The price of bandit information for online optimization". Bubeck,
Cesa-Bianchi and Kakade (2012), "Towards minimax policies for online linear optimization with bandit
feedback".
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry_losses
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.estimators import importance_weight
from regretless.learners.common.geometry import Geometry, centre
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.recovery.monitor import Monitor
from regretless.learners.common.recovery.revisions import Shifts
from regretless.learners.common.scale_free import (
    UNSCALED,
    ScaledState,
    ScaleFreeLearner,
    scaled_state_from_v1,
)
from regretless.learners.common.solvers import normalised, softmin, softmin_entry_loss
from regretless.learners.interface import (
    NEW_ARM,
    Context,
    Floats,
    Note,
    Positions,
    Round,
    Setup,
)

EXPLORATION = 0.15
ROUNDS_KEPT = 500.0
"""When an arm has changed, the past counts for no more rounds than this."""


class LinearState(ScaledState, frozen=True):
    losses: Floats


class Linear(ScaleFreeLearner[LinearState, AutoOptions]):
    name = "linear"
    kind = "bandit"
    options_type = AutoOptions
    state_type = LinearState
    state_version = 2
    upgrades = (scaled_state_from_v1,)
    takes_notes = True
    needs_own_note = True
    uses_features = True
    purpose = "Tune over a grid of parameters"
    # The estimate needs the whole distribution that the arm was drawn from, which no log has.
    takes_history = False

    def __init__(self, options: AutoOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        if setup.features is None or not setup.features.size:
            raise ValueError("the linear algorithm needs `features` on every arm")
        self._geometry = Geometry(setup.features)
        self._design = self._geometry.design()
        self._dimensions = max(1, self._geometry.points.shape[1])
        self._identity = np.eye(self._geometry.points.shape[1])

    def start(self) -> LinearState:
        return LinearState(*UNSCALED, np.zeros_like(self.setup.prior))

    def carried(self, state: LinearState, origin: Positions) -> LinearState:
        """A new arm gets the total that its features predict, or its prior share if they cannot."""

        def entry_loss(losses: Floats, prior: Floats) -> float:
            return softmin_entry_loss(losses, self._rate(state), prior)

        losses = carry_losses(state.losses, origin, self.setup.prior, entry_loss)
        known = origin != NEW_ARM
        predicted = self._geometry.extend(losses[known], known)
        return replace(state, losses=np.where(known | np.isnan(predicted), losses, predicted))

    def solve(self, state: LinearState, arms: Positions, context: Context | None) -> Floats:
        prior, rate = self.setup.prior[arms], self._rate(state)
        if not rate:
            return normalised(prior)
        exploring = min(0.5, EXPLORATION * self._dimensions * state.scale.max_residual * rate)
        weights = softmin(state.losses[arms], rate, prior)
        return (1 - exploring) * weights + exploring * normalised(self._design[arms])

    def note(
        self,
        state: LinearState,
        eligible: Positions,
        played: Floats,
        chosen: Sequence[int],
        context: Context | None,
    ) -> Note:
        """The estimate for a residual of 1: its value at the chosen arm, its slopes, their units.

        It is written in the features' own terms, so it outlives any change of arms.
        """
        geometry = self._geometry
        offsets, covariance = centre(geometry.points[eligible], played)
        offset = offsets[eligible.searchsorted(chosen[0])]
        # The ridge caps the weight along directions that are barely played, or not at all.
        ridge = 1 / importance_weight(0.0, self._dimensions, state.scale.count)
        slopes = np.linalg.solve(covariance + ridge * self._identity, offset)
        in_features = (geometry.basis @ slopes).tolist()
        return Note((float(offset @ slopes), *in_features, *geometry.widths.tolist()))

    def can_read(self, note: Note) -> bool:
        return len(note.numbers) == 1 + 2 * len(self._geometry.widths)

    def update(self, state: LinearState, round: Round, before: LossScale) -> LinearState:
        arm, loss, geometry = round.observed[0], round.losses[0], self._geometry
        if state.may_be_failing(arm, before):
            return state  # Its failure would be blamed on every arm that is like it.
        slopes, widths = np.array(round.note.numbers[1:]).reshape(2, -1)
        offsets = geometry.scaled[round.eligible] - geometry.scaled[arm]
        estimate = round.note.numbers[0] + (offsets * geometry.widths / widths) @ slopes
        # Estimates are relative to the learner's own loss, so an ineligible arm keeps its place.
        losses = state.losses.copy()
        losses[round.eligible] += before.residual(loss) * estimate
        return replace(state, losses=losses)

    def restart(self, state: LinearState, monitor: Monitor, shifts: Shifts) -> LinearState:
        """Most arms have too few outcomes for a mean, so the totals are kept, or else shortened."""
        records, rounds = monitor.records, state.scale.count
        kept = min(rounds, ROUNDS_KEPT) if shifts else rounds
        losses = state.losses * (kept / rounds)
        leader, means = int(losses.argmin()), records.arms.means
        for arm, shift in shifts.items():
            losses[arm] += kept * shift
        for arm in (arm for arm, shift in shifts.items() if shift < 0 and arm != leader):
            # A thin record may have been too high, which the totals never were.
            losses[arm] = max(losses[arm], losses[leader] + kept * (means[arm] - means[leader]))
        if (retried := monitor.retried()) is not None:
            losses[retried] = losses[leader] + kept * (means[retried] - means[leader])
        scale = state.scale.restarted(monitor.level.now + records.played, records.deviation, kept)
        return replace(state, losses=losses, scale=scale)

    def _rate(self, state: LinearState) -> float:
        if not state.scale.residual_norm:
            return 0.0
        return (
            math.sqrt(math.log(len(self.setup.prior)) / self._dimensions)
            / state.scale.residual_norm
        )
