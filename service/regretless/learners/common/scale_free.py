"""The base of the learners that see only some arms' losses, of any scale and offset.

They learn from residuals: a loss less the running level, clipped if it is an outlier. If one of the
first losses proves to have been an outlier, all that was learned is spoilt, and they start again.

They all follow change in the same way. The monitor in `recovery` sees each outcome first. Its
probes are mixed into the learner's plan, the arms that it finds down are kept from the learner,
and when it revises its means the learner restarts from them.
"""

from abc import abstractmethod
from typing import ClassVar, TypeAlias, TypeVar

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.loss_scale import (
    UNKNOWN_SCALE,
    FirstLosses,
    LossScale,
    check_first_losses,
    loss_scale_from_v1,
)
from regretless.learners.common.recovery.level import Level
from regretless.learners.common.recovery.monitor import THIN_RECORD, Monitor
from regretless.learners.common.recovery.records import Records
from regretless.learners.common.recovery.revisions import Shifts
from regretless.learners.common.recovery.verdicts import judge
from regretless.learners.common.upgrades import renamed, with_fields
from regretless.learners.interface import (
    Context,
    Floats,
    Learner,
    Plan,
    Positions,
    Round,
    State,
    StoredFields,
)

MOST_PROBING = 0.65
"""The share of decisions that probes may take."""
MOST_WATCHED = 4
"""The outcomes of one round that the monitor sees, which bounds its cost."""
COUNT_INHERITED = 50.0
UNLIKELY = 0.2
"""An arm chosen with a lower probability than this is watched before the others."""

UNSCALED: tuple[LossScale, FirstLosses, None] = (UNKNOWN_SCALE, (), None)
"""The fields of a `ScaledState` before any loss."""
Watched: TypeAlias = tuple[int, float, float | None]
"""An arm, its loss, and its probability if it was chosen."""


class ScaledState(State, frozen=True):
    scale: LossScale
    first_extremes: FirstLosses | None
    """What `check_first_losses` keeps. None once that check has ended."""
    monitor: Monitor | None
    """None until it has seen an outcome."""

    def down(self) -> list[int]:
        return self.monitor.down() if self.monitor else []

    def has_record(self, arm: int) -> bool:
        return self.monitor is not None and self.monitor.records.arms.counts.item(arm) > 0

    def may_be_failing(self, arm: int, before: LossScale) -> bool:
        """Whether the loss just seen may be a failure, as the first to differ from many may be."""
        if before.count > THIN_RECORD and not before.max_residual:
            return self.scale.level > before.level
        return self.monitor is not None and self.monitor.is_failing(arm)


S = TypeVar("S", bound=ScaledState)
O = TypeVar("O", bound=AutoOptions)  # noqa: E741


