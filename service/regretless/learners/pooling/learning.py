"""An outcome teaches its segment, and the parent too unless the segment has gone its own way."""

from typing import Any

from msgspec.structs import replace

from regretless.learners.bandit.auto import AutoBandit, AutoBanditState
from regretless.learners.interface import Learner, Round
from regretless.learners.pooling import history
from regretless.learners.pooling.departures import Expectation
from regretless.learners.pooling.effects import Effects, stretch
from regretless.learners.pooling.gauge import UNGAUGED
from regretless.learners.pooling.playing import (
    caught_up,
    compared,
    departing,
    is_majority,
    is_on_trial,
    outlook_of,
    parent_plan,
)
from regretless.learners.pooling.states import Departures, Pool, Pooled, Tie

DISTANT, LEFT = 0.4, 0.6
"""At these distances a segment stops teaching the parent, and stops sharing its changes."""
SHORTEST_TRIAL = 150
"""The outcomes for which a segment goes on with a trial of its own that it has begun."""
STALE = 1 / 8
"""A segment is reviewed, and the outlook renewed, when its outcomes have grown by this part."""
LONGEST_REVIEW_INTERVAL, LONGEST_OUTLOOK_INTERVAL = 32, 8
SETTLED_COUNT = 30
"""With fewer outcomes than this, a restarted segment keeps the scale that it had."""


def can_pool(learner: Learner[Any, Any]) -> bool:
    return isinstance(learner, AutoBandit)


def changes(learner: Learner[Any, Any], pooled: Pooled) -> tuple[int, int]:
    """As `Learner.changes`, for the whole problem. Only `learn` raises the count."""
    return pooled.pool.reported.count, pooled.pool.reported.began


def learn(learner: Learner[Any, Any], pooled: Pooled, round: Round) -> Pooled:
    assert isinstance(learner, AutoBandit)
    pool = pooled.pool
    outlook = pool.outlook or outlook_of(learner, pooled.parent, pool)
    before, tie = caught_up(learner, pooled)
    state = learner.learn(before, round)
    own = Effects.of(state, len(outlook.plan))
    tie = replace(tie, outcomes=tie.outcomes + round.count)
    outcomes = max(pool.outcomes, outlook.outcomes) + round.count
    pool = replace(pool, outcomes=outcomes, outlook=outlook)

    if before.first_extremes is not None and _has_restarted(before, state, round):
        tie = replace(tie, gauge=UNGAUGED)  # It held the outlier too.

    parent, factor = pooled.parent, stretch(own, outlook.expected.deviation, outlook.expected.unit)
    if round.probabilities is None:
        assert state.history is not None
        parent = history.with_scale_of(learner, parent, round, before.scale, factor)
        parent, given = history.with_differences(parent, state.history, tie.history, factor)
        tie = replace(tie, history=given, departures=None)
    else:
        if factor == 1 and own.count < SETTLED_COUNT:
            factor = tie.gauge.stretch
        teaches = is_majority(tie, pool) or _is_typical(tie, parent)
        tie, loss = _gauged(tie, parent, before, round, factor, outlook.expected)
        if teaches:
            parent = learner.learn(parent, replace(round, losses=[loss]))
        tie = _with_suspect(tie, state, parent)

    for earlier, later in (pooled.parent, parent), (before, state):
        if (found := learner.changes(later))[0] > learner.changes(earlier)[0]:
            pool = replace(pool, reported=pool.reported.after(found[1], round.time))
            break
    if has_restarted := _has_restarted(pooled.parent, parent, round):
        pool = replace(pool, restarts=pool.restarts + 1)
        if pooled.parent.first_extremes is not None and parent.first_extremes is None:
            pool, parent = replace(pool, false_start=pool.restarts), replace(parent, history=None)
    is_urgent = has_restarted or is_on_trial(parent)
    age = outcomes - outlook.outcomes
    if is_urgent or age >= min(STALE * outcomes, LONGEST_OUTLOOK_INTERVAL) or round.count > 1:
        pool = replace(pool, outlook=outlook_of(learner, parent, pool))
    if not is_urgent and (tie.outcomes >= tie.next_review or round.count > 1):
        pool, tie = _reviewed(learner, parent, pool, own, tie, round)
    return Pooled(parent, pool, state, tie)


