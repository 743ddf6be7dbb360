"""Totals: a row for each arm, or each arm and day, that stands for many decisions.

A count of successes among trials says all that the decisions did, except their order. A total of
amounts, such as revenue, does not say how they varied. Learning it as so many equal amounts would
claim a certainty that the file does not have, so it is refused.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from regretless_client.tables import _names
from regretless_client.tables._arm_column import (
    arm_columns,
    arm_in,
    empty_outcome,
    refuse_misspelt_arms,
)
from regretless_client.tables._cells import Numbers, Times
from regretless_client.tables._columns import Column, Columns, best_named
from regretless_client.tables._proposal import Proposal
from regretless_client.tables._reading import Reading, Round
from regretless_client.tables._sheet import Row

_MOST_TRIALS = 1_000_000_000
_MOST_GUESSES = 10
_AMOUNT_WORDS = {"spend", "spent", "amount", "value", "cost", "revenue", "price", "cpc", "cpm"}

Tally = Callable[[Row, float, int], dict[float, int]]
"""From a row, its outcome and its trials: how many times each outcome came about."""


def proposals(columns: Columns) -> Iterator[Proposal]:
    for arm, arm_doubt in arm_columns(columns, may_be_unique=True).items():
        for role, size, outcome, doubt in _pairs(columns, arm):
            yield Proposal(
                "totals",
                _description(role, arm, outcome, size),
                [
                    ("arm-column", arm.name),
                    ("outcome-column", outcome.name),
                    (f"{role}-column", size.name),
                ],
                partial(_open, columns, role, arm, outcome, size),
                arm_doubt or doubt,
                bool(columns.options.metric or _names.metric_of(outcome.name)),
            )


def _description(role: str, arm: Column, outcome: Column, size: Column) -> str:
    relation = "as many times as" if role == "count" else "out of"
    return f"totals for each arm in {arm}, with {outcome} {relation} {size}"


class _Pair(NamedTuple):
    """An outcome, and the column that gives the size of its row."""

    role: Literal["count", "trials"]
    size: Column
    outcome: Column
    doubt: str | None = None


def _pairs(columns: Columns, arm: Column) -> list[_Pair]:
    measures = [each for each in columns.measures if each is not arm and not each.is_subject]
    # A column of counts named `n` may happen to rise, and so pass for a counter.
    measures += [each for each in columns.free if each.name.lower() == "n" and each not in measures]
    named = [
        each for each in measures if _names.is_outcome(each.name) or _names.event_in(each.name)
    ]
    outcomes = columns.given("outcome") or named or measures
    if counts := columns.given("count"):
        return [_Pair("count", counts[0], outcome) for outcome in outcomes]
    ranks = (*_names.TRIALS, *_names.COUNTS, ("click",))
    sizes = columns.given("trials") or best_named((m for m in measures if not m.is_binary), ranks)
    pairs = []
    for size in sizes or measures[:_MOST_GUESSES]:
        fitting = [each for each in outcomes if each is not size and _could_count(each, size)]
        if sizes and columns.given("outcome"):
            fitting = outcomes  # If it cannot be counted, reading it will say why.
        for outcome in [each for each in fitting if not _is_rate(each)] or fitting:
            pair = _with_size(columns, arm, size, outcome)
            if not sizes:
                pair = pair._replace(doubt=f"{size} may not count trials")
            elif outcomes is measures and len(measures) > 2:
                pair = pair._replace(doubt=f"{outcome} may not count successes")
            pairs.append(pair)
    return pairs


def _with_size(columns: Columns, arm: Column, size: Column, outcome: Column) -> _Pair:
    """Outcomes of only 0 and 1 are rarely counts of successes, unless the trials are many."""
    if not outcome.is_binary or columns.given("trials"):
        return _Pair("trials", size, outcome)
    if size.is_named(*_names.COUNTS) and arm.repeats:
        return _Pair("count", size, outcome)
    if any(each.is_subject for each in columns.free):
        return _Pair("trials", size, outcome, "each row seems to be one person's")
    if len(outcome.cells) > 20 and not size.is_named(_names.TRIALS[0]):
        return _Pair("trials", size, outcome, f"{outcome} is never more than 1")
    return _Pair("trials", size, outcome)


def _is_rate(column: Column) -> bool:
    has_percentages = "%" in column.name or any("%" in cell for cell in column.values)
    is_named = column.is_named(_names.RATES) or "rate" in _names.words(column.name)
    return has_percentages or is_named


def _is_amount(column: Column) -> bool:
    is_named = not _AMOUNT_WORDS.isdisjoint(_names.words(column.name))
    return not _is_rate(column) and (is_named or column.is_named(_names.GAINS[:2], _names.COSTS))


def _could_count(outcome: Column, trials: Column) -> bool:
    """Whether it could be the successes among these trials, or their rate."""
    if _is_rate(outcome) or _is_amount(outcome):
        return _is_rate(outcome)
    pairs = [
        (outcome.numbers[successes], trials.numbers[size], size)
        for successes, size in zip(outcome.cells, trials.cells, strict=True)
        if successes in outcome.numbers and size in trials.numbers
    ]
    # Trials such as 1.200 are thousands, whatever their rough value.
    fitting = sum(0 <= number <= size or not text.isdecimal() for number, size, text in pairs)
    is_whole = all(number.is_integer() for number, _, _ in pairs)
    return 0.9 * len(pairs) <= fitting > 0 and (is_whole or outcome.is_named(_names.EVENTS))


def _successes(columns: Columns, outcome: Column, trials: Column) -> Tally:
    sheet, is_rate = columns.sheet, _is_rate(outcome)
    if _is_amount(outcome):
        raise sheet.error(
            None,
            f"{outcome} is a total of amounts, which does not say how much they vary, and so how "
            "sure its mean is. Use a count of successes such as purchases, or a log with a row for "
            "each decision. If these rows are single decisions, pass --kind log",
        )
    in_percent = "%" in outcome.name or not {"pct", "percent"}.isdisjoint(
        _names.words(outcome.name)
    )

    def tally(row: Row, number: float, size: int) -> dict[float, int]:
        if is_rate:
            if in_percent and "%" not in row.cells[outcome.index]:
                number /= 100
            if not 0 <= number <= 1:
                cause = "is not a rate from 0 to 1. If it is in percent, put % in the column's name"
                raise sheet.cell_error(row, outcome.index, cause)
            number *= size
        if not 0 <= number <= size:
            cause = f"is not a count of successes among the {size:,} in {trials}"
            raise sheet.cell_error(row, outcome.index, cause)
        return {0.0: size - round(number), 1.0: round(number)}

    return tally


def _overall_row(columns: Columns, arm: Column, size: Column) -> int | None:
    """The line of a first or last row that has no arm and sums the others, as in advert reports."""
    for row in columns.sample[0], columns.sample[-1]:
        is_largest = size.numbers.get(row.cells[size.index]) == max(
            size.numbers.values(), default=0
        )
        if is_largest and not row.cells[arm.index]:
            return row.line
    return None


def _open(columns: Columns, role: str, arm: Column, outcome: Column, size: Column) -> Reading:
    refuse_misspelt_arms(columns, arm)
    sheet, times = columns.sheet, Times(columns)
    segment = columns.exactly("segment", "segment")
    tally = _successes(columns, outcome, size) if role == "trials" else lambda _, x, n: {x: n}
    sizes = Numbers(columns, [size], counts=True)
    outcomes = Numbers(columns, [outcome], counts=role == "trials" and not _is_rate(outcome))
    if_empty = empty_outcome(columns, outcome)
    overall = _overall_row(columns, arm, size)

    def size_in(row: Row) -> int:
        number = sizes.read(row, size) or 0.0
        if not (number.is_integer() and 0 <= number <= _MOST_TRIALS):
            cause = f"is not a whole number from 0 to {_MOST_TRIALS:,}"
            raise sheet.cell_error(row, size.index, cause)
        return int(number)

    def rounds() -> Iterator[Round]:
        rows = (row for row in sheet.rows() if row.line != overall)
        for row in sheet.refusing_subtotals(rows, arm.index):
            name, trials, number = (
                arm_in(sheet, row, arm),
                size_in(row),
                outcomes.read(row, outcome),
            )
            number = if_empty if number is None else number
            where = row.cells[segment.index] or None if segment else None
            blank = Round(row.line, {}, segment=where, time=times.read(row), arm=name)
            if number is None or not trials:
                yield blank
                continue
            for value, repeats in tally(row, number, trials).items():
                if repeats:
                    yield blank._replace(outcomes={name: value}, repeats=repeats)

    description = _description(role, arm, outcome, size) + str(times)
    return Reading(
        path=sheet.path,
        shape="totals",
        description=description + (f", for each {segment}" if segment else ""),
        feedback="bandit",
        metric=columns.options.metric or _names.metric_of(outcome.name),
        rounds=rounds,
        unused=columns.unused([arm, outcome, size, segment, times.column]),
        skipped_lines=(overall,) if overall else (),
    )
