"""The sums that reports read, kept while deciding and learning.

Every column is a plain sum, so rows merge by addition: across transactions, processes and time.
A decision counts in the period when it was made, however late its outcome comes.
"""

import math
from collections import defaultdict
from functools import cached_property

from msgspec import Struct

from regretless.core.decisions.records import Choice, Decision, Outcome, change_began
from regretless.core.feedback_models.scores import Observation, Score, chosen_arm_score
from regretless.core.problems.arm_sets import spans_and_removals
from regretless.core.times import DAY, HOUR, MINUTE, SECOND

NO_ARM = -1
# The series of the totals. A metric's name is one too, and holds no control character.
OBJECTIVE = ""
PROVISIONAL = "\tprovisional"
# A period of each width is merged into the next width once it is this old.
LIFETIMES = {SECOND: 10 * MINUTE, MINUTE: 6 * HOUR, HOUR: 14 * DAY}
WIDTHS = (SECOND, MINUTE, HOUR, DAY)
_MAGNITUDE_STEP = 2.0**16


class Total(Struct, array_like=True, gc=False):
    """One arm in one period: of the whole problem, or of one segment if `segmented`."""

    problem_id: int
    segmented: int
    width: int
    start: int
    segment: str
    series: str
    """What the outcomes are: the OBJECTIVE's, another metric's, or PROVISIONAL ones."""
    arm: int
    removals: int
    """For the steps below: they leave out this many of the problem's first removed arms."""
    magnitude: int
    """Large results have rows of their own, one set for each power of 65,536 that they reach.

    Added to ordinary ones, they would round those away, and making them void would not undo that.
    """
    writer: int
    """Each process adds to rows of its own, so that selects never wait for another's commit."""

    # A decision counts once in these, under its first arm, or NO_ARM if it chose none.
    decisions: int = 0
    learned: int = 0
    defaulted: int = 0
    late: int = 0
    changes: int = 0
    own: float = 0.0
    """The sum of the outcomes of the service's own play."""
    imported: int = 0
    """Those of `decisions` that are rounds with no select."""
    answered: int = 0
    """Selects that have had feedback, whether it is held, learned or late."""
    delay: float = 0.0
    """The summed seconds from each of those to its first feedback."""
    foregone: int = 0
    """Foregone decisions that were settled with no feedback. They are not among the `learned`."""
    void: int = 0
    """Decisions that were made void. Their results, if they had any, have been taken out."""
    single_arm: int = 0
    """Learned rounds that could have compared several arms, but had an outcome for only one."""
    ignored_attributes: int = 0
    """Flag evaluations with an attribute that could not be used. They count under NO_ARM."""

    picks: float = 0.0
    """Times chosen, in any place. A mixture adds the arm's weight in it."""

    # Over all of this arm's outcomes y: how many, how many below zero, and the sums of y, y², y³.
    n: int = 0
    negative: int = 0
    y: float = 0.0
    yy: float = 0.0
    yyy: float = 0.0

    # Over those with a known chance p of being observed: how many, and sums with w = 1/p.
    weighted: int = 0
    w: float = 0.0
    wy: float = 0.0
    wyy: float = 0.0
    ww: float = 0.0
    wwy: float = 0.0
    wwyy: float = 0.0
    # The same, with w times the share that an even split would have given the arm.
    v: float = 0.0
    vy: float = 0.0

    # Over the rounds in which an arm was eligible: how many, and the sums of the service's own
    # outcome and of an even share. These are steps: an arm's value is the sum of its own row and
    # those of all higher ids, so that a round with 1,000 eligible arms adds to one row.
    rounds: int = 0
    rounds_own: float = 0.0
    rounds_even: float = 0.0


KEY_FIELDS = Total.__struct_fields__[:10]
SUM_FIELDS = Total.__struct_fields__[10:]
STEP_FIELDS = ("rounds", "rounds_own", "rounds_even")
SUMS_BY_COUNT = {
    "n": ("y", "yy", "yyy"),
    "weighted": ("w", "wy", "wyy", "ww", "wwy", "wwyy", "v", "vy"),
}
"""The sums that each count is the number of terms in."""
SUMS_OF_SQUARES = ("yy", "wyy", "ww", "wwyy")