def _has_restarted(before: AutoBanditState, after: AutoBanditState, round: Round) -> bool:
    return after.scale.count not in (before.scale.count, before.scale.count + round.count)


def _is_typical(tie: Tie, parent: AutoBanditState) -> bool:
    """It is judged before the outcome, so that leaving outcomes out does not bias the rest."""
    has_risen_alone = tie.gauge.has_risen and not is_on_trial(parent)
    has_strayed = has_risen_alone or tie.gauge.has_fallen or tie.suspect is not None
    return tie.distance < DISTANT and not has_strayed


def _gauged(
    tie: Tie,
    parent: AutoBanditState,
    state: AutoBanditState,
    round: Round,
    factor: float,
    scale: Expectation,
) -> tuple[Tie, float]:
    """The tie after this outcome, and the loss as the parent should see it."""
    arm, loss, gauge = round.observed[0], round.losses[0], tie.gauge
    if monitor := parent.monitor:
        expected = monitor.level.now + monitor.records.expected(arm)[0]
    else:
        expected = parent.scale.level if parent.scale.count else loss
    if gauge.count and (arm in parent.down() or arm in state.down() or is_on_trial(parent)):
        return tie, gauge.translated(loss, scale.unit)  # A failure says nothing of the level.
    gauge = gauge.after(state.scale.clipped(loss), expected, factor)
    loss = gauge.translated(loss, scale.unit)
    if scale.unit:
        gauge = gauge.watching((loss - expected) / scale.unit)
    return replace(tie, gauge=gauge), loss


def _with_suspect(tie: Tie, state: AutoBanditState, parent: AutoBanditState) -> Tie:
    """A rise that the parent shares is left to the parent, which settles it once for all."""
    monitor, suspect = state.monitor, None
    if monitor and tie.suspect is not None and monitor.fall_of(tie.suspect):
        return tie
    if monitor and (trial := monitor.trial):
        goes_on = tie.suspect is not None and monitor.outcomes < trial.found + SHORTEST_TRIAL
        if tie.has_left or ((tie.gauge.has_risen or goes_on) and not is_on_trial(parent)):
            suspect = trial.suspect
    return tie if suspect == tie.suspect else replace(tie, suspect=suspect)


def _reviewed(
    learner: AutoBandit, parent: AutoBanditState, pool: Pool, own: Effects, tie: Tie, round: Round
) -> tuple[Pool, Tie]:
    """Give the segment's evidence to the census, and see how far it is from the parent."""
    outlook, eligible = pool.outlook, round.eligible
    assert outlook is not None
    if not (comparison := compared(outlook.expected, own, tie)):
        return pool, tie
    evidence, chances = comparison.evidence(), comparison.departures(eligible)
    shared = parent_plan(learner, parent, outlook, eligible)
    played = departing(shared, chances, outlook.usual_plan[eligible])[0]
    distance = float(abs(played - shared).sum()) / 2
    is_kept = len(eligible) == len(outlook.plan) and round.probabilities is not None
    has_falls = bool(parent.monitor and parent.monitor.falls)
    return replace(pool, census=pool.census.updated(tie.evidence, evidence)), replace(
        tie,
        evidence=evidence,
        departures=Departures(chances, pool.outcomes * (1 + STALE)) if is_kept else None,
        next_review=tie.outcomes + min(STALE * tie.outcomes, LONGEST_REVIEW_INTERVAL),
        distance=distance,
        has_left=distance > LEFT or (tie.has_left and has_falls),
    )
