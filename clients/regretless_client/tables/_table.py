"""Tables of outcomes: a row for each round and a column for each arm."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from statistics import median

from regretless_client.tables import _names
from regretless_client.tables._cells import Numbers, Times
from regretless_client.tables._columns import Column, Columns
from regretless_client.tables._proposal import Proposal
from regretless_client.tables._reading import Metric, Reading, Round
from regretless_client.tables._sheet import Row

# Arms measure one thing. With enough rows to tell, columns further apart than this do not.
_ENOUGH_ROWS, _WIDEST_RATIO = 10, 1_000
_EITHER_ARM_OR_ARMS = ("treatment", "variant", "variation", "test")
_FORECASTS_GAP = 0.15
# Forecasts differ this many times more from row to row than from each other.
_ROWS_TO_COLUMNS = 4
_NO_ACTUAL = "these look like forecasts with no actual value, and not like their errors"
_MEASURES = (*_names.TRIALS[0], *_names.TRIALS[1], "spend", "price", "volume", "score", "rate")


def proposals(columns: Columns) -> Iterator[Proposal]:
    arms = arms_across(columns)
    if len(arms) < 2:
        return
    doubt = None if columns.options.shape == "table" else _doubt(columns, arms)
    labels = [each for each in arms if each.is_named(_names.LABELS, _names.TRAITS)]
    if doubt and 0 < len(labels) <= len(arms) - 2 and not columns.options.arms:
        rest = [each for each in arms if each not in labels]
        ignored = [("ignore", each.name) for each in labels]
        yield _proposal(columns, rest, ignored, f"that leaves out {listed(labels)}")
    yield _proposal(columns, arms, [], doubt)


def _proposal(
    columns: Columns, arms: list[Column], options: list[tuple[str, str]], doubt: str | None
) -> Proposal:
    return Proposal(
        "table",
        f"a table of outcomes with the arms {listed(arms)}",
        options,
        partial(_open, columns, arms),
        doubt,
        bool(columns.options.metric or _metric(arms)),
    )


def arms_across(columns: Columns) -> list[Column]:
    """The columns that could each be an arm. One that is empty sat every round out."""
    if columns.options.arms:
        return list(map(columns.named, columns.options.arms))
    return [
        each
        for each in columns.free
        if (each.holds == "numbers" and not each.is_identifier)
        or (each.holds == "nothing" and each.name and not each.is_named(_names.LABELS))
    ]


def listed(arms: Sequence[Column]) -> str:
    return ", ".join(map(str, arms[:6])) + (f" and {len(arms) - 6:,} more" if arms[6:] else "")


def grouping_column(columns: Columns) -> Column | None:
    """A column of text that is more than a row's label. It could name the row's arm."""
    for column in columns.free:
        is_label = column.is_identifier or column.is_named(_names.LABELS, ("segment",))
        if column.holds == "text" and not is_label and len(column.values) > 1:
            return column
        if column.is_named(*_names.ARMS) and column.holds == "text":
            return column
    return None


def _doubt(columns: Columns, arms: list[Column]) -> str | None:
    actual = columns.optional("actual", _names.ACTUALS)
    if actual and actual.holds == "numbers":
        return f"{actual} looks like the actual value of forecasts"
    if columns.options.arms or {each.name for each in arms} <= set(columns.options.known_arms):
        return None
    if column := grouping_column(columns):
        return f"{column} may name each row's arm"
    for each in columns.free:
        if each.is_identifier and each.is_named(*_names.ARMS):
            return f"{each} may name each row's arm"
    # `day` and `week` alone could be two forecasters, but beside other names they label the rows.
    labels = () if all(each.is_named(_names.LABELS) for each in arms) else _names.LABELS
    # `Group 1` beside `Group 2` is an arm, as `treatment` beside `control` is.
    stems = Counter(tuple(_names.words(each.name)) for each in arms)
    for each in arms:
        if stems[tuple(_names.words(each.name))] > 1 or each.is_named(_EITHER_ARM_OR_ARMS):
            continue
        if each.is_named(*_names.ARMS[:2], _names.TRAITS, labels, *_names.PROBABILITIES):
            return f"{each} does not sound like an arm"
    if not columns.options.metric and _follow_one_value(arms):
        return _NO_ACTUAL
    return _sign_of_forecasts(arms) or _sign_of_mixed_measures(arms)


def is_forecaster(column: Column) -> bool:
    words = _names.words(column.name)
    return not (_names.FORECAST_WORDS | _names.METHOD_WORDS).isdisjoint(words)


def _sign_of_forecasts(arms: list[Column]) -> str | None:
    others = [each for each in arms if not is_forecaster(each)]
    if len(others) == 1 and len(arms) > 2:
        return f"{others[0]} may be the actual value that the others forecast"
    for each in arms:
        words = _names.words(each.name)
        if _names.FORECAST_WORDS.intersection(words) and _names.DERIVED_WORDS.isdisjoint(words):
            return f"{each} looks like a forecast, and not like its error"
    methods = [each for each in arms if is_forecaster(each) and not _measures_in(each)]
    if (
        3 * len(methods) > len(arms)
        and not all(each.is_binary for each in methods)
        and len(arms[0].cells) >= _ENOUGH_ROWS
        and _are_close(methods)
    ):
        return _NO_ACTUAL
    return None


def _are_close(columns: list[Column]) -> bool:
    """Forecasts of one thing mostly lie near each other, which their errors do not."""
    return len(columns) > 1 and _gap_between(columns) < _FORECASTS_GAP


def _follow_one_value(arms: list[Column]) -> bool:
    """Whether they rise and fall together as forecasts do, whatever they are called."""
    arms = [each for each in arms if each.values]
    if len(arms) < 2 or len(arms[0].cells) < _ENOUGH_ROWS:
        return False
    for each in arms:
        is_error = not _names.DERIVED_WORDS.isdisjoint(_names.words(each.name))
        if is_error or each.is_binary or _measures_in(each):
            return False
    # Rows half the file apart, since neighbours in a smooth series are alike.
    half = len(arms[0].cells) // 2
    between_rows = _gap(
        pair
        for numbers in map(_numbers_in, arms)
        for pair in zip(numbers, numbers[half:], strict=False)
    )
    return _gap_between(arms) < min(_FORECASTS_GAP, between_rows / _ROWS_TO_COLUMNS)


def _numbers_in(column: Column) -> list[float | None]:
    return list(map(column.numbers.get, column.cells))


def _gap_between(columns: list[Column]) -> float:
    neighbours = pairwise(map(_numbers_in, columns))
    return _gap(pair for left, right in neighbours for pair in zip(left, right, strict=True))


def _gap(pairs: Iterable[tuple[float | None, float | None]]) -> float:
    """How far apart a typical pair is, from 0 to 1."""
    return median([abs(a - b) / (abs(a) + abs(b)) for a, b in pairs if a and b] or [0.0])


def _measures_in(column: Column) -> frozenset[str]:
    words = _names.words(column.name)
    return frozenset(word for word in words if _names.is_outcome(word) or word in _MEASURES) - {"n"}


def _sign_of_mixed_measures(arms: list[Column]) -> str | None:
    first = arms[0]
    for each in arms[1:]:
        if _measures_in(each) != _measures_in(first):
            return f"{first} and {each} seem to measure different things"
    if len(first.cells) < _ENOUGH_ROWS:
        return None
    varied = sorted((each for each in arms if len(each.numbers) > 1), key=lambda each: each.size)
    binary = [each for each in varied if each.is_binary]
    if binary and varied[-1].size > 1:
        return f"{binary[0]} and {varied[-1]} seem to measure different things"
    if varied and varied[-1].size > _WIDEST_RATIO * varied[0].size:
        return f"{varied[0]} and {varied[-1]} seem to measure different things"
    return None


def _metric(arms: list[Column]) -> Metric | None:
    """Numbers are losses, unless there is a sign that they may not be."""
    hints = {_names.metric_of(word) for each in arms for word in _measures_in(each)}
    if hints:
        return hints.pop() if hints == {"loss"} else None
    # Zeros and ones are clicks as often as mistakes.
    return None if all(each.is_binary for each in arms if each.values) else "loss"


class Across:
    """The rows of a file with a column for each arm, as rounds."""

    def __init__(self, columns: Columns, arms: list[Column], *others: Column) -> None:
        self._sheet, self._arms = columns.sheet, arms
        self.names = tuple(columns.named(arm.name).name for arm in arms)
        self.times = Times(columns)
        self.numbers = Numbers(columns, [*arms, *others])
        self._segment = next(iter(columns.given("segment") or ()), None)
        self._id = next(iter(columns.given("id") or ()), None)
        self.unused = columns.unused({*arms, *others, self.times.column, self._segment, self._id})
        for column in columns.measures + [each for each in columns.free if not each.name]:
            is_inside = any(self._sheet.names[: column.index]) and not columns.options.arms
            if not column.name and column.holds == "numbers" and is_inside:
                cause = f"column {column.index + 1} has numbers but no name"
                raise self._sheet.error(self._sheet.header_line, cause)

    def round(self, row: Row) -> Round:
        self._sheet.refuse_subtotal(row)
        cells = ((arm.name, self.numbers.read(row, arm)) for arm in self._arms)
        return Round(
            row.line,
            {name: number for name, number in cells if number is not None},
            segment=row.cells[self._segment.index] or None if self._segment else None,
            time=self.times.read(row),
            id=row.cells[self._id.index] or None if self._id else None,
        )


def _open(columns: Columns, arms: list[Column]) -> Reading:
    table = Across(columns, arms)
    return Reading(
        path=columns.sheet.path,
        shape="table",
        description=f"a table of outcomes with the arms {listed(arms)}{table.times}",
        feedback="full",
        metric=columns.options.metric or _metric(arms),
        rounds=lambda: (each for each in map(table.round, columns.sheet.rows()) if each.outcomes),
        arms=table.names,
        unused=table.unused,
    )
