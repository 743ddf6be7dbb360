"""Experiments that end: which arm is best, by how much, and where traffic will settle it soonest.

Arms are positions and outcomes are losses, as for a learner. docs/experiments.md gives the method.
"""

from regretless.learners.experiment.allocation import allocation
from regretless.learners.experiment.evidence import MAX_ARMS, Evidence
from regretless.learners.experiment.lifts import Lift, lift
from regretless.learners.experiment.split import underreported_arms
from regretless.learners.experiment.verdict import Standing, standing

__all__ = [
    "MAX_ARMS",
    "Evidence",
    "Lift",
    "Standing",
    "allocation",
    "lift",
    "standing",
    "underreported_arms",
]
