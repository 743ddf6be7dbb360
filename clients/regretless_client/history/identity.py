"""Round ids for rows that have none, so that a row is learned once however often it is imported.

The rows of one file form a series, and an id is the series, the row's position and a fingerprint
of its values. A file continues the series that it agrees with, as read from the problem's log.
Hashing the file cannot do this: it would miss a file that has grown, or else merge two files that
merely begin alike, as click logs do.
"""

import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import islice
from typing import Literal

from regretless_client.tables import Reading, Round

_ID = re.compile(
    r"import-(?P<series>\w{16}-(?P<start>\d*))-(?P<position>\d+)-(?P<row_fingerprint>[0-9a-f]{16})"
)

# A file is taken for an edited copy of an earlier import if at least this many rows and this share
# of them agree, or if it begins with this many of the same rows.
_ALIKE_ROWS, _ALIKE_SHARE, _ALIKE_BEGINNING = 10, 0.9, 100


def fingerprint(round: Round) -> int:
    """A hash of a row that survives a spreadsheet's new column order, date format and rounding."""
    outcomes = sorted((arm, f"{outcome + 0.0:.6g}") for arm, outcome in round.outcomes.items())
    content = ascii((outcomes, f"{round.probability or 0:.6g}", round.segment))
    return int.from_bytes(blake2b(content.encode(), digest_size=8).digest())


@dataclass
class Series:
    name: str
    stored: "array[int]" = field(default_factory=lambda: array("Q"))
    """The positions, within this file, of the rows that the service has."""
    changed: int = 0
    first_change: int | None = None

    def round_id(self, position: int, row_fingerprint: int) -> str:
        return f"import-{self.name}-{position:09}-{row_fingerprint:016x}"

    def compare(self, position: int, agrees: bool) -> None:
        self.stored.append(position)
        if not agrees:
            self.changed += 1
            if self.first_change is None or position < self.first_change:
                self.first_change = position

    @property
    def agreeing(self) -> int:
        return len(self.stored) - self.changed

    @property
    def is_alike(self) -> bool:
        mostly = self.agreeing >= max(_ALIKE_ROWS, _ALIKE_SHARE * len(self.stored))
        return mostly or min(self.first_change or 0, self.agreeing) >= _ALIKE_BEGINNING


def find_series(
    reading: Reading,
    fingerprints: "array[int]",
    stored_ids: Iterable[str],
    treat_as: Literal["new", "same"] | None,
) -> Series:
    # Files that start at different times are different, even if their numbers are the same.
    first = next(reading.rounds()).time
    start = f"{first:%Y%m%d%H%M}" if first else ""
    own = Series(f"{blake2b(fingerprints, digest_size=8).hexdigest()}-{start}")
    known: dict[str, Series] = {}
    for match in filter(None, map(_ID.fullmatch, stored_ids)):
        name, position = match["series"], int(match["position"])
        if position < len(fingerprints) and (not start or match["start"] in ("", start)):
            if name not in known:
                known[name] = Series(name)
            known[name].compare(
                position, int(match["row_fingerprint"], 16) == fingerprints[position]
            )

    if own.name in known or treat_as == "new":
        return known.get(own.name, own)
    closest_first = sorted(known.values(), key=lambda series: -series.agreeing)
    for series in closest_first:
        if not series.changed or treat_as == "same":
            return series
        if series.is_alike:
            raise reading.error(
                next(islice(reading.rounds(), series.first_change, None)).line,
                f"this row differs from an earlier import, with which {series.agreeing:,} of "
                f"{len(series.stored):,} rows agree. Pass --treat-as same to add only the rows "
                "that it lacks, or --treat-as new to import all of them as another file",
            )
    return own
