"""Segments that pool their evidence.

A *parent* learner is taught by all segments, and each segment also keeps a plain learner of its
own. A segment plays the parent's plan, except as far as it is likely to have a better arm.

- `effects` reads what a learner knows of the arms, in a form that can be compared.
- `departures` weighs whether a segment differs, and learns how often and how far segments do.
- `gauge` puts a segment's losses on the parent's level and scale, and notices when they stray.
- `history` does the same for history that has no order.
- `playing` makes a segment's plan from these, and `learning` keeps them up to date.
"""

from regretless.learners.pooling.learning import can_pool, changes, learn
from regretless.learners.pooling.playing import plan
from regretless.learners.pooling.states import Pool, Pooled, Tie

__all__ = ["Pool", "Pooled", "Tie", "can_pool", "changes", "learn", "plan"]
