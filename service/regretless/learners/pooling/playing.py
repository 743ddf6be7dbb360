"""A segment's plan: the parent's, less the shares of arms that may be better in this segment.

A segment that has departed for long hands over to its own learner, which is the safer one when the
world is not as the model says. So does one that has most of the traffic, or an outage of its own.
"""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace

from regretless.learners.bandit.auto import AutoBandit, AutoBanditState
from regretless.learners.common.scale_free import MOST_PROBING
from regretless.learners.interface import Context, Floats, Learner, Plan, Positions
from regretless.learners.pooling.departures import Comparison, Expectation
from regretless.learners.pooling.effects import Effects, fallen, stretch, suspect_of
from regretless.learners.pooling.states import Outlook, Pool, Pooled, Tie

HANDOVER = 3000.0
"""The outcomes after which a segment that has departed is half in its own learner's hands."""
SUSPICION = 400.0
"""With a share s of the traffic among k segments, the odds of differing grow by SUSPICION · s/k."""
FAIR_TRIALS = 2.0
"""With so many outcomes of the parent's best arm, a segment may depart half way."""
SENIORITY = 8.0
"""A change shown by segments this many times younger may be only their arrival."""
NEGLIGIBLE = 0.01
"""A smaller part for the segment's own learner is not worth solving for."""
LONGEST_REVIEW_INTERVAL = 32
"""A segment is compared with the parent at least once in so many of its outcomes."""


def plan(
    learner: Learner[Any, Any], pooled: Pooled, eligible: Positions, context: Context | None
) -> Plan:
    assert isinstance(learner, AutoBandit)
    outlook = pooled.pool.outlook or outlook_of(learner, pooled.parent, pooled.pool)
    state, tie = caught_up(learner, pooled)
    share = tie.outcomes / max(pooled.pool.outcomes, outlook.outcomes, 1.0)
    has_learned_alone = pooled.tie is None and tie.outcomes
    if share >= 1 or has_learned_alone or tie.suspect in fallen(state):
        return learner.plan(state, eligible, context)

    shared = parent_plan(learner, pooled.parent, outlook, eligible)
    kept = tie.departures
    if kept and pooled.pool.outcomes < kept.expires and len(eligible) == len(kept.shares):
        chances = kept.shares
    elif comparison := compared(outlook.expected, Effects.of(state, len(outlook.plan)), tie):
        chances = chances_of(comparison, tie, pooled.pool, outlook, eligible)
    else:
        chances = np.zeros(len(eligible))
    shares, departed = departing(shared, chances, outlook.usual_plan[eligible])
    if tie.suspect is not None and (probes := learner.probes(state, context)) is not None:
        probes = probes[eligible]
        probes /= max(1.0, float(probes.sum()) / MOST_PROBING)
        shares = shares * (1 - float(probes.sum())) + probes
    own_part = max(departed**2 * tie.outcomes / (tie.outcomes + HANDOVER), share**4)
    if own_part > NEGLIGIBLE:
        alone = learner.plan(state, eligible, context).probabilities
        shares = shares * (1 - own_part) + alone * own_part
    return Plan(shares)


def outlook_of(learner: AutoBandit, parent: AutoBanditState, pool: Pool) -> Outlook:
    arms = len(learner.setup.prior)
    effects = Effects.of(parent, arms)
    shares = learner.plan(parent, np.arange(arms), None).probabilities
    return Outlook(
        shares,
        pool.outlook.usual_plan if pool.outlook and is_on_trial(parent) else shares,
        Expectation.of(effects, pool.census),
        pool.outcomes or effects.count,
    )


def caught_up(learner: AutoBandit, pooled: Pooled) -> tuple[AutoBanditState, Tie]:
    """When the parent finds a change, the segments that follow it forget what came before."""
    state, tie, pool = pooled.state, pooled.tie, pooled.pool
    if tie is None:
        return state, Tie.new(pool, Effects.of(state, len(learner.setup.prior)).count)
    if tie.restarts == pool.restarts:
        return state, tie
    if tie.restarts >= pool.replaced and (
        tie.has_left or tie.suspect is not None or is_majority(tie, pool)
    ):
        return state, replace(tie, restarts=pool.restarts, history=None, departures=None)
    if tie.restarts < pool.replaced or tie.outcomes > SENIORITY * pool.witnesses:
        fresh, due = Tie.new(pool, tie.outcomes), tie.outcomes - LONGEST_REVIEW_INTERVAL
        return state, replace(fresh, evidence=tie.evidence, reviewed=max(due, 0.0))
    return learner.start(), Tie.new(pool, 0.0, tie.gauge)


def is_on_trial(state: AutoBanditState) -> bool:
    return suspect_of(state) is not None


def is_majority(tie: Tie, pool: Pool) -> bool:
    return 2 * tie.outcomes > pool.outcomes


def parent_plan(
    learner: AutoBandit, parent: AutoBanditState, outlook: Outlook, eligible: Positions
) -> Floats:
    if len(eligible) == len(outlook.plan):
        return outlook.plan
    return learner.plan(parent, eligible, None).probabilities


def compared(expected: Expectation, own: Effects, tie: Tie) -> Comparison | None:
    """None while there is nothing to compare, or no scale to compare by."""
    if not (own.count and expected.unit):
        return None
    factor = stretch(own, expected.deviation, expected.unit)
    return Comparison.of(expected, own, factor, tie.gauge.offset, tie.gauge.count)


def chances_of(
    comparison: Comparison, tie: Tie, pool: Pool, outlook: Outlook, eligible: Positions
) -> Floats:
    """The share of the segment's plan that each eligible arm may take from the parent."""
    # One of a few large segments has little to gain from the others, and much to lose.
    weight = tie.outcomes / (pool.outcomes * pool.census.segments or math.inf)
    # Or one unlucky outcome could keep it from the parent's best arm for good.
    trials = comparison.counts.item(eligible[outlook.usual_plan[eligible].argmax()])
    freedom = 1 - 1 / (1 + (trials / FAIR_TRIALS) ** 2)
    return comparison.departures(eligible, 1 + SUSPICION * weight) * freedom


def departing(shared: Floats, chances: Floats, usual_plan: Floats) -> tuple[Floats, float]:
    """The plan after each arm has taken its chance of being the best, and the total that they took.

    This is Thompson sampling, except that the parent's best arm takes nothing. A segment that
    agrees on that arm thus plays the parent's whole plan, with its exploration and its probes.
    """
    taken = chances.copy()
    taken[usual_plan.argmax()] = 0.0
    total = min(float(taken.sum()), 1.0)
    return shared * (1 - total) + taken, total
