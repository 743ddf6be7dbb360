"""The scoreboard's players: the service's own learners, and the libraries they compete with."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from river import bandit
from vowpalwabbit import Workspace  # type: ignore[import-untyped]

from regretless.learners.interface import Kind, Note, Round, Setup
from regretless.learners.registry import LEARNERS
from regretless.learners.sampling import Sampler
from regretless_client.sim.environment import Environment, Episode, Fields, Move
from regretless_client.sim.players import Player


class _Contestant:
    def __init__(self, world: Environment, episode: Episode, seed: int) -> None:
        self._world, self._episode = world, episode
        self._everyone = list(range(len(world.arms)))
        self._rng = np.random.default_rng([seed, 1])
        self._waiting: dict[int, Any] = {}

    def _eligible(self, round: int) -> list[int]:
        return list(self._episode.eligible(round) or self._everyone)

    def _in_unit_range(self, loss: float) -> float:
        low, high = self._world.loss_range
        return (loss - low) / (high - low)


class Ours(_Contestant):
    """Any plain learner of the service. Only those that need the range are told it."""

    def __init__(
        self, world: Environment, episode: Episode, seed: int, name: str, kind: Kind, **options: Any
    ) -> None:
        super().__init__(world, episode, seed)
        learner, arms = LEARNERS[name, kind], len(world.arms)
        self._learner = learner(learner.options_type(**options), Setup(np.full(arms, 1 / arms)))
        self._state = self._learner.start()
        self._places = {arm: place for place, arm in enumerate(world.arms)}

    def choose(self, round: int) -> Move:
        learner, eligible = self._learner, np.array(self._eligible(round))
        played = learner.plan(self._state, eligible, None).probabilities
        [place] = Sampler(played).draw(self._rng.random())
        chosen, note = [eligible.item(place)], Note()
        if learner.takes_notes:
            note = learner.note(self._state, eligible, played, chosen, None)
        self._waiting[round] = eligible, chosen, [played.item(place)], note
        if not self._episode.needs_distribution:
            return Move(chosen)
        return Move(chosen, np.bincount(eligible, played, len(self._everyone)).astype(np.float64))

    def learn(self, round: int, outcome: Fields) -> None:
        eligible, chosen, probabilities, note = self._waiting.pop(round)
        if "loss" in outcome:
            observed, losses = chosen, [outcome["loss"]]
        else:
            observed = [self._places[arm] for arm in outcome["losses"]]
            losses = list(outcome["losses"].values())
        if not self._learner.scale_free:
            losses = [self._in_unit_range(loss) for loss in losses]
        feedback = Round(eligible, chosen, probabilities, observed, losses, note)
        self._state = self._learner.learn(self._state, feedback)


class Thompson(_Contestant):
    """River's, with Beta posteriors. A loss inside the range becomes a weighted coin flip."""

    def __init__(self, world: Environment, episode: Episode, seed: int) -> None:
        super().__init__(world, episode, seed)
        self._policy = bandit.ThompsonSampling(seed=seed)

    def choose(self, round: int) -> Move:
        arm = self._waiting[round] = self._policy.pull(self._eligible(round))
        return Move([int(arm)])

    def learn(self, round: int, outcome: Fields) -> None:
        won = self._rng.random() >= self._in_unit_range(outcome["loss"])
        self._policy.update(self._waiting.pop(round), won)


class SquareCb(_Contestant):
    """Vowpal Wabbit's, at its defaults. It expects costs from −1 to 0."""

    def __init__(self, world: Environment, episode: Episode, seed: int) -> None:
        super().__init__(world, episode, seed)
        self._model = Workspace("--cb_explore_adf --squarecb --quiet")

    def choose(self, round: int) -> Move:
        eligible = self._eligible(round)
        lines = [f"| arm{arm}" for arm in eligible]
        played = np.array(self._model.predict(lines))
        [place] = Sampler(played / played.sum()).draw(self._rng.random())
        self._waiting[round] = lines, place, played[place]
        return Move([eligible[place]])

    def learn(self, round: int, outcome: Fields) -> None:
        lines, place, probability = self._waiting.pop(round)
        lines[place] = f"0:{self._in_unit_range(outcome['loss']) - 1}:{probability} {lines[place]}"
        self._model.learn(lines)


Entry = Callable[[Environment, Episode, int], Player]


def play(player: Player, episode: Episode, rounds: int, delay: int) -> None:
    """Each outcome is learned after `delay` more decisions."""
    waiting: deque[tuple[int, Fields]] = deque()
    for round in range(rounds):
        waiting.append((round, episode.play(round, player.choose(round))))
        if len(waiting) > delay:
            player.learn(*waiting.popleft())
