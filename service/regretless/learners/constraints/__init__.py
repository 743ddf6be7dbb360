"""Limits on the means of other metrics, such as cost, as a step after any learner's plan."""

from regretless.learners.constraints.allocation import constrained
from regretless.learners.constraints.feasibility import is_infeasible
from regretless.learners.constraints.tracked_means import TrackedMeans
from regretless.learners.constraints.usage import Bounds, Usage

__all__ = ["Bounds", "TrackedMeans", "Usage", "constrained", "is_infeasible"]
