"""Who makes the decisions: a team of players that is asked about many of them at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from regretless_client.sim.entrants import Entrant
from regretless_client.sim.environment import Episode, Fields, Move


@dataclass(frozen=True, eq=False)
class Seat:
    """One algorithm on one seed."""

    entrant: Entrant
    seed: int
    episode: Episode


Turn = tuple[Seat, int]
"""A seat and a round."""


class Team(Protocol):
    @property
    def seats(self) -> Sequence[Seat]: ...

    def choose(self, turns: Sequence[Turn]) -> Sequence[Move]: ...

    def learn(self, outcomes: Sequence[tuple[Turn, Fields]]) -> None:
        """Return only once the outcomes shape later decisions."""


class Player(Protocol):
    def choose(self, round: int) -> Move: ...

    def learn(self, round: int, outcome: Fields) -> None: ...


class LocalTeam:
    """Players that run in this process."""

    def __init__(self, players: dict[Seat, Player]) -> None:
        self.seats = list(players)
        self._players = players

    def choose(self, turns: Sequence[Turn]) -> Sequence[Move]:
        return [self._players[seat].choose(round) for seat, round in turns]

    def learn(self, outcomes: Sequence[tuple[Turn, Fields]]) -> None:
        for (seat, round), outcome in outcomes:
            self._players[seat].learn(round, outcome)