def width_at(age: int, segmented: bool) -> int:
    """A segment's narrowest period is a minute: by the second, most would hold one decision."""
    if age < LIFETIMES[SECOND] and not segmented:
        return SECOND
    if age < LIFETIMES[MINUTE]:
        return MINUTE
    return HOUR if age < LIFETIMES[HOUR] else DAY


class Increments:
    """What one transaction adds."""

    def __init__(self, now: int, writer: int) -> None:
        self.now = now
        self.writer = writer
        self.rows: dict[tuple[int, int, int, int, str, str, int, int, int], Total] = {}
        self._found: dict[tuple[int, int, str, int, int, int, str], tuple[Total, ...]] = {}
        self.counters: defaultdict[tuple[int, str], int] = defaultdict(int)
        """For Prometheus, by problem and counter. Unlike `rows`, they leave merged totals out."""

    def row(
        self,
        problem_id: int,
        time: int,
        segment: str,
        arm: int,
        removals: int = 0,
        magnitude: int = 0,
        series: str = OBJECTIVE,
    ) -> Total:
        width = width_at(self.now - time, bool(segment))
        start = time - time % width
        segmented = 1 if segment else 0
        key = (problem_id, segmented, width, start, segment, series, arm, removals, magnitude)
        row = self.rows.get(key)
        if row is None:
            row = self.rows[key] = Total(*key, self.writer)
        return row

    def _rows(
        self,
        decision: Decision,
        arm: int,
        removals: int = 0,
        magnitude: int = 0,
        series: str = OBJECTIVE,
    ) -> tuple[Total, ...]:
        """The whole problem's row for the decision's time, and its segment's if it has one."""
        problem_id, time, segment = decision.problem_id, decision.time, decision.segment
        key = (problem_id, time // SECOND, segment, arm, removals, magnitude, series)
        rows = self._found.get(key)
        if rows is None:
            rows = (self.row(problem_id, time, "", arm, removals, magnitude, series),)
            if segment:
                rows += (self.row(problem_id, time, segment, arm, removals, magnitude, series),)
            self._found[key] = rows
        return rows

    def count_decision(self, decision: Decision, choice: Choice) -> None:
        self.counters[decision.problem_id, "decisions"] += choice.count
        for row in self._rows(decision, _first_arm(choice)):
            row.decisions += choice.count
            row.imported += 0 if decision.imported is None else choice.count
            row.picks += choice.count if choice.arms else 0
        for arm in choice.arms[1:]:
            for row in self._rows(decision, arm):
                row.picks += 1

    def count_answer(self, decision: Decision, choice: Choice, time: int) -> None:
        """A select's first feedback came at `time`."""
        for row in self._rows(decision, _first_arm(choice)):
            row.answered += 1
            row.delay += (time - decision.time) / SECOND if time > decision.time else 0.0

    def count_ignored_attributes(self, problem_id: int, time: int) -> None:
        self.row(problem_id, time, "", NO_ARM).ignored_attributes += 1

    def count_late(self, decision: Decision, choice: Choice) -> None:
        self.counters[decision.problem_id, "late"] += 1
        for row in self._rows(decision, _first_arm(choice)):
            row.late += 1

    def count_result(
        self, decision: Decision, choice: Choice, outcome: Outcome, score: Score
    ) -> None:
        is_learned = not outcome.is_unanswered_foregone
        is_defaulted = is_learned and decision.status == "defaulted"
        learned = choice.count if is_learned else 0
        self.counters[decision.problem_id, "learned"] += learned
        if is_defaulted:
            self.counters[decision.problem_id, "defaulted"] += 1
        magnitude = _magnitude(score)
        for row in self._rows(decision, _first_arm(choice), 0, magnitude):
            row.learned += learned
            row.foregone += not is_learned
            row.defaulted += is_defaulted
            row.single_arm += score.is_single_arm
            row.own += score.own * score.places
            if score.is_mixture:
                row.picks -= len(choice.arms)
        if outcome.changed:
            for segment in {"", decision.segment}:
                self.row(
                    decision.problem_id, change_began(decision, outcome), segment, NO_ARM
                ).changes += 1
        self._count_score(decision, score, choice.count, magnitude, OBJECTIVE)

    def count_value(self, decision: Decision, choice: Choice, series: str, value: float) -> None:
        """A number, other than the objective, that came of the decision's one arm."""
        score = chosen_arm_score(choice, value)
        magnitude = _magnitude(score)
        for row in self._rows(decision, choice.arms[0], 0, magnitude, series):
            row.learned += 1
        self._count_score(decision, score, 1, magnitude, series)

    def revise_provisional(
        self, decision: Decision, choice: Choice, before: float | None, after: float | None
    ) -> None:
        if before is not None:
            self.withdrawn.count_value(decision, choice, PROVISIONAL, before)
        if after is not None:
            self.count_value(decision, choice, PROVISIONAL, after)

    def count_other_series(self, decision: Decision, choice: Choice, outcome: Outcome) -> None:
        """All that a stored decision has added to them."""
        for name, value in outcome.counted_metrics().items():
            self.count_value(decision, choice, name, value)
        self.revise_provisional(decision, choice, None, outcome.provisional)

    def _count_score(
        self, decision: Decision, score: Score, count: int, magnitude: int, series: str
    ) -> None:
        for observed in score.observations:
            for row in self._rows(decision, observed.arm, 0, magnitude, series):
                _add(row, observed, score, count)
        spans, removals = spans_and_removals(score.eligible)
        for place, edge in enumerate(spans):
            # A span counts for every id below its end, less every id below its start.
            sign = 1 if place % 2 else -1
            for row in self._rows(decision, edge - 1, removals, magnitude, series) if edge else ():
                row.rounds += sign
                row.rounds_own += sign * score.own
                row.rounds_even += sign * score.even_share

    def count_as_learned(self, decision: Decision, choice: Choice) -> None:
        """A foregone decision that had been counted apart has had feedback after all."""
        self.counters[decision.problem_id, "learned"] += 1
        for row in self._rows(decision, _first_arm(choice)):
            row.learned += 1
            row.foregone -= 1

    def count_void(self, decision: Decision, choice: Choice) -> None:
        for row in self._rows(decision, _first_arm(choice)):
            row.void += choice.count

    @cached_property
    def withdrawn(self) -> "Increments":
        """What is counted here is taken out of the totals."""
        return Increments(self.now, self.writer)

    def net_rows(self) -> list[Total]:
        """The rows to add, less what was withdrawn."""
        while self.withdrawn.rows:
            self.merge(self.withdrawn.rows.popitem()[1], sign=-1)
        return list(self.rows.values())

    def merge(self, old: Total, sign: int = 1) -> None:
        """Add a row to the period that holds it now. For an aged row, that is a wider one."""
        row = self.row(
            old.problem_id, old.start, old.segment, old.arm, old.removals, old.magnitude, old.series
        )
        for field in SUM_FIELDS:
            setattr(row, field, getattr(row, field) + sign * getattr(old, field))


def _first_arm(choice: Choice) -> int:
    return choice.arms[0] if choice.arms else NO_ARM


def _magnitude(score: Score) -> int:
    largest = abs(score.own)
    for observed in score.observations:
        if not -largest <= observed.outcome <= largest:
            largest = abs(observed.outcome)
    return 0 if largest < _MAGNITUDE_STEP else int(math.log(largest, _MAGNITUDE_STEP))


def _add(row: Total, observed: Observation, score: Score, count: int) -> None:
    """A count above 1 comes only with no probability, so with no weight and no comparison."""
    y, w = observed.outcome, observed.weight
    yy = y * y
    row.picks += observed.share
    row.n += count
    row.negative += count if y < 0 else 0
    row.y += count * y
    row.yy += count * yy
    row.yyy += count * yy * y
    if w:
        ww, v = w * w, w * score.even_share
        row.weighted += 1
        row.w += w
        row.wy += w * y
        row.wyy += w * yy
        row.ww += ww
        row.wwy += ww * y
        row.wwyy += ww * yy
        row.v += v
        row.vy += v * (y if score.even_outcome is None else score.even_outcome)
