"""Segments that pool their evidence."""

from regretless.learners.pooling.pooled import can_pool, changes, learn, plan
from regretless.learners.pooling.states import Pool, Pooled, Tie

__all__ = ["Pool", "Pooled", "Tie", "can_pool", "changes", "learn", "plan"]
