"""The loop: select, play, and feed back, on time or late or never."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from regretless_client.sim.environment import Environment, Fields
from regretless_client.sim.players import Seat, Team, Turn
from regretless_client.sim.regret import Floats

SHARE_PERIODS = 50


@dataclass(frozen=True)
class Schedule:
    """When decisions are made and when their outcomes arrive."""

    rounds: int
    delay: int = 0
    """Further decisions made before a decision's feedback is sent."""
    drop: float = 0.0
    """The chance that a round's feedback is never sent, whatever its loss."""
    batch: int = 1
    """Rounds decided together, with no learning in between."""

    @property
    def prompt(self) -> bool:
        """Every outcome is learned before the next decision."""
        return not self.delay and not self.drop and self.batch == 1

    @property
    def periods(self) -> int:
        """The number of equal stretches in which traffic is counted."""
        return min(SHARE_PERIODS, self.rounds)


class _Game:
    """One team's play, and the outcomes that it has yet to hear."""

    def __init__(self, team: Team, environment: Environment, schedule: Schedule) -> None:
        self._team, self._schedule = team, schedule
        self._unsent: deque[tuple[Turn, Fields]] = deque()
        self._dropped = {
            seed: np.random.default_rng([seed, 2]).random(schedule.rounds) < schedule.drop
            for seed in {seat.seed for seat in team.seats}
        }
        shape = schedule.periods, len(environment.arms)
        self.traffic = {seat: np.zeros(shape) for seat in team.seats}

    def play(self, rounds: range) -> None:
        turns = [(seat, round) for round in rounds for seat in self._team.seats]
        for (seat, round), move in zip(turns, self._team.choose(turns), strict=True):
            outcome = seat.episode.play(round, move)
            if not self._dropped[seat.seed][round]:
                self._unsent.append(((seat, round), outcome))
            traffic = self.traffic[seat][round * self._schedule.periods // self._schedule.rounds]
            if seat.entrant.feedback == "blend":
                traffic += move.distribution
            else:
                for arm in move.arms:
                    traffic[arm] += 1

    def feed_back(self, before_round: int) -> None:
        due = []
        while self._unsent and self._unsent[0][0][1] < before_round:
            due.append(self._unsent.popleft())
        if due:
            self._team.learn(due)


def play(
    teams: Sequence[Team],
    environment: Environment,
    schedule: Schedule,
    advance: Callable[[int], None] = lambda rounds: None,
) -> dict[Seat, Floats]:
    """Play every seat's episode to its end. Returns how often it chose each arm in each period."""
    games = [_Game(team, environment, schedule) for team in teams if team.seats]
    for first in range(0, schedule.rounds, schedule.batch):
        rounds = range(first, min(first + schedule.batch, schedule.rounds))
        for game in games:
            game.play(rounds)
            game.feed_back(rounds.stop - schedule.delay)
        advance(len(rounds))
    for game in games:
        game.feed_back(schedule.rounds)
    return {seat: traffic for game in games for seat, traffic in game.traffic.items()}
