"""Environments for slates, duels, graphs, features, switching costs, context and blends."""

from collections.abc import Mapping

from regretless_client.sim.environment import Environment

STRUCTURED: Mapping[str, Environment] = {}
