"""The landscapes as environments, in which a player chooses a value for each parameter."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from regretless_client.sim.environment import Environment, Episode, Fields, Move
from regretless_client.sim.landscapes import LANDSCAPES, NOISY_LANDSCAPES, Landscape
from regretless_client.sim.regret import Regret


class _Trials(Episode):
    def __init__(self, landscape: Landscape, rounds: int, seed: int) -> None:
        self._landscape = landscape
        self._rng = np.random.default_rng(seed)
        self._regrets = np.zeros(rounds)

    def play(self, round: int, move: Move) -> Fields:
        assert move.value is not None
        self._regrets[round] = self._landscape.regret(move.value, round)
        return {"loss": self._landscape.loss(move.value, round, self._rng)}

    def regret(self) -> Regret:
        """Points that were not tried have no outcomes, so only the dynamic regret is known."""
        dynamic = self._regrets.cumsum()
        return Regret(dynamic, dynamic, dynamic)

    def figures(self, described: Fields) -> dict[str, float]:
        recommended, last = described.get("recommended"), len(self._regrets) - 1
        regrets = {
            "All trials": self._regrets.mean(),
            "Last tenth": self._regrets[last - last // 10 :].mean(),
            "Recommended": self._landscape.regret(recommended, last) if recommended else math.nan,
        }
        stake = self._landscape.stake
        return {f"{name}, % of random": float(100 * each / stake) for name, each in regrets.items()}


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuning(Environment):
    landscape: Landscape
    arms: tuple[str, ...] = ()
    feedbacks: tuple[str, ...] = ("bandit",)

    @property
    def parameters(self) -> Mapping[str, Mapping[str, object]]:
        return self.landscape.parameters

    def settings(self, feedback: str) -> Fields:
        return {"parameters": self.parameters}

    def start(self, rounds: int, seed: int, feedback: str) -> Episode:
        return _Trials(self.landscape, rounds, seed)


TUNING: Mapping[str, Environment] = {
    f"tune-{name}{suffix}": Tuning(summary=f"{each.summary}{remark}", landscape=each)
    for suffix, remark, landscapes in (
        ("", "", LANDSCAPES),
        ("-noisy", " (noisy)", NOISY_LANDSCAPES),
    )
    for name, each in landscapes.items()
}
