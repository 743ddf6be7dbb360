"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
from typing import Literal

DecimalMark = Literal["point", "comma"]


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}\s'’][0-9]{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?")


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_GROUPING = " \u00a0\u2009\u202f'’"
_TO_PYTHON = {
    "point": str.maketrans("−", "-", _GROUPING + ","),
    "comma": str.maketrans("−,", "-.", _GROUPING + "."),
}


def parse_number(cell: str, mark: DecimalMark) -> float | None:
    """None unless the cell is a finite number when read with this mark."""
    digits = cell.removesuffix("%").rstrip()
    if not _PATTERNS[mark].fullmatch(digits):
        return None
    try:
        # Shifting by the exponent, unlike dividing, gives 7% exactly the value of 0.07.
        number = float(digits.translate(_TO_PYTHON[mark]) + ("e-2" if digits != cell else ""))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def readings(cell: str) -> tuple[float | None, float | None]:
    """The cell's value with a decimal point, and with a decimal comma."""
    return parse_number(cell, "point"), parse_number(cell, "comma")


def is_number(cell: str) -> bool:
    return readings(cell) != (None, None)
