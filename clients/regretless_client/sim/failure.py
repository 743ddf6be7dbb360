"""The simulator's own error."""

from regretless_client import RegretlessError


class SimulationError(RegretlessError):
    """The simulation cannot go on. The message is for the user."""
