"""The service's own plain learners as players, in this process."""

from typing import Any

import numpy as np

from regretless.learners.interface import Kind, Note, Round, Setup
from regretless.learners.registry import LEARNERS
from regretless.learners.sampling import Sampler
from regretless_client.sim.environment import Environment, Episode, Fields, Move


class Contestant:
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


class Ours(Contestant):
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
