"""Teaching the parent history that came with no probabilities.

Such history may be in any order, and a segment's part of it may favour any arm. So the parent gets
only the differences between arms within each segment. They are worked out afresh after each row,
and replace those that the segment gave before.
"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.bandit.auto import AutoBandit, AutoBanditState
from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.interface import Round
from regretless.learners.pooling.effects import aligned


def with_scale_of(
    learner: AutoBandit, parent: AutoBanditState, round: Round, before: LossScale
) -> AutoBanditState:
    """Add to the parent's spread what the row adds to the segment's, whose scale was `before`."""
    loss, count = round.losses[0], round.count
    residual = before.residual(loss, count) * math.sqrt(before.count / (before.count + count))
    level = parent.scale.level if parent.scale.count else loss
    taught = learner.learn(parent, replace(round, losses=[level + residual]))
    return replace(taught, history=parent.history)


def with_differences(
    parent: AutoBanditState, own: ArmMeans, given: ArmMeans | None
) -> tuple[AutoBanditState, ArmMeans]:
    """The parent with the segment's history in place of what was `given`, and what is given now."""
    others = parent.history or ArmMeans.empty(len(own.counts))
    if given and parent.history:
        others = others.merged(ArmMeans(-np.minimum(given.counts, others.counts), given.means))
    # An arm is known no better than the arms that it is compared with.
    counts = np.minimum(own.counts, own.counts.sum() - own.counts)
    given = aligned(ArmMeans(counts, own.means), others)
    return replace(parent, history=others.merged(given)), given
