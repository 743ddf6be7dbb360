"""What warnings ask about a problem's latest traffic.

Each query follows a key from one end and stops after a fixed number of rows, so its cost depends
on neither the size of the log nor the number of arms.
"""

from functools import lru_cache

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    bindparam,
    case,
    func,
    literal_column,
    select,
    true,
    union_all,
)

from regretless.core.decisions.records import Outcome, as_text
from regretless.core.totals import OBJECTIVE, WIDTHS
from regretless.store.bulk import Read
from regretless.store.dialects import Dialect, Query
from regretless.store.tables import decisions, log_of, totals

ROWS_OF_EACH_WIDTH = 2_000
_NEWEST_DECISIONS = 1_000
_FAR = 2**62

COUNTS = (
    "decisions",
    "imported",
    "foregone",
    "picks",
    "answered",
    "delay",
    "learned",
    "defaulted",
    "late",
    "single_arm",
    "ignored_attributes",
)

_FOREGONE = as_text(Outcome([], is_unanswered_foregone=True))
# A stored outcome starts with its list of feedback.
_NO_FEEDBACK = as_text(Outcome([]))[:3]

_PROBLEM, _BEFORE, _ARM = (bindparam(name, 0, BigInteger) for name in ("problem", "before", "arm"))


class Traffic:
    """One problem's traffic, within one reading transaction."""

    def __init__(self, dialect: Dialect, connection: Connection, problem_id: int) -> None:
        self.dialect, self.connection, self.problem_id = dialect, connection, problem_id
        self._reads = _reads(dialect)

    def by_period(self, before: int = _FAR, arm: int | None = None) -> list[list[float]]:
        """Rows of width, start and COUNTS, for the latest periods that had ended by `before`."""
        read = self._reads.by_period if arm is None else self._reads.by_period_of_arm
        return read(self.connection, problem=self.problem_id, before=before, arm=arm)

    def by_period_and_arm(self, before: int) -> list[list[float]]:
        """Rows of width, start, arm and COUNTS, over the same periods."""
        return self._reads.by_period_and_arm(
            self.connection, problem=self.problem_id, before=before
        )

    def oldest_periods(self) -> list[list[float]]:
        """As `by_period`, from the other end of each width."""
        return self._reads.oldest(self.connection, problem=self.problem_id, before=_FAR)

    def newest_answers(self, before: int) -> list[int]:
        """From the log, newest first: 1 for a select that has had feedback, and 0 otherwise."""
        rows = self._reads.answers(self.connection, problem=self.problem_id, before=before)
        return [answered for _, answered, expected in sorted(rows, reverse=True) if expected]

    def first_unsettled(self, now: int) -> int | None:
        """When the decision was made that has been waiting longest to be settled."""
        overdue = select(decisions.c.time).where(
            decisions.c.problem_id == self.problem_id, decisions.c.due <= now
        )
        first: int | None = self.connection.scalar(overdue.order_by(decisions.c.due).limit(1))
        return first

    def has_units(self) -> bool:
        sticky = select(decisions.c.unit).where(
            decisions.c.problem_id == self.problem_id, decisions.c.sticky == literal_column("1")
        )
        return self.connection.scalar(sticky.order_by(decisions.c.unit).limit(1)) is not None


class _Reads:
    """Compiled once, since building these queries costs more than running them."""

    def __init__(self, dialect: Dialect) -> None:
        newest, most = totals.c.start.desc(), ROWS_OF_EACH_WIDTH
        self.by_period = Read(dialect, _sums(newest, most), list[float])
        self.by_period_of_arm = Read(dialect, _sums(newest, most, of_one_arm=True), list[float])
        self.by_period_and_arm = Read(dialect, _sums(newest, most, "arm"), list[float])
        self.oldest = Read(dialect, _sums(totals.c.start, most // 4), list[float])
        self.answers = Read(dialect, _answers(), tuple[int, int, int])


_reads = lru_cache(maxsize=4)(_Reads)


def _sums(order: ColumnElement[int], most: int, *also_by: str, of_one_arm: bool = False) -> Query:
    """COUNTS for each period, from the first `most` rows of each width in this `order`."""
    ends = (
        select(*totals.c["width", "start", "arm", *COUNTS])
        .where(totals.c.problem_id == _PROBLEM, totals.c.segmented == 0, totals.c.width == width)
        .where(totals.c.start <= _BEFORE - width, totals.c.series == OBJECTIVE)
        .order_by(order)
        .limit(most)
        .subquery()
        for width in WIDTHS
    )
    rows = union_all(*map(select, ends)).subquery()
    sums = (func.sum(rows.c[name]).label(name) for name in COUNTS)
    keys = [rows.c[name] for name in ("width", "start", *also_by)]
    query = select(*keys, *sums).group_by(*keys)
    return query.where(rows.c.arm == _ARM if of_one_arm else true())


def _answers() -> Query:
    outcome = func.coalesce(decisions.c.outcome, _NO_FEEDBACK)
    is_answered = func.substr(outcome, 1, len(_NO_FEEDBACK)) != _NO_FEEDBACK
    is_expected = decisions.c.imported.is_(None) & (outcome != _FOREGONE)
    return (
        select(decisions.c.time, case((is_answered, 1), else_=0), case((is_expected, 1), else_=0))
        .where(log_of(_PROBLEM), decisions.c.time < _BEFORE)
        .order_by(decisions.c.time.desc())
        .limit(_NEWEST_DECISIONS)
    )
