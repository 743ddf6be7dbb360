"""Pages whose slots differ. Each case has a world, and a number of pages."""

from dataclasses import replace

import numpy as np

from regretless_client.sim.environment import numbered_arms
from regretless_client.sim.structured.slate import SlotsWorld
from tests.support.play import regret

_BASE = SlotsWorld()
_RATES = 1 - np.array(_BASE.mean_losses)

SLOT_CASES = {
    "Seen 100, 50, 25%": (_BASE, 6_000),
    "Seen 25, 50, 100%": (replace(_BASE, seen=(0.25, 0.5, 1.0)), 6_000),
    "All seen": (replace(_BASE, seen=(1.0, 1.0, 1.0)), 6_000),
    "Clicks ten times rarer": (replace(_BASE, mean_losses=tuple(1 - _RATES / 10)), 30_000),
    "Complaints, where fewer is better": (
        replace(_BASE, mean_losses=tuple(0.4 - _RATES), unseen_loss=0.0),
        6_000,
    ),
    "6 of 20, seen 100 down to 20%": (
        SlotsWorld(
            arms=numbered_arms(20),
            picks=6,
            seen=(1.0, 0.7, 0.5, 0.4, 0.3, 0.2),
            mean_losses=tuple(1 - 0.35 * 0.88 ** np.arange(20)),
        ),
        6_000,
    ),
}


def events_a_page(world: SlotsWorld, pages: int, seed: int) -> tuple[float, float, float]:
    """The expected clicks, or complaints, of the service, of a random page and of the best one."""
    seen, losses = np.sort(world.seen or ())[::-1], np.sort(world.mean_losses) - world.unseen_loss
    best = losses[: world.picks] @ seen
    return (
        abs(best + regret(world, pages, seed) / pages),
        abs(losses.mean() * seen.sum()),
        abs(best),
    )
