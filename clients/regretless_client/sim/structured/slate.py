"""Several arms a round, each with a loss of its own."""

from dataclasses import dataclass

import numpy as np

from regretless_client.sim.environment import Episode, Fields, Move, numbered_arms
from regretless_client.sim.regret import Floats, Regret
from regretless_client.sim.structured.gaps import BestFew


@dataclass(frozen=True, kw_only=True, eq=False)
class SlateWorld(BestFew):
    summary: str = "Choose three of ten items, three of which are better by 0.1"
    arms: tuple[str, ...] = numbered_arms(10)
    picks: int = 3

    def settings(self, feedback: str) -> Fields:
        return {**super().settings(feedback), "choose": self.picks}

    def start(self, rounds: int, seed: int, feedback: str) -> Episode:
        return _SlateEpisode(self, rounds, seed)


class _SlateEpisode(Episode):
    def __init__(self, world: SlateWorld, rounds: int, seed: int) -> None:
        self._world, self._sequence = world, world.draw(rounds, seed)
        self._slates = np.zeros((rounds, world.picks), dtype=np.intp)

    def play(self, round: int, move: Move) -> Fields:
        self._slates[round] = move.arms
        losses = self._sequence.losses[round].tolist()
        return {"losses": {self._world.arms[arm]: losses[arm] for arm in move.arms}}

    def regret(self) -> Regret:
        losses, means = self._sequence.losses, self._sequence.means
        return Regret(
            realised=self._suffered(losses) - self._best_slate(losses.cumsum(axis=0)),
            pseudo=self._suffered(means) - self._best_slate(means.cumsum(axis=0)),
            dynamic=self._suffered(means) - self._best_slate(means).cumsum(),
        )

    def _suffered(self, table: Floats) -> Floats:
        return np.cumsum(np.take_along_axis(table, self._slates, axis=1).sum(axis=1))

    def _best_slate(self, table: Floats) -> Floats:
        totals: Floats = np.sort(table, axis=1)[:, : self._world.picks].sum(axis=1)
        return totals
