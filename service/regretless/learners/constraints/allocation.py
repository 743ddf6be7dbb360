"""The distribution to play when a learner's plan would break a limit.

It is the mixture of least loss whose expected use meets every target, with some exploration.
The losses are tracked here, because a plan does not show them: a learner spends nothing on
comparing the arms below its favourite, and those are the ones that a budget must choose among.

Where losses differ by segment or context, requests should not each meet the limit. They share one
price for it, set by the debt, and each takes the arm whose loss and priced use are least together.

Agrawal and Devanur (2014), "Bandits with concave rewards and convex knapsacks".
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from regretless.learners.common.solvers import normalised
from regretless.learners.constraints.exploration import Priced, exploration
from regretless.learners.constraints.programme import TOLERANCE, Programme, can_sum_to_one
from regretless.learners.constraints.tracked_means import ERRORS, TrackedMeans
from regretless.learners.constraints.usage import Constraint, Limit, constraints_of, silent_arms
from regretless.learners.interface import Floats, Positions

Estimates: TypeAlias = tuple[Floats, Floats]
"""Each eligible arm's expected loss, less any constant, and the outcomes that it is worth."""

LEAST_PLAN = 0.01
PRIOR_COUNT = 3.0
"""An arm's loss starts at the mean of all, as firmly as this many outcomes would hold it."""
OPTIMISM = 0.5
"""In standard errors: how much better than its mean each arm is taken to be."""
POOLED_COUNT = 10.0
"""A request's own estimate starts at the arm's overall mean, as firmly as this."""
FALL, FALL_COUNT = 0.5, 100
"""An arm whose overall loss rose by so many deviations is taken to be failing everywhere, for so
many of its outcomes. No longer, because it may only have been given harder requests."""
OBJECTIVE_CHANCE_RATIO, METRIC_CHANCE_RATIO = 5.0, 1.5
LEAST_SPENDING = 0.01
"""In deviations: what exploring may add to the least possible use, however tight the limit."""


def constrained(
    probabilities: Floats,
    eligible: Positions,
    limits: Sequence[Limit],
    lowest: Floats | None = None,
    highest: Floats | None = None,
    objective: TrackedMeans | None = None,
    local: Estimates | None = None,
) -> Floats:
    """`probabilities` itself if no limit binds. It and the shares have an entry an eligible arm.

    `objective` is of all the problem's losses. Without it, as much of the plan is kept as the
    limits allow. `local` is the learner's estimate for a request that has a segment or a context.
    """
    constraints = constraints_of(limits)
    if not constraints or len(eligible) == 1 or not can_sum_to_one(lowest, highest):
        return probabilities
    rows = [each.excess(each.account.target)[eligible] for each in constraints]
    if objective is None or not objective.scale.deviation:
        noise = [each.tracked.variances()[eligible] for each in constraints]
        return _towards_limits(probabilities, rows, noise, lowest, highest)
    if local is None:
        binds = _could_break(probabilities, rows, lowest, highest)
    else:
        binds = any(prices := [each.account.shared_price(each.unit) for each in constraints])
    for constraint, row in zip(constraints, rows, strict=True):
        if (caps := _caps_on_unknown_arms(constraint, row, objective, eligible)) is not None:
            capped = np.clip(caps, lowest, highest)
            if can_sum_to_one(None, capped):
                highest, binds = capped, binds or bool((probabilities > caps).any())
    if not binds:
        return probabilities

    if local is None:
        losses, variances = _overall_losses(objective)[eligible], objective.variances()[eligible]
        programme = Programme(losses - OPTIMISM * np.sqrt(variances), rows, lowest, highest)
        prices = programme.prices
    else:
        losses, variances = _local_losses(objective, local, eligible)
        priced = losses - OPTIMISM * np.sqrt(variances) + np.dot(prices, rows)
        programme = Programme(priced, (), lowest, highest)

    parts = [Priced(objective, 1.0, OBJECTIVE_CHANCE_RATIO)]
    for constraint, price in zip(constraints, prices, strict=True):
        if price > 0:
            variances += price * price * constraint.tracked.variances()[eligible]
            signed = price * constraint.account.sign
            parts.append(Priced(constraint.tracked, signed, METRIC_CHANCE_RATIO))
    explored = exploration(programme, variances, parts, eligible)
    if lowest is not None:
        explored = np.maximum(explored - lowest, 0.0) * (1 - float(lowest.sum()))
    programme.reserve(explored * _affordable_part(explored, rows) if local is None else explored)
    return _rounded_into(normalised(programme.shares()), lowest, highest)


def _could_break(
    plan: Floats, rows: list[Floats], lowest: Floats | None, highest: Floats | None
) -> bool:
    """A plan that is outside the shares will be moved, perhaps to an arm that is over a limit."""
    if max(row.dot(plan) for row in rows) > 0:
        return True
    is_moved = (lowest is not None and (plan < lowest).any()) or (
        highest is not None and (plan > highest).any()
    )
    return bool(is_moved) and max(row.max() for row in rows) > 0


