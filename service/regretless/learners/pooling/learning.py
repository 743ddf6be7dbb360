"""An outcome teaches its segment, and the parent too unless the segment has gone its own way."""

from typing import Any

from msgspec.structs import replace

from regretless.learners.bandit.auto import AutoBandit, AutoBanditState
from regretless.learners.common.loss_scale import LIMIT_GROWTH
from regretless.learners.interface import Learner, Positions, Round
from regretless.learners.pooling import history
from regretless.learners.pooling.effects import Effects, expected_loss, fallen, stretch, suspect_of
from regretless.learners.pooling.gauge import UNGAUGED, Gauge
from regretless.learners.pooling.playing import (
    LONGEST_REVIEW_INTERVAL,
    caught_up,
    chances_of,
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
OUTVOTED = 0.6
"""When the dissent for an arm passes this, a segment that plays it gives the parent its learner."""
DISSENT_MEMORY, LARGEST_VOTE = 1000.0, 0.4
"""In outcomes; and the most that one review can weigh."""
TEACHERS_STEP_SIZE = 0.05
STALE = 1 / 8
"""A segment is reviewed, and the outlook renewed, when its outcomes have grown by this part."""
LONGEST_OUTLOOK_INTERVAL = 8
FIRST_REVIEW = 4
"""A segment with fewer outcomes cannot tell its level from its arms."""
SETTLED_COUNT = 30
"""With fewer outcomes than this, a restarted segment keeps the scale that it had."""


def can_pool(learner: Learner[Any, Any]) -> bool:
    return isinstance(learner, AutoBandit)


def changes(learner: Learner[Any, Any], pooled: Pooled) -> tuple[int, int]:
    """As `Learner.changes`, for the whole problem. Only `learn` raises the count."""
    return pooled.pool.reported.count, pooled.pool.reported.began


def learn(learner: Learner[Any, Any], pooled: Pooled, round: Round) -> Pooled:
    assert isinstance(learner, AutoBandit)
    parent, pool = pooled.parent, pooled.pool
    if pooled.tie is None and pooled.state.scale.count > max(pool.outcomes, parent.scale.count):
        parent, pool = pooled.state, pool.with_new_parent()  # It learned more alone.
    outlook = pool.outlook or outlook_of(learner, parent, pool)
    outcomes = max(pool.outcomes, outlook.outcomes) + round.count
    state, tie = caught_up(learner, Pooled(parent, pool, pooled.state, pooled.tie))
    before = Pooled(
        parent,
        replace(pool, outcomes=outcomes, outlook=outlook),
        state,
        replace(tie, outcomes=tie.outcomes + round.count),
    )

    state = learner.learn(state, round)
    teach = _taught_history if round.probabilities is None else _taught
    parent, tie = teach(learner, before, state, round)
    pool = before.pool
    if parent is not before.parent:
        teachers = pool.teachers + TEACHERS_STEP_SIZE * (tie.outcomes - pool.teachers)
        pool = replace(pool, teachers=teachers)
    pool = _with_changes(learner, before, Pooled(parent, pool, state, tie), round)

    # Plans must follow the parent closely in a trial, and reviews would mistake its probes.
    is_urgent = pool.restarts != tie.restarts or is_on_trial(parent)
    if is_urgent or _is_due(outlook.outcomes, outcomes, LONGEST_OUTLOOK_INTERVAL):
        pool = replace(pool, outlook=outlook_of(learner, parent, pool))
    after = Pooled(parent, pool, state, tie)
    if is_urgent or round.probabilities is None:  # Half-imported history would mislead as well.
        return after
    is_due = tie.outcomes >= FIRST_REVIEW and _is_due(
        tie.reviewed, tie.outcomes, LONGEST_REVIEW_INTERVAL
    )
    return _reviewed(learner, after, round.eligible) if is_due else after


def _is_due(last: float, now: float, longest: int) -> bool:
    return now - last >= min(STALE * last, longest)


def _has_restarted(before: AutoBanditState, after: AutoBanditState, round: Round) -> bool:
    return after.scale.count not in (before.scale.count, before.scale.count + round.count)


def _began_with_outlier(before: AutoBanditState, after: AutoBanditState, round: Round) -> bool:
    has_checked = before.first_extremes is not None and after.first_extremes is None
    return has_checked and _has_restarted(before, after, round)


def _taught(
    learner: AutoBandit, before: Pooled, state: AutoBanditState, round: Round
) -> tuple[AutoBanditState, Tie]:
    """The parent and the tie after an outcome that has made the segment's learner `state`."""
    parent, tie = before.parent, before.tie
    assert tie is not None
    # This is judged before the outcome, so that leaving outcomes out does not bias the rest.
    has_risen_alone = tie.gauge.has_risen and not is_on_trial(parent)
    has_strayed = has_risen_alone or tie.gauge.has_fallen or tie.suspect is not None
    teaches = is_majority(tie, before.pool) or (tie.distance < DISTANT and not has_strayed)

    gauge, loss = _gauged(tie.gauge, before, round.observed[0], round.losses[0])
    if _began_with_outlier(before.state, state, round):
        gauge = UNGAUGED
    if teaches:
        parent = learner.learn(parent, replace(round, losses=[loss]))
    return parent, replace(tie, gauge=gauge, suspect=_own_suspect(tie, gauge, state, parent))


def _gauged(gauge: Gauge, before: Pooled, arm: int, loss: float) -> tuple[Gauge, float]:
    """The gauge after this outcome, and the loss as the parent should see it."""
    parent, own, scale = before.parent, before.state, before.parent.scale
    assert before.pool.outlook is not None
    unit = before.pool.outlook.expected.unit
    expected = expected_loss(parent, arm) if scale.count else loss
    if gauge.count and (arm in parent.down() or arm in own.down() or is_on_trial(parent)):
        # A failure says nothing of the level.
        return gauge, gauge.translated(loss, unit, scale.max_residual)
    gauge = gauge.after(own.scale.clipped(loss), expected)
    if parent.first_extremes is not None or not unit:
        return gauge, loss  # The parent is still finding its scale, and any outlier.
    translated = gauge.translated(loss, unit, scale.max_residual)
    if abs(loss - scale.level) <= scale.max_residual < abs(translated - scale.level) / LIMIT_GROWTH:
        return UNGAUGED.after(loss, expected), loss  # The gauge held an outlier.
    return gauge.watching((translated - expected) / unit), translated


def _own_suspect(
    tie: Tie, gauge: Gauge, state: AutoBanditState, parent: AutoBanditState
) -> int | None:
    """A rise that the parent shares is left to the parent, which settles it once for all."""
    if tie.suspect in fallen(state):
        return tie.suspect
    is_alone = (gauge.has_risen or tie.suspect is not None) and not is_on_trial(parent)
    return suspect_of(state) if is_alone or tie.has_left else None


def _taught_history(
    learner: AutoBandit, before: Pooled, state: AutoBanditState, round: Round
) -> tuple[AutoBanditState, Tie]:
    tie = before.tie
    assert tie is not None
    assert state.history is not None
    parent = history.with_scale_of(learner, before.parent, round, before.state.scale)
    if _began_with_outlier(before.parent, parent, round):
        return replace(parent, history=None), tie
    parent, given = history.with_differences(parent, state.history, tie.history)
    return parent, replace(tie, history=given, departures=None)


def _with_changes(learner: AutoBandit, before: Pooled, after: Pooled, round: Round) -> Pool:
    """The pool, with any change that the round has shown to the parent or to the segment."""
    parent, pool = after.parent, after.pool
    for earlier, later in (before.parent, parent), (before.state, after.state):
        if (found := learner.changes(later))[0] > learner.changes(earlier)[0]:
            pool = replace(pool, reported=pool.reported.after(found[1], round.time))
            break
    if not _has_restarted(before.parent, parent, round):
        return pool
    if _began_with_outlier(before.parent, parent, round):
        return pool.with_new_parent()
    return replace(pool, restarts=pool.restarts + 1, witnesses=pool.teachers)


def _reviewed(learner: AutoBandit, pooled: Pooled, eligible: Positions) -> Pooled:
    """Give the segment's evidence to the census, and see how far it is from the parent."""
    parent, pool, state, tie = pooled.parent, pooled.pool, pooled.state, pooled.tie
    outlook = pool.outlook
    assert tie is not None
    assert outlook is not None
    own, expected = Effects.of(state, len(outlook.plan)), outlook.expected
    if not (comparison := compared(expected, own, tie)):
        return pooled
    evidence = comparison.evidence()
    pool = replace(pool, census=pool.census.updated(tie.evidence, evidence))
    factor = stretch(own, expected.deviation, expected.unit)
    if factor != 1 or own.count >= SETTLED_COUNT:
        tie = replace(tie, gauge=replace(tie.gauge, stretch=factor))

    chances = chances_of(comparison, tie, pool, outlook, eligible)
    shared = parent_plan(learner, parent, outlook, eligible)
    moved = departing(shared, chances, outlook.usual_plan[eligible])[0] - shared
    distance, dissent = float(abs(moved).sum()) / 2, pool.dissent.copy()
    vote = min((tie.outcomes - tie.reviewed) / DISSENT_MEMORY, LARGEST_VOTE)
    dissent[eligible] += vote * (moved - dissent[eligible])
    is_kept = len(eligible) == len(outlook.plan)
    tie = replace(
        tie,
        evidence=evidence,
        departures=Departures(chances, pool.outcomes * (1 + STALE)) if is_kept else None,
        reviewed=tie.outcomes,
        distance=distance,
        has_left=distance > LEFT or (tie.has_left and bool(fallen(parent))),
    )
    if distance > LEFT and dissent[eligible[moved.argmax()]] > OUTVOTED:
        pool = pool.with_new_parent()
        return Pooled(state, replace(pool, outlook=outlook_of(learner, state, pool)), state, tie)
    return Pooled(parent, replace(pool, dissent=dissent), state, tie)