class ScaleFreeLearner(Learner[S, O]):
    scale_free = True
    level_step_size: ClassVar[float] = 0.02
    """How quickly the running level follows the losses."""

    @abstractmethod
    def solve(self, state: S, arms: Positions, context: Context | None) -> Floats:
        """The learner's own distribution over these arms."""

    @abstractmethod
    def update(self, state: S, round: Round, before: LossScale) -> S:
        """Learn the round. `state.scale` already includes it, so take residuals from `before`."""

    @abstractmethod
    def restart(self, state: S, monitor: Monitor, shifts: Shifts) -> S:
        """Go on from the monitor's revised means."""

    @abstractmethod
    def carried(self, state: S, origin: Positions) -> S:
        """As `adapt`, for the learner's own fields."""

    def own_loss(self, state: S, round: Round) -> float:
        """The one loss of a round that the scale follows."""
        return round.losses[0]

    def start_again(self, state: S) -> S:
        """The state to go on from when one of the first losses was an outlier."""
        return self.start()

    def probes(self, state: S, context: Context | None) -> Floats | None:
        """For every arm."""
        return state.monitor.probes() if state.monitor and self.options.recover else None

    def watched(self, state: S, round: Round) -> list[Watched]:
        """The outcomes to show the monitor. When there are many, they take turns."""
        assert round.probabilities is not None
        chances = dict(zip(round.chosen, round.probabilities, strict=True))
        outcomes = [
            (arm, _clipped(state, arm, loss), chances.get(arm))
            for arm, loss in zip(round.observed, round.losses, strict=True)
            # A record that began with a clipped loss would later seem to have changed.
            if not state.scale.is_outlier(loss) or state.has_record(arm)
        ]
        if len(outcomes) > MOST_WATCHED:
            # A multiple of the golden ratio falls in step with no number of outcomes.
            turn = int((state.monitor.outcomes if state.monitor else 0) * 0.618 % 1 * len(outcomes))
            outcomes = sorted(
                outcomes[turn:] + outcomes[:turn], key=lambda x: (x[2] or 1) >= UNLIKELY
            )
        return outcomes[:MOST_WATCHED]

    def adapt(self, state: S, origin: Positions) -> S:
        state = self.carried(state, origin)
        return replace(state, monitor=state.monitor and state.monitor.carried(origin))

    def plan(self, state: S, eligible: Positions, context: Context | None) -> Plan:
        shares, probes = self.without_down(state, eligible, context), self.probes(state, context)
        if probes is not None:
            added = np.minimum(probes[eligible], 1.0) * (1 - shares)
            total = float(added.sum())
            if total > MOST_PROBING:
                added, total = added * (MOST_PROBING / total), MOST_PROBING
            shares = shares * (1 - total / self.setup.choose) + added
        return Plan(shares)

    def without_down(self, state: S, eligible: Positions, context: Context | None) -> Floats:
        """`solve`, with nothing for the arms that are down, unless too few others are left."""
        if down := state.down():
            standing = np.ones(len(self.setup.prior), dtype=np.bool_)
            standing[down] = False
            places = standing[eligible].nonzero()[0]
            if len(places) >= self.setup.choose:
                shares = np.zeros(len(eligible))
                shares[places] = self.solve(state, eligible[places], context)
                return shares
        return self.solve(state, eligible, context)

    def learn(self, state: S, round: Round) -> S:
        if state.first_extremes is not None:
            state = self._checked(state, round)
        watched = [] if round.probabilities is None else self.watched(state, round)
        before = state.scale
        if taught := _without_down(round, state.down()):
            loss = self.own_loss(state, taught)
            if self.takes_counts and round.probabilities is None:  # Such history has no order.
                scale = before.pooled(loss, round.count)
            else:
                scale = before.after(loss, self.level_step_size)
            state = self.update(replace(state, scale=scale), taught, before)
        if watched and (monitor := state.monitor) and monitor.checkpoint:
            checkpoint = monitor.checkpoint.after(round)
            state = replace(state, monitor=replace(monitor, checkpoint=checkpoint))
        for arm, loss, probability in watched:
            monitor = state.monitor or self._first_monitor(before, arm, loss)
            monitor, shifts = monitor.after(arm, loss, probability, round.time), None
            if self.options.recover:
                monitor, shifts = judge(monitor, arm, loss, round.time)
            state = replace(state, monitor=monitor)
            if shifts is not None:
                state = self.restart(state, monitor, shifts)
        return state

    def estimates(
        self, state: S, eligible: Positions, context: Context | None
    ) -> tuple[Floats, Floats] | None:
        if state.monitor is None:
            return None
        arms = state.monitor.records.arms
        return arms.means[eligible], arms.counts[eligible]

    def changes(self, state: S) -> tuple[int, int]:
        changes = state.monitor and state.monitor.changes
        return (changes.count, changes.latest) if changes else (0, 0)

    def _first_monitor(self, scale: LossScale, arm: int, loss: float) -> Monitor:
        """After history or an upgrade, the scale says what the arm being played usually loses."""
        arms = len(self.setup.prior)
        if scale.count < COUNT_INHERITED or self.uses_context:
            return Monitor.start(Records.empty(arms), Level.at(loss, 0.0))
        records = Records.of_one(arms, arm, COUNT_INHERITED, scale.deviation)
        return Monitor.start(records, Level.at(scale.level, COUNT_INHERITED))

    def _checked(self, state: S, round: Round) -> S:
        assert state.first_extremes is not None
        loss = self.own_loss(state, round)
        extremes, corrected = check_first_losses(
            state.first_extremes, loss, round.count, state.scale
        )
        if corrected:
            state = replace(self.start_again(state), scale=corrected)
        return replace(state, first_extremes=extremes)


def _clipped(state: ScaledState, arm: int, loss: float) -> float:
    """The scale knows nothing of an arm that is down, whose failures are as large as its record."""
    clipped = state.scale.clipped(loss)
    if clipped < loss and (monitor := state.monitor) and arm in monitor.down():
        return max(clipped, min(loss, monitor.level.now + monitor.records.arms.means.item(arm)))
    return clipped


def _without_down(round: Round, down: list[int]) -> Round | None:
    """As if the arms that are down had been removed. None if that leaves no outcome."""
    if not down or round.probabilities is None:
        return round
    seen = [place for place, arm in enumerate(round.observed) if arm not in down]
    chosen = [place for place, arm in enumerate(round.chosen) if arm not in down]
    if not seen:
        return None
    return replace(
        round,
        chosen=[round.chosen[place] for place in chosen],
        probabilities=[round.probabilities[place] for place in chosen],
        observed=[round.observed[place] for place in seen],
        losses=[round.losses[place] for place in seen],
    )


def scaled_state_from_v1(fields: StoredFields) -> StoredFields:
    fields = renamed(fields, baseline="scale", opening="first_extremes")
    fields["scale"] = loss_scale_from_v1(fields["scale"])
    if fields["first_extremes"] is not None:
        fields["first_extremes"] = fields["first_extremes"]["extremes"]
    return with_fields(fields, monitor=None)
