"""Environments for slates, duels, graphs, features, switching costs, context and blends."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regretless_client.sim.environment import Environment
from regretless_client.sim.structured.blend import FORECASTERS, BlendWorld
from regretless_client.sim.structured.contextual import ContextualWorld
from regretless_client.sim.structured.drift import Drift
from regretless_client.sim.structured.duel import DuelWorld
from regretless_client.sim.structured.graph import GraphWorld
from regretless_client.sim.structured.linear import LinearWorld
from regretless_client.sim.structured.slate import SlateWorld, SlotsWorld
from regretless_client.sim.structured.switching import SwitchingWorld


def _worlds_with(drift: Drift) -> dict[str, Environment]:
    worlds: dict[str, Environment] = {
        "slate": SlateWorld(drift=drift),
        "duel": DuelWorld(drift=drift),
        "graph": GraphWorld(drift=drift),
        "linear": LinearWorld(drift=drift),
        "switching": SwitchingWorld(drift=drift),
        "contextual": ContextualWorld(drift=drift),
    }
    suffix, summary_suffix = drift.value
    return {
        name + suffix: replace(world, summary=world.summary + summary_suffix)
        for name, world in worlds.items()
    }


BLENDS: Mapping[str, BlendWorld] = {
    "blend": BlendWorld(
        summary="12 equally good forecasters with independent errors",
        deviations=np.ones(FORECASTERS),
    ),
    "blend-uneven": BlendWorld(
        summary="12 forecasters whose independent errors range from 0.5 to 3",
        deviations=np.linspace(0.5, 3, FORECASTERS),
    ),
}

STRUCTURED: Mapping[str, Environment] = dict(
    sorted(
        [pair for drift in Drift for pair in _worlds_with(drift).items()]
        + [*BLENDS.items(), ("slate-slots", SlotsWorld())]
    )
)
