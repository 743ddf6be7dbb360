"""A recorded table of losses, as an environment."""

from operator import attrgetter

import numpy as np

from regretless_client.sim.failure import SimulationError
from regretless_client.sim.losses import LossSequence, Oblivious
from regretless_client.tables import Reading

LARGEST_LOSS = 1e15
NOT_A_TABLE = (
    "The simulator needs every arm's outcome in every round. To see what the service would have "
    "earned on a log or on totals, use `regretless-client evaluate`."
)


def recorded(table: Reading) -> Oblivious:
    """Replay the rows, oldest first. An empty cell's arm is not eligible in that round."""
    if table.feedback != "full" or not table.arms:
        raise SimulationError(f"{table}\n{NOT_A_TABLE}")
    rows = [row for row in table.rounds() if row.outcomes]
    if all(row.time for row in rows):
        rows.sort(key=attrgetter("time"))
    if not rows:
        raise SimulationError("The table has no row with a number in it.")
    rewards = table.require_metric() == "reward"
    cells = np.array(
        [[row.outcomes.get(arm) for arm in table.arms] for row in rows], dtype=np.float64
    )
    if len(too_large := np.argwhere(abs(cells) > LARGEST_LOSS)):
        row, arm = too_large[0]
        raise SimulationError(
            f"Line {rows[row].line}: {cells[row, arm]:g} in column {table.arms[arm]!r} is "
            f"beyond ±{LARGEST_LOSS:g}, the most that the service takes."
        )
    losses = -cells if rewards else cells
    low, high = float(np.nanmin(losses)), float(np.nanmax(losses))
    summary = f"Recorded {'rewards' if rewards else 'losses'}"
    summary += f" from {np.nanmin(cells):g} to {np.nanmax(cells):g}. {str(table).rstrip('.')}"
    return Oblivious(
        summary=summary,
        arms=table.arms,
        generate=lambda rounds, rng: LossSequence(losses[:rounds], losses[:rounds]),
        loss_range=(low, high if high > low else low + max(1.0, abs(low))),
        length=len(losses),
        bounds_apply=not np.isnan(losses).any(),
    )
