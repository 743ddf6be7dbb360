"""Round ids for rows that have none, so that a row is learned once however often it is imported.

The rows of one file form a series, and an id is the series, the row's position and a fingerprint
of its values. A file continues the series that it agrees with, as read from the problem's log.
Hashing the file cannot do this: it would miss a file that has grown, or else merge two files that
merely begin alike, as click logs do.
"""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from regretless_client.history.earlier import EarlierImports, Series
from regretless_client.history.ledger import Ledger
from regretless_client.tables import Reading

TreatAs = Literal["new", "same"] | None
_ELSEWHERE = "{:,} of its rows equal those of an earlier import, on other lines"


class Numbering(NamedTuple):
    series: str
    offset: int = 0
    """The position in the series of the file's first row."""

    def round_id(self, position: int, fingerprint: int) -> str:
        return f"import-{self.series}-{position + self.offset:09}-{fingerprint % 2**64:016x}"


def identify(
    reading: Reading, ledger: Ledger, log: Iterable[dict[str, Any]], treat_as: TreatAs
) -> Numbering:
    """Marks the ledger's rounds that the log has already, and says how to name the others."""
    # Files that start at different times are different, even if their numbers are the same.
    start = f"{ledger.start:%Y%m%d%H%M}" if ledger.start else ""
    own = Numbering(f"{ledger.digest.hexdigest()}-{start}")
    earlier = EarlierImports(ledger, log)
    itself = next((each for each in earlier.series if each.name == own.series), None)
    if itself:
        earlier.mark_aligned(itself, 0)
    if itself or treat_as == "new" or not earlier.series:
        return own
    if reading.shape == "totals":
        if not _mark_totals(reading, earlier, treat_as):
            return own
        # What is left is only the increase, and must not pass for the whole file later.
        ledger.digest.update(b"%d" % earlier.rounds)
        return Numbering(f"{ledger.digest.hexdigest()}-{start}")
    return _Matcher(reading, earlier, start, treat_as).match() or own


def _mark_totals(reading: Reading, earlier: EarlierImports, treat_as: TreatAs) -> bool:
    """Whether an earlier import has totals for any of the same arms and times."""
    shared, changed_line = earlier.compare_counts()
    if changed_line and not treat_as:
        raise reading.error(
            changed_line,
            "an earlier import has other totals for this arm"
            f"{' and time' if earlier.is_dated else ''}. Pass --treat-as same if this file "
            "includes those, to add only the increase, or --treat-as new if it counts other "
            "decisions",
        )
    if shared:
        earlier.mark_equal(None)
    return shared


class _Matcher:
    def __init__(
        self, reading: Reading, earlier: EarlierImports, start: str, treat_as: TreatAs
    ) -> None:
        self._reading, self._earlier, self._treat_as = reading, earlier, treat_as
        self._others = [each for each in earlier.series if not each.has_counts]
        aligned = [each for each in self._others if not start or each.start in ("", start)]
        agreements = (earlier.agreement(each, 0) for each in aligned)
        self._closest_first = sorted(agreements, key=lambda each: -each.agreeing)

    def match(self) -> Numbering | None:
        """None if the file is a new one."""
        numbering = self._match_whole()
        # The rest of it may be elsewhere in that import, or in others that it joins.
        while found := list(filter(None, map(self._match_part, self._others))):
            numbering = numbering or found[0]
        if numbering is None and self._treat_as == "same" and self._others:
            return self._match_on_trust()
        return numbering

    def _match_whole(self) -> Numbering | None:
        """The file has a series' rows in their places, though it may have grown or been edited."""
        for agreement in self._closest_first:
            series = agreement.series
            if agreement.is_exact:
                return self._take_aligned(series, 0)
            if agreement.is_alike and not self._earlier.offset_in(series):
                self._ask(
                    agreement.first_changed_line,
                    f"this row differs from an earlier import, with which {agreement.agreeing:,} "
                    f"of {agreement.compared:,} rows agree",
                )
                return self._take_aligned(series, 0)
        return None

    def _match_part(self, series: Series) -> Numbering | None:
        offset = self._earlier.offset_in(series)
        if offset is None:
            return self._take_reordered(series) if self._earlier.overlaps(series) else None
        agreement = self._earlier.agreement(series, offset)
        if not agreement.is_close:  # One offset cannot fit rows that were cut from between others.
            return self._take_reordered(series)
        self._ask(None, _ELSEWHERE.format(agreement.agreeing))
        return self._take_aligned(series, offset)

    def _match_on_trust(self) -> Numbering:
        """The user says that it is an earlier file, which its rows cannot show."""
        series = max(self._others, key=self._earlier.count_shared)
        if self._earlier.agreement(series, 0).agreeing == self._earlier.count_shared(series):
            return self._take_aligned(series, 0)
        return self._take_reordered(series)

    def _take_reordered(self, series: Series) -> Numbering:
        self._ask(None, _ELSEWHERE.format(self._earlier.count_shared(series)))
        self._earlier.mark_equal(series)
        return Numbering(series.name, series.end)

    def _take_aligned(self, series: Series, offset: int) -> Numbering:
        self._earlier.mark_aligned(series, offset)
        # A series has no places before its first, so new rows at the top go after its last.
        return Numbering(series.name, offset if offset >= 0 else series.end)

    def _ask(self, line: int | None, finding: str) -> None:
        if not self._treat_as:
            raise self._reading.error(
                line,
                f"{finding}. Pass --treat-as same to add only the rows that it lacks, "
                "or --treat-as new to import all of them as another file",
            )
