"""Carrying per-arm arrays over to a changed set of arms."""

from collections.abc import Callable

import numpy as np

from regretless.learners.interface import NEW_ARM, Floats, Positions


def carry(values: Floats, origin: Positions, new: float = 0.0) -> Floats:
    """Each surviving arm's value at its new position, and `new` for the others."""
    return np.where(origin == NEW_ARM, new, values[origin])


def new_position(arm: int, origin: Positions) -> int | None:
    """None if the arm was removed."""
    found = np.flatnonzero(origin == arm)
    return found.item() if len(found) else None


def carry_losses(
    losses: Floats, origin: Positions, prior: Floats, entry_loss: Callable[[Floats, Floats], float]
) -> Floats:
    """Like `carry`. New arms start at `entry_loss` of the survivors' losses and prior."""
    kept = origin != NEW_ARM
    return carry(losses, origin, entry_loss(losses[origin[kept]], prior[kept]))
