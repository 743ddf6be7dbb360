"""Limits on the means of other metrics, such as cost, as a step after any learner's plan."""

from regretless.learners.constraints.allocation import constrained
from regretless.learners.constraints.feasibility import (
    is_infeasible,
    is_kept_by,
    is_review_due,
    written_off,
)
from regretless.learners.constraints.tracked_means import TrackedMeans
from regretless.learners.constraints.usage import Bounds, Limit, Offer, Usage, silent_arms

__all__ = [
    "Bounds",
    "Limit",
    "Offer",
    "TrackedMeans",
    "Usage",
    "constrained",
    "is_infeasible",
    "is_kept_by",
    "is_review_due",
    "silent_arms",
    "written_off",
]
