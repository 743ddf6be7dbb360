"""A segment plays the parent's plan at first, and its own as its evidence grows."""

from typing import Any

from regretless.learners.bandit.auto import AutoBandit
from regretless.learners.interface import Context, Learner, Plan, Positions, Round
from regretless.learners.pooling.states import Pool, Pooled, Tie

HALF_WAY = 1000.0


def can_pool(learner: Learner[Any, Any]) -> bool:
    return isinstance(learner, AutoBandit)


def plan(
    learner: Learner[Any, Any], pooled: Pooled, eligible: Positions, context: Context | None
) -> Plan:
    shared = learner.plan(pooled.parent, eligible, context).probabilities
    own = learner.plan(pooled.state, eligible, context).probabilities
    count = pooled.state.scale.count
    return Plan(shared + (own - shared) * (count / (count + HALF_WAY)))


def learn(learner: Learner[Any, Any], pooled: Pooled, round: Round) -> Pooled:
    return Pooled(
        learner.learn(pooled.parent, round),
        Pool(pooled.pool.outcomes + round.count),
        learner.learn(pooled.state, round),
        Tie((pooled.tie.outcomes if pooled.tie else 0.0) + round.count),
    )


def changes(learner: Learner[Any, Any], pooled: Pooled) -> tuple[int, int]:
    """As `Learner.changes`, for the whole problem. Only `learn` raises the count."""
    return learner.changes(pooled.parent)
