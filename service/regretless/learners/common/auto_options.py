"""The options of every learner that follows change."""

from regretless.learners.interface import Options


class AutoOptions(Options):
    recover: bool = True
    """Forget the past when the best arm changes."""
