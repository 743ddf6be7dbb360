"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
from typing import Literal

DecimalMark = Literal["point", "comma"]

TRUTH = {
    **dict.fromkeys(["true", "yes", "y", "t", "wahr", "ja", "vrai", "oui", "verdadero"], 1.0),
    **dict.fromkeys(["false", "no", "n", "f", "falsch", "nein", "faux", "non", "falso"], 0.0),
}


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{grouping}\s'’][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{grouping}][0-9]{{2}})+[{grouping}][0-9]{{3}}"
    whole = f"(?:[0-9]+|{thousands}|{lakhs})"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?")


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_GROUPING = " \u00a0\u2009\u202f'’"
_TO_PYTHON = {
    "point": str.maketrans("−", "-", _GROUPING + ","),
    "comma": str.maketrans("−,", "-.", _GROUPING + "."),
}
_SIGN = r"[A-Z]{0,2}\$|[£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|PLN|kr\.?|zł"
_CURRENCY = re.compile(rf"^([-+−(]?)({_SIGN})\s*|\s*({_SIGN})(?=\)?$)")


def parse_number(cell: str, mark: DecimalMark) -> float | None:
    """None unless the cell is a finite number when read with this mark."""
    if not _PATTERNS[mark].fullmatch(cell):
        cell = _CURRENCY.sub(r"\1", cell, count=1)
        if cell.startswith("(") and cell.endswith(")"):  # An accountant's negative number.
            cell = f"-{cell[1:-1]}"
        if not _PATTERNS[mark].fullmatch(cell.removesuffix("%").rstrip()):
            return None
    try:
        # Shifting by the exponent, unlike dividing, gives 7% exactly the value of 0.07.
        number = float(cell.translate(_TO_PYTHON[mark]).replace("%", "e-2"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def currency_of(cell: str) -> str | None:
    found = _CURRENCY.search(cell)
    return found[2] or found[3] if found else None


def readings(cell: str) -> tuple[float | None, float | None]:
    """The cell's value with a decimal point, and with a decimal comma."""
    return parse_number(cell, "point"), parse_number(cell, "comma")


def is_number(cell: str) -> bool:
    return readings(cell) != (None, None)
