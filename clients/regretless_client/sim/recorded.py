"""A recorded table of losses, as an environment."""

import numpy as np

from regretless_client.sim.failure import SimulationError
from regretless_client.sim.losses import LossSequence, Oblivious
from regretless_client.tables import LossTable


def recorded(table: LossTable, *, rewards: bool = False) -> Oblivious:
    """Replay the rows in order. An empty cell's arm is not eligible in that round."""
    cells = np.array([row.losses for row in table], dtype=np.float64)
    if not len(cells):
        raise SimulationError("The table has no row with a number in it.")
    losses = -cells if rewards else cells
    low, high = float(np.nanmin(losses)), float(np.nanmax(losses))
    summary = f"Recorded {'rewards' if rewards else 'losses'}"
    summary += f" from {np.nanmin(cells):g} to {np.nanmax(cells):g}"
    if table.ignored:
        summary += f". Columns that are not arms: {', '.join(map(repr, table.ignored))}"
    return Oblivious(
        summary=summary,
        arms=table.arms,
        generate=lambda rounds, rng: LossSequence(losses[:rounds], losses[:rounds]),
        loss_range=(low, high if high > low else low + max(1.0, abs(low))),
        length=len(losses),
        bounds_apply=not np.isnan(losses).any(),
    )
