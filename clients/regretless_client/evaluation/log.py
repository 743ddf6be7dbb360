"""A log of single decisions, held as arrays with one entry for each row."""

import json
import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regretless_client.evaluation.findings import EvaluationError
from regretless_client.evaluation.randomness import generator
from regretless_client.sim.regret import Flags, Floats
from regretless_client.tables import Round

Indexes: TypeAlias = NDArray[np.intp]

MOST_ARMS = 10_000
MOST_OFFER_CELLS = 200_000_000
_COLUMNS = (
    *("arm", "offer", "segment", "repeats", "is_void"),
    *("outcome", "probability", "time", "context"),
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Log:
    arms: tuple[str, ...]
    offers: Flags
    """Each distinct set of eligible arms: one row a set, and one column an arm."""
    segments: tuple[str | None, ...]

    arm: Indexes
    offer: Indexes
    segment: Indexes
    repeats: Indexes
    """The decisions that a row stands for. Only totals have more than one."""
    is_void: Flags
    outcome: Floats
    """NaN where the log does not say, as in the next two."""
    probability: Floats
    time: Floats
    context: NDArray[np.object_]
    """JSON text, which takes a fraction of a dictionary's memory. Empty if there is none."""

    def __len__(self) -> int:
        return len(self.arm)

    def __getitem__(self, rows: Indexes | Flags | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    @cached_property
    def plays(self) -> Indexes:
        """For each arm, the number of rows that chose it."""
        return np.bincount(self.arm, minlength=len(self.arms))

    @cached_property
    def chances(self) -> Indexes:
        """For each arm, the number of rows in which it was eligible."""
        uses = np.bincount(self.offer, minlength=len(self.offers))
        chances: Indexes = np.einsum("o,oa->a", uses, self.offers)
        return chances

    @property
    def even_probability(self) -> Floats:
        """For each row, what an even split would have given its arm."""
        probability: Floats = 1 / self.offers.sum(axis=1)[self.offer]
        return probability

    def sample(self, size: int) -> Self:
        """At most `size` rows, drawn at random and left in order."""
        if len(self) <= size:
            return self
        return self[np.sort(generator("sample").choice(len(self), size, replace=False))]

    def context_of(self, row: int) -> Any:
        return json.loads(self.context[row] or "{}")


class _Numbering(dict[Any, int]):
    def __missing__(self, key: Any) -> int:
        self[key] = len(self)
        return self[key]


def load(rounds: Iterable[Round], known_arms: Sequence[str] = ()) -> Log:
    """`known_arms` may name some that the rows never do."""
    arms, offers, segments = _Numbering(), _Numbering(), _Numbering()
    indexes, numbers, contexts = array("q"), array("d"), []
    voids = array("b")
    for round in rounds:
        name = round.arm or next(iter(round.outcomes), None)
        if name is None:  # A damaged record of an export.
            continue
        indexes.extend((arms[name], offers[round.eligible], segments[round.segment], round.repeats))
        voids.append(round.is_void)
        numbers.append(round.outcomes.get(name, math.nan))
        numbers.append(round.probability or math.nan)
        numbers.append(round.time.timestamp() if round.time else math.nan)
        contexts.append(json.dumps(round.context) if round.context else "")
        if len(arms) > MOST_ARMS or len(arms) * len(offers) > MOST_OFFER_CELLS:
            raise EvaluationError(
                f"Line {round.line}: the log has over {MOST_ARMS:,} arms, or arms × sets of "
                f"eligible ones exceeds {MOST_OFFER_CELLS:,}. Is the arm column right?"
            )
    members = [slice(None) if names is None else [arms[name] for name in names] for names in offers]
    names = tuple(dict.fromkeys([*arms, *known_arms]))
    table = np.zeros((len(offers), len(names)), dtype=bool)
    for row, columns in zip(table, members, strict=True):
        row[columns] = True
    arm, offer, segment, repeats = np.array(indexes, dtype=np.intp).reshape(-1, 4).T.copy()
    outcome, probability, time = np.array(numbers).reshape(-1, 3).T.copy()
    return Log(
        arms=names,
        offers=table,
        segments=tuple(segments),
        arm=arm,
        offer=offer,
        segment=segment,
        repeats=repeats,
        is_void=np.array(voids, dtype=bool),
        outcome=outcome,
        probability=probability,
        time=time,
        context=np.array(contexts, dtype=object),
    )
