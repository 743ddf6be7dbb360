"""Parameter ranges: how they are declared and changed, and how a learner sees them."""
