"""What logs and totals share: a column that names each row's arm, and one with its outcome."""

import re
from itertools import islice

from regretless_client.tables import _names
from regretless_client.tables._columns import Column, Columns, best_named
from regretless_client.tables._sheet import Row, Sheet

Doubts = dict[Column, str | None]
"""The columns that could have a role, each with the reason to doubt it, if there is one."""

_MOST_GROUPS = 50
_TELLING_VALUE = re.compile(r"control.{0,8}|treatment.{0,8}|varia(nt|tion).{0,4}", re.I)


def arm_columns(columns: Columns, *, may_be_unique: bool) -> Doubts:
    """`may_be_unique` allows a column that never names an arm twice, as one of totals may."""
    if (given := columns.given("arm")) is not None:
        return dict.fromkeys(given)
    filled = [each for each in columns.free if each.holds in ("text", "numbers") and each.name]
    # Beside a column of numbers named `control`, one named `treatment` is an arm of a table.
    is_across = any(each.name.lower() == "control" for each in columns.measures)
    possible = [
        each for each in filled if each.holds == "text" or (_holds_codes(each) and not is_across)
    ]
    varied = [each for each in possible if len(each.values) > 1 or len(each.cells) == 1]
    known = set(columns.options.known_arms)
    named = (
        best_named(possible, _names.ARMS[:1])
        or [each for each in possible if known.issuperset(each.values) and each.holds == "text"]
        or [each for each in varied if each.is_named(_names.ARMS[1]) or _holds_variants(each)]
        or best_named(varied, _names.ARMS)
    )
    if named:
        # Of an id and a name for the same thing, the name is the better arm.
        named.sort(key=lambda each: (not each.is_named(*_names.ARMS), each.is_identifier))
        return dict.fromkeys(_without_mirrors(named))

    # A file may hold one arm alone, but not if it has another column that could be the arm.
    lone = best_named(possible, _names.ARMS)[:1]
    groups = [
        each
        for each in varied
        if not (each.is_subject or _names.is_outcome(each.name) or each.is_named(*_names.TRIALS))
        and not each.is_named(*_names.PROBABILITIES)
        and (each.repeats or each.holds == "text")
        and (may_be_unique or len(each.values) <= _MOST_GROUPS)
    ]
    groups = _without_mirrors(sorted(groups, key=lambda each: each.holds != "text"))
    rivals = [each for each in groups if not each.is_named(_names.TRAITS, _names.LABELS)]
    if lone and not groups:
        return dict.fromkeys(lone)
    doubts: Doubts = {
        each: f"{each} may not be the arm"
        for each in [*rivals, *lone, *groups]
        if each.holds == "text" or each.is_identifier
    }
    if (
        len(rivals) == 1
        and not lone
        and rivals[0] in doubts
        and (may_be_unique or rivals[0].repeats)
    ):
        doubts[rivals[0]] = None
    return doubts


def _holds_codes(column: Column) -> bool:
    """Whether its numbers could stand for arms, as 1 and 2 can."""
    if column.is_named(_names.ARMS[0]) or _names.is_identifier(column.name):
        return True
    is_whole = all(number.is_integer() for number in column.numbers.values())
    is_few = len(column.values) <= _MOST_GROUPS and (column.repeats or len(column.cells) < 10)
    # `Ad 1` and `model_2` are arms of a table, and not columns that name arms.
    is_numbered = bool(re.search(r"\d", column.name))
    return (is_whole or column.is_named(_names.ARMS[1])) and is_few and not is_numbered


def _holds_variants(column: Column) -> bool:
    values = list(islice(column.values, _MOST_GROUPS))
    is_lettered = sorted(values) == list("ABCDE"[: len(values)])
    return len(values) < 10 and (is_lettered or any(map(_TELLING_VALUE.fullmatch, values)))


def _without_mirrors(candidates: list[Column]) -> list[Column]:
    kept: list[Column] = []
    for column in candidates:
        if not any(map(column.mirrors, kept)):
            kept.append(column)
    return kept


def arm_in(sheet: Sheet, row: Row, column: Column) -> str:
    if not (arm := row.cells[column.index]):
        raise sheet.error(row.line, f"column {column} names no arm")
    return arm


def refuse_misspelt_arms(columns: Columns, arm: Column) -> None:
    """`Control` beside `control` would split one arm's outcomes in two."""
    spellings: dict[str, str] = {}
    for row in () if arm.is_identifier else columns.sample:
        name = row.cells[arm.index]
        other = spellings.setdefault(" ".join(name.casefold().split()), name)
        if other != name and not {name, other} <= set(columns.options.known_arms):
            cause = f"differs from {other!r} only in case or spaces. Spell each arm one way"
            raise columns.sheet.cell_error(row, arm.index, cause)


def empty_outcome(columns: Columns, outcome: Column) -> float | None:
    """What an empty outcome stands for: 0, or None for a row that is left out.

    Many files leave "no click" empty. Leaving those rows out would make every arm look perfect.
    """
    if columns.options.empty_outcome:
        return 0.0 if columns.options.empty_outcome == "zero" else None
    numbers = set(outcome.numbers.values())
    is_often_zero = numbers == {1} or outcome.is_named(_names.EVENTS, _names.GAINS, _names.RATES)
    if is_often_zero and numbers and 0 not in numbers and not outcome.is_complete:
        row = next(row for row in columns.sample if row.cells[outcome.index] not in outcome.values)
        raise columns.sheet.error(
            row.line,
            f"column {outcome} has empty cells and no zeros. Pass --empty-outcome zero if they "
            "mean that nothing happened, or --empty-outcome skip if the outcome is not known",
        )
    return None
