"""The sums that reports read, kept while deciding and learning.

Every column is a plain sum, so rows merge by addition: across transactions, processes and time.
A decision counts in the period when it was made, however late its outcome comes.
"""

from collections import defaultdict
from typing import TypeAlias

from msgspec import Struct

from regretless.core.decision import Choice, Decision, Outcome
from regretless.core.spans import span_size
from regretless.core.times import DAY, HOUR, MINUTE, SECOND
from regretless.learners.interface import Kind

Scores: TypeAlias = list[tuple[int, float]]

NO_ARM = -1
# A period of each width is merged into the next width once it is this old.
LIFETIMES = {SECOND: 15 * MINUTE, MINUTE: DAY}
WIDTHS = (SECOND, MINUTE, HOUR)


class Total(Struct, array_like=True, gc=False):
    """One arm in one period: of the whole problem, or of one segment if `segmented`."""

    problem_id: int
    segmented: int
    width: int
    start: int
    segment: str
    arm: int
    writer: int
    """Each process adds to rows of its own, so that selects never wait for another's commit."""

    # A decision counts once in these, under its first arm, or NO_ARM if it chose none.
    decisions: int = 0
    learned: int = 0
    defaulted: int = 0
    late: int = 0
    changes: int = 0
    picks: int = 0
    """Decisions that chose this arm, in any place."""

    # Sums of 1, y and y² over outcomes y of known probability p: plain, then times w = 1/p, and w².
    n: int = 0
    y: float = 0.0
    yy: float = 0.0
    w: float = 0.0
    wy: float = 0.0
    wyy: float = 0.0
    ww: float = 0.0
    wwy: float = 0.0
    wwyy: float = 0.0
    even: float = 0.0
    """The sum of w over the number of eligible arms: this arm's weight in an even split."""
    # With full feedback: sums of the service's own outcome less this arm's, and of its square.
    d: float = 0.0
    dd: float = 0.0


KEY_FIELDS = Total.__struct_fields__[:7]
SUM_FIELDS = Total.__struct_fields__[7:]


def width_at(age: int, segmented: bool) -> int:
    """Segments start at minutes: there may be far more of them than decisions in a second."""
    if age < LIFETIMES[SECOND] and not segmented:
        return SECOND
    return MINUTE if age < LIFETIMES[MINUTE] else HOUR


class Tally:
    """What one transaction adds."""

    def __init__(self, now: int, writer: int) -> None:
        self.now = now
        self.writer = writer
        self.rows: dict[tuple[int, int, int, int, str, int], Total] = {}
        self.news: defaultdict[tuple[int, str], int] = defaultdict(int)
        """By problem and counter: what really happened now, as against merged rows."""

    def row(self, problem_id: int, time: int, segment: str, arm: int) -> Total:
        width = width_at(self.now - time, bool(segment))
        key = (problem_id, 1 if segment else 0, width, time - time % width, segment, arm)
        row = self.rows.get(key)
        if row is None:
            row = self.rows[key] = Total(*key, self.writer)
        return row

    def _rows(self, decision: Decision, arm: int) -> tuple[Total, ...]:
        whole = self.row(decision.problem_id, decision.time, "", arm)
        if not decision.segment:
            return (whole,)
        return whole, self.row(decision.problem_id, decision.time, decision.segment, arm)

    def _first(self, decision: Decision, choice: Choice) -> tuple[Total, ...]:
        return self._rows(decision, choice.arms[0] if choice.arms else NO_ARM)

    def count_decision(self, decision: Decision, choice: Choice) -> None:
        self.news[decision.problem_id, "decisions"] += 1
        for row in self._first(decision, choice):
            row.decisions += 1
            row.picks += bool(choice.arms)
        for arm in choice.arms[1:]:
            for row in self._rows(decision, arm):
                row.picks += 1

    def count_late(self, decision: Decision, choice: Choice) -> None:
        self.news[decision.problem_id, "late"] += 1
        for row in self._first(decision, choice):
            row.late += 1

    def count_result(
        self, kind: Kind, decision: Decision, choice: Choice, outcome: Outcome, scores: Scores
    ) -> None:
        self.news[decision.problem_id, "learned"] += 1
        if decision.status == "defaulted":
            self.news[decision.problem_id, "defaulted"] += 1
        for row in self._first(decision, choice):
            row.learned += 1
            row.defaulted += decision.status == "defaulted"
            row.changes += outcome.changed
        if outcome.own is not None:
            for arm, value in scores:
                for row in self._rows(decision, arm):
                    _add(row, value, 1.0, len(scores))
                    row.d += outcome.own - value
                    row.dd += (outcome.own - value) ** 2
        elif choice.probabilities:
            eligible = span_size(choice.eligible)
            for arm, value in scores:
                if arm in choice.arms:
                    weight = 1 / choice.probabilities[choice.arms.index(arm)]
                    for row in self._rows(decision, arm):
                        _add(row, value, weight, eligible)

    def merge(self, old: Total) -> None:
        """Move an aged row into the wider period that holds it."""
        row = self.row(old.problem_id, old.start, old.segment, old.arm)
        for field in SUM_FIELDS:
            setattr(row, field, getattr(row, field) + getattr(old, field))


def _add(row: Total, y: float, w: float, eligible: int) -> None:
    yy, ww = y * y, w * w
    row.n += 1
    row.y += y
    row.yy += yy
    row.w += w
    row.wy += w * y
    row.wyy += w * yy
    row.ww += ww
    row.wwy += ww * y
    row.wwyy += ww * yy
    row.even += w / eligible
