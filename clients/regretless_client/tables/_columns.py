"""What each column holds, judged by its name and by a sample of the whole file's rows."""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import Literal

from regretless_client.tables import _names
from regretless_client.tables._numbers import TRUTH, is_number, readings
from regretless_client.tables._options import Options
from regretless_client.tables._sheet import Row, Sheet, is_blank
from regretless_client.tables._times import looks_dated, styles_of

_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_ROWS = 1_000, 50_000, 20
# "12 ms" or "NaN" is a faulty number, which must be refused rather than taken for a note.
_FAULTY_NUMBER = re.compile(r"-?[\d.,]+ ?[^\W\d]{1,3}|-?(nan|inf(inity)?)|#[A-Z/0]+[!?]", re.I)
# A column with such a name could also be an arm, so it is a counter only if its values rise.
_COUNTER_NAME = re.compile(
    r"[tni]|no\.?|nr\.?|time|round|row|step|trial|epoch|iteration|day|week|month|year", re.I
)
_TIME_WORDS = {"date", "datetime", "time", "timestamp", "ts", "at", "day", "month", "datum"}


class Column:
    def __init__(self, name: str, index: int, sample: Sequence[Row]) -> None:
        self.name, self.index = name, index
        self.cells = [row.cells[index] for row in sample]
        self.values = Counter(cell for cell in self.cells if not is_blank(cell))

    def __str__(self) -> str:
        return repr(self.name)

    def is_named(self, *lists: tuple[str, ...]) -> bool:
        return _names.is_among(self.name, *lists)

    @cached_property
    def holds(self) -> Literal["nothing", "times", "numbers", "text"]:
        if not self.values:
            return "nothing"
        some = list(islice(self.values, 20))
        if 2 * sum(looks_dated(cell) and not is_number(cell) for cell in some) > len(some):
            is_time = self._has_time_name or styles_of(some)
            return "times" if is_time else "text"
        if self._has_time_name and styles_of(some[:1]) and styles_of(some[-1:]):
            return "times"
        if all(cell.lower() in TRUTH for cell in self.values):
            return "numbers"
        numeric = sum(is_number(cell) or bool(_FAULTY_NUMBER.fullmatch(cell)) for cell in some)
        return "numbers" if 2 * numeric >= len(some) else "text"

    @property
    def _has_time_name(self) -> bool:
        return not _TIME_WORDS.isdisjoint(_names.words(self.name)[-1:])

    @cached_property
    def numbers(self) -> dict[str, float]:
        """Rough values, for telling columns apart: `1,234` could yet turn out to be 1.234."""
        found = {}
        for cell in self.values:
            options = (*readings(cell), TRUTH.get(cell.lower()))
            if (number := next((each for each in options if each is not None), None)) is not None:
                found[cell] = number
        return found

    @cached_property
    def size(self) -> float:
        """The median of its distinct values, without their signs."""
        sizes = sorted(map(abs, self.numbers.values()))
        return sizes[len(sizes) // 2] if sizes else 0.0

    @property
    def is_binary(self) -> bool:
        return self.holds == "numbers" and {0, 1}.issuperset(self.numbers.values())

    @property
    def repeats(self) -> bool:
        return len(self.values) < self.values.total()

    @property
    def is_complete(self) -> bool:
        return self.values.total() == len(self.cells)

    @cached_property
    def is_identifier(self) -> bool:
        """Whether it names or numbers the rows."""
        if _names.is_identifier(self.name):
            return True
        cells = [cell for cell in self.cells if cell in self.values]
        if not cells or not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
            return False
        steps = [int(after) - int(before) for before, after in pairwise(cells)]
        if _COUNTER_NAME.fullmatch(self.name):
            return not steps or (min(steps) >= 0 and any(steps))
        return self.index == 0 and len(steps) >= 4 and set(steps[:9]) == {1} and min(steps) > 0

    @property
    def is_subject(self) -> bool:
        """Whether it names the person of each row, as `user_id` does and `users` does not."""
        is_single = self.holds == "text" or not self.name.lower().endswith("s")
        is_total = not {"total", "count", "n", "num"}.isdisjoint(_names.words(self.name))
        return self.is_named(_names.SUBJECTS) and is_single and not is_total

    def mirrors(self, other: "Column") -> bool:
        """Whether the two split the rows alike, as an advert's id and its name do."""
        pairs = set(zip(self.cells, other.cells, strict=True))
        return len(pairs) == len(set(self.cells)) == len(set(other.cells))


class Columns:
    """A file's columns, with what the options say about them."""

    def __init__(self, sheet: Sheet, options: Options) -> None:
        self.sheet, self.options = sheet, options
        self.sample = _sample(sheet)
        self.all = [Column(name, index, self.sample) for index, name in enumerate(sheet.names)]
        named = [*filter(None, options.columns.values()), *options.context, *options.ignore]
        taken = {sheet.column(name) for name in [*named, *options.arms]}
        self.free = [column for column in self.all if column.index not in taken]
        """Those that no option names."""

    def named(self, name: str) -> Column:
        return self.all[self.sheet.column(name)]

    def given(self, role: str) -> list[Column] | None:
        """The column that the options give this role, or none. None if they do not say."""
        name = self.options.columns.get(role)
        return None if name is None else [self.named(name)] if name else []

    @cached_property
    def measures(self) -> list[Column]:
        """The free columns whose numbers measure something."""
        return [each for each in self.free if each.holds == "numbers" and not each.is_identifier]

    def optional(self, role: str, ranks: Sequence[tuple[str, ...]]) -> Column | None:
        found = self.given(role)
        return next(iter(best_named(self.free, ranks) if found is None else found), None)

    def exactly(self, role: str, *names: str) -> Column | None:
        found = self.given(role)
        if found is None:
            found = [
                each for each in self.free if re.sub(r"[\s-]", "_", each.name.lower()) in names
            ]
        return next(iter(found), None)

    @cached_property
    def time(self) -> Column | None:
        if (given := self.given("time")) is not None:
            return next(iter(given), None)
        dated = [column for column in self.free if column.holds == "times"]
        if usual := best_named(
            dated or (self.free if self.options.time_format else ()), _names.TIMES
        ):
            return usual[0]
        # A date that only some rows have, such as that of a purchase, is not the round's.
        dated = [column for column in dated if column.is_complete]
        dated = [
            column for column in dated if not re.search("birth|dob|sign|regist", column.name, re.I)
        ]
        return dated[0] if len(dated) == 1 else None

    def unused(self, used: Collection[Column | None]) -> tuple[str, ...]:
        return tuple(
            column.name or f"column {column.index + 1}"
            for column in self.all
            if column not in used and (column.name or column.values)
        )


def best_named(columns: Iterable[Column], ranks: Sequence[tuple[str, ...]]) -> list[Column]:
    """Those whose names are of the best rank that any has."""
    columns = list(columns)
    by_rank = ([column for column in columns if column.is_named(rank)] for rank in ranks)
    return next(filter(None, by_rank), [])


def _sample(sheet: Sheet) -> list[Row]:
    """The first rows and a seeded draw from the rest, since a log is often sorted by its arm."""
    size = max(_FEWEST_ROWS, min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(sheet.names))) // 2
    rows, draw = sheet.rows(), random.Random(0).random
    first, drawn = list(islice(rows, size)), list(islice(rows, size))
    for seen, row in enumerate(rows, size + 1):
        if (place := int(draw() * seen)) < size:
            drawn[place] = row
    return first + sorted(drawn)