def _rounded_into(shares: Floats, lowest: Floats | None, highest: Floats | None) -> Floats:
    """A share that rounding left just outside its bounds would have the plan made over again."""
    if lowest is None and highest is None:
        return shares
    rounded = np.clip(shares, lowest, highest)
    return rounded if can_sum_to_one(rounded, rounded) else shares


def _towards_limits(
    plan: Floats,
    rows: list[Floats],
    variances: list[Floats],
    lowest: Floats | None,
    highest: Floats | None,
) -> Floats:
    """The plan, mixed with as little as will do of the distribution that uses least."""
    broken = [(row, over) for row in rows if (over := float(row.dot(plan))) > 0]
    if not broken:
        return plan
    use = np.sum([row for row, _ in broken], axis=0)
    thrifty = normalised(Programme(use, rows, lowest, highest).shares())
    thrifty = _as_far_as(thrifty, _among_equals(thrifty, plan, rows, variances), lowest, highest)
    spare = [(max(0.0, -float(row.dot(thrifty))), over) for row, over in broken]
    kept = max(LEAST_PLAN, min(under / (under + over) for under, over in spare))
    return _rounded_into(kept * plan + (1 - kept) * thrifty, lowest, highest)


def _among_equals(
    thrifty: Floats, plan: Floats, rows: list[Floats], variances: list[Floats]
) -> Floats:
    """Its main arm's share goes to all that may use as little, in the plan's proportions.

    Otherwise the arm that was luckiest would take everything, and starve an experiment.
    """
    main, weights = thrifty.argmax(), plan + TOLERANCE
    for row, noise in zip(rows, variances, strict=True):
        is_slack = (row <= 0) & (row.dot(plan) <= 0)
        weights *= is_slack | (row - row[main] <= ERRORS * np.sqrt(noise + noise[main]))
    shares: Floats = thrifty[main] * normalised(weights)
    return shares + np.where(np.arange(len(plan)) == main, 0.0, thrifty)


def _as_far_as(start: Floats, end: Floats, lowest: Floats | None, highest: Floats | None) -> Floats:
    """The furthest point from `start` to `end` that is within the shares."""
    step, allowed = end - start, np.clip(end, lowest, highest) - start
    moves = abs(step) > TOLERANCE
    return start + step * max(0.0, float((allowed[moves] / step[moves]).min(initial=1.0)))


def _overall_losses(objective: TrackedMeans) -> Floats:
    """In deviations."""
    counts, scale = objective.counts, objective.scale
    return (objective.means - scale.level) / scale.deviation * counts / (counts + PRIOR_COUNT)


def _local_losses(
    objective: TrackedMeans, local: Estimates, eligible: Positions
) -> tuple[Floats, Floats]:
    """In deviations, and their variances. All the traffic shows a failure sooner than one part."""
    overall, (means, counts) = _overall_losses(objective)[eligible], local
    weights, departures = counts / (counts + POOLED_COUNT), means / objective.scale.deviation
    departures -= overall
    changes = objective.last_changes()
    fallen = ((changes[0] > FALL) & (objective.counts < FALL_COUNT))[eligible] if changes else False
    trusted = np.where(fallen, 0.0, weights)
    departures -= trusted.dot(departures) / (float(trusted.sum()) or 1.0)
    losses = overall + departures * np.where(departures > 0, weights, trusted)
    # Exploring pays only in a segment that comes back, so a young one trusts the overall means.
    borrowed = max(0.0, POOLED_COUNT - float(counts.sum()))
    return losses, 1 / (counts + 1 + borrowed)


def _caps_on_unknown_arms(
    constraint: Constraint, row: Floats, objective: TrackedMeans, eligible: Positions
) -> Floats | None:
    """Until its first value comes, which may be late, an arm gets no more than an even share.

    One that never reports is let off if no other arm breaks the limit, or none meets it.
    """
    if constraint.tracked.knows_every_arm:
        return None
    is_unknown = constraint.tracked.counts == 0
    if not row.min() < 0 < row.max():
        is_unknown[silent_arms(constraint.tracked, objective)] = False
    return np.where(is_unknown[eligible], 1 / len(eligible), 1.0)


def _affordable_part(explored: Floats, rows: list[Floats]) -> float:
    """So much of the exploration that the arms which use least can make up for it."""
    part, total = 1.0, float(explored.sum())
    for row in rows:
        least = row.item(row.argmin())
        spent, spare = float(row.dot(explored)) - least * total, max(0.0, -least) + LEAST_SPENDING
        if spent > spare:
            part = min(part, spare / spent)
    return part
