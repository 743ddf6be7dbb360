"""Players that are problems on a server. All of them share each batch request."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import cast

import numpy as np

from regretless_client import (
    Client,
    Decision,
    FeedbackRequest,
    InvalidRequestError,
    NotFoundError,
    RegretlessError,
    SelectRequest,
)
from regretless_client.sim.environment import Environment, Fields, Move
from regretless_client.sim.failure import SimulationError
from regretless_client.sim.players import Seat, Turn
from regretless_client.sim.published import PUBLISHED_FEEDBACK

LONGEST_STEM = 120
"""Leaves room for a counter in a name's 128 characters."""


class ServedTeam:
    def __init__(self, client: Client, arms: Sequence[str], problems: dict[Seat, str]) -> None:
        self.seats = list(problems)
        self.problems = problems
        self._client = client
        self._arms = arms
        self._positions = {arm: position for position, arm in enumerate(arms)}

    def choose(self, turns: Sequence[Turn]) -> Sequence[Move]:
        decisions = self._client.select_batch([self._select(*turn) for turn in turns])
        return [self._move(decision) for decision in decisions]

    def learn(self, outcomes: Sequence[tuple[Turn, Fields]]) -> None:
        self._client.feedback_batch(
            cast(FeedbackRequest, self._address(*turn) | outcome) for turn, outcome in outcomes
        )

    def _address(self, seat: Seat, round: int) -> Fields:
        # The draw depends on the id, so a fixed one makes the run repeatable.
        return {"problem": self.problems[seat], "decision_id": f"round-{round + 1:09}"}

    def _select(self, seat: Seat, round: int) -> SelectRequest:
        request = cast(SelectRequest, self._address(seat, round))
        if not seat.entrant.plain:
            request["context"] = seat.episode.context(round)
        if (eligible := seat.episode.eligible(round)) is not None:
            request["eligible"] = [self._arms[arm] for arm in eligible]
        if seat.episode.needs_distribution:
            request["include_distribution"] = True
        return request

    def _move(self, decision: Decision) -> Move:
        chosen = [choice.arm for choice in decision.choices] or [decision.arm]
        shares = decision.distribution
        return Move(
            [self._positions[arm] for arm in chosen],
            None if shares is None else np.array([shares.get(arm, 0.0) for arm in self._arms]),
        )


@contextmanager
def served_team(
    client: Client, environment: Environment, seats: Sequence[Seat], prefix: str, *, keep: bool
) -> Iterator[ServedTeam]:
    """Create a new problem for each seat. Unless kept, they are deleted however the run ends."""
    several_seeds = len({seat.seed for seat in seats}) > 1
    problems: dict[Seat, str] = {}
    with ExitStack() as cleanup:
        cleanup.callback(_delete, client, problems.values())
        for seat in seats:
            seed = f"-seed{seat.seed}" if several_seeds else ""
            name = problems[seat] = _unused_name(client, f"{prefix}-{seat.entrant.label}{seed}")
            try:
                client.put_problem(name, **_settings(environment, seat))
            except InvalidRequestError as error:
                label = seat.entrant.label
                raise SimulationError(f"The server refuses {label}: {error.detail}") from error
        if keep:
            cleanup.pop_all()
        yield ServedTeam(client, environment.arms, problems)


def _unused_name(client: Client, wish: str) -> str:
    """Ask first, because a PUT would alter a problem that is already there."""
    stem = re.sub(r"[^A-Za-z0-9._-]+", "-", wish).lstrip("._-")[:LONGEST_STEM]
    name, counter = stem, itertools.count(2)
    with suppress(NotFoundError):
        while client.get_problem(name):
            name = f"{stem}.{next(counter)}"
    return name


def _delete(client: Client, names: Iterable[str]) -> None:
    """Give up at the first outage, which each further name would wait out again."""
    left = list(names)
    try:
        while left:
            with suppress(NotFoundError):
                client.delete_problem(left[-1])
            left.pop()
    except RegretlessError as error:
        raise SimulationError(f"{error} Problems left to delete: {', '.join(left)}") from error


def _settings(environment: Environment, seat: Seat) -> Fields:
    entrant = seat.entrant
    describe = Environment.settings if entrant.plain else type(environment).settings
    settings = describe(environment, entrant.feedback) | {
        "algorithm": {"name": entrant.name, **entrant.options},
        "seed": seat.seed,
    }
    if entrant.name in PUBLISHED_FEEDBACK:
        settings["range"] = environment.loss_range
    return settings
