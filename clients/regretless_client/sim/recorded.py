"""A recorded table of losses, as an environment."""

from collections.abc import Sequence

import numpy as np

from regretless_client.sim.losses import LossSequence, Oblivious
from regretless_client.sim.regret import Floats


def recorded(summary: str, arms: Sequence[str], losses: Floats) -> Oblivious:
    """Replay the rows in order. NaN marks an arm that sat out; a row of them is skipped."""
    rows = losses[~np.isnan(losses).all(axis=1)]
    if not len(rows):
        raise ValueError(f"{summary} has no row with a loss in it.")
    low, high = float(np.nanmin(rows)), float(np.nanmax(rows))
    return Oblivious(
        summary=summary,
        arms=tuple(arms),
        generate=lambda rounds, rng: LossSequence(rows[:rounds], rows[:rounds]),
        loss_range=(low, high if high > low else low + max(1.0, abs(low))),
        length=len(rows),
        bounds_apply=not np.isnan(rows).any(),
    )
