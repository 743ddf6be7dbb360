"""Several arms a round, each with a loss of its own."""

from dataclasses import dataclass

import numpy as np

from regretless_client.sim.environment import Episode, Fields, Move, numbered_arms
from regretless_client.sim.losses import LossSequence, coin_flips, every_round
from regretless_client.sim.regret import Flags, Floats, Regret
from regretless_client.sim.structured.drift import Drift
from regretless_client.sim.structured.gaps import BestFew


@dataclass(frozen=True, kw_only=True, eq=False)
class SlateWorld(BestFew):
    summary: str = "Choose three of ten items, three of which are better by 0.1"
    arms: tuple[str, ...] = numbered_arms(10)
    picks: int = 3
    seen: tuple[float, ...] | None = None
    """The chance that each slot is looked at, if that is not certain."""
    unseen_loss: float = 1.0
    """Of a slot that is not looked at."""

    def settings(self, feedback: str) -> Fields:
        return {**super().settings(feedback), "choose": self.picks}

    def start(self, rounds: int, seed: int, feedback: str) -> Episode:
        return _SlateEpisode(self, rounds, seed)


@dataclass(frozen=True, kw_only=True, eq=False)
class SlotsWorld(SlateWorld):
    """A click is a loss of 0, and no click a loss of 1."""

    summary: str = "Fill three slots, seen 100, 50 and 25% of the time, from eight items"
    arms: tuple[str, ...] = numbered_arms(8)
    drift: Drift = Drift.STABLE
    seen: tuple[float, ...] | None = (1.0, 0.5, 0.25)
    mean_losses: tuple[float, ...] = (0.9, 0.88, 0.86, 0.84, 0.82, 0.8, 0.78, 0.7)
    """Of each item, when it is looked at."""

    def draw(self, rounds: int, seed: int) -> LossSequence:
        rng = np.random.default_rng(seed)
        # Ties go to the first arms, so the best must be in no fixed position.
        return coin_flips(every_round(rng.permutation(self.mean_losses), rounds), rng)


class _SlateEpisode(Episode):
    def __init__(self, world: SlateWorld, rounds: int, seed: int) -> None:
        self._world, self._sequence = world, world.draw(rounds, seed)
        self._slates = np.zeros((rounds, world.picks), dtype=np.intp)
        self._chances = np.array(world.seen or [1.0] * world.picks)
        self._is_seen = np.random.default_rng([seed, 3]).random(self._slates.shape) < self._chances

    def play(self, round: int, move: Move) -> Fields:
        world, self._slates[round] = self._world, move.arms
        losses = np.where(
            self._is_seen[round], self._sequence.losses[round, move.arms], world.unseen_loss
        )
        names = (world.arms[arm] for arm in move.arms)
        return {"losses": dict(zip(names, losses.tolist(), strict=True))}

    def regret(self) -> Regret:
        # Measured from the loss of an unseen slot, which then adds nothing.
        losses = self._sequence.losses - self._world.unseen_loss
        means = self._sequence.means - self._world.unseen_loss
        expected = self._suffered(means, self._chances)
        return Regret(
            realised=self._suffered(losses, self._is_seen) - self._best_page(losses.cumsum(axis=0)),
            pseudo=expected - self._best_page(means.cumsum(axis=0)),
            dynamic=expected - self._best_page(means).cumsum(),
        )

    def _suffered(self, table: Floats, seen: Floats | Flags) -> Floats:
        return np.cumsum((np.take_along_axis(table, self._slates, axis=1) * seen).sum(axis=1))

    def _best_page(self, table: Floats) -> Floats:
        totals: Floats = np.sort(table)[:, : self._world.picks] @ np.sort(self._chances)[::-1]
        return totals
