"""Problems that a command creates for its own use, and deletes however it ends."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from regretless_client import Client, InvalidRequestError, NotFoundError, RegretlessError
from regretless_client.sim.environment import Fields
from regretless_client.sim.failure import SimulationError

LONGEST_STEM = 120
"""Leaves room for a counter in a name's 128 characters."""


class ScratchProblems:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.names: list[str] = []

    def create(self, preferred_name: str, algorithm: str, settings: Fields) -> str:
        """Returns the name that it got. `algorithm` is as the user wrote it, for an error."""
        name = _unused_name(self.client, preferred_name)
        self.names.append(name)
        try:
            self.client.put_problem(name, **settings)
        except InvalidRequestError as error:
            raise SimulationError(f"The server refuses {algorithm}: {error.detail}") from error
        return name

    def keep(self) -> None:
        """Leave those created so far on the server."""
        self.names.clear()


@contextmanager
def scratch_problems(client: Client) -> Iterator[ScratchProblems]:
    scratch = ScratchProblems(client)
    try:
        yield scratch
    finally:
        _delete(client, scratch.names)


def _unused_name(client: Client, preferred: str) -> str:
    """A name that no problem has yet, since a PUT would alter an existing problem."""
    stem = re.sub(r"[^A-Za-z0-9._-]+", "-", preferred).lstrip("._-")[:LONGEST_STEM]
    name, counter = stem, itertools.count(2)
    with suppress(NotFoundError):
        while client.get_problem(name):
            name = f"{stem}.{next(counter)}"
    return name


def _delete(client: Client, names: Iterable[str]) -> None:
    """Delete the problems. Stop at the first failure, rather than wait out a timeout for each."""
    left = list(names)
    try:
        while left:
            with suppress(NotFoundError):
                client.delete_problem(left[-1])
            left.pop()
    except RegretlessError as error:
        raise SimulationError(f"{error} Problems left to delete: {', '.join(left)}") from error
