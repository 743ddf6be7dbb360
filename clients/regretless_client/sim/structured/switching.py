"""A bandit that charges for every change of arm."""

from dataclasses import dataclass

import numpy as np

from regretless_client.sim.environment import Episode, Fields, Move, numbered_arms
from regretless_client.sim.losses import LossEpisode
from regretless_client.sim.regret import Regret
from regretless_client.sim.structured.gaps import BestFew


@dataclass(frozen=True, kw_only=True, eq=False)
class SwitchingWorld(BestFew):
    summary: str = "Eight arms, one better by 0.1, and a cost of 1 for each change of arm"
    arms: tuple[str, ...] = numbered_arms(8)
    cost: float = 1.0

    def settings(self, feedback: str) -> Fields:
        return {**super().settings(feedback), "switching_cost": self.cost}

    def start(self, rounds: int, seed: int, feedback: str) -> Episode:
        return _SwitchingEpisode(self, rounds, seed)


class _SwitchingEpisode(LossEpisode):
    def __init__(self, world: SwitchingWorld, rounds: int, seed: int) -> None:
        super().__init__(world.arms, world.draw(rounds, seed), "bandit")
        self._cost = world.cost
        self._played = np.zeros(rounds, dtype=np.intp)

    def play(self, round: int, move: Move) -> Fields:
        self._played[round] = move.arms[0]
        # The draw is scored, not the distribution: a held arm is not drawn afresh each round.
        return super().play(round, Move(move.arms))

    def regret(self) -> Regret:
        paid = self._cost * np.cumsum(np.diff(self._played, prepend=self._played[0]) != 0)
        free = super().regret()
        return Regret(free.realised + paid, free.pseudo + paid, free.dynamic + paid)
