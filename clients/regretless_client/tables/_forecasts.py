"""Forecasts: a row for each round, with each forecaster's prediction and the actual value."""

from collections.abc import Iterator
from functools import partial

from regretless_client.tables import _names
from regretless_client.tables._columns import Column, Columns, best_named
from regretless_client.tables._proposal import Proposal
from regretless_client.tables._reading import Reading, Round
from regretless_client.tables._sheet import TableError
from regretless_client.tables._table import (
    Across,
    arms_across,
    grouping_column,
    is_forecaster,
    listed,
)

# A column that is this many times larger or smaller than the actual value does not forecast it.
_WIDEST_RATIO = 4
_MOST_GUESSES = 3


def proposals(columns: Columns) -> Iterator[Proposal]:
    candidates = arms_across(columns)
    for actual, doubt in _actual_columns(columns, candidates).items():
        arms = [each for each in candidates if each is not actual]
        if columns.options.arms:
            yield from _proposal(columns, actual, arms, doubt)
            continue
        arms = [each for each in arms if each.values and not _is_derived(each)]
        group = grouping_column(columns)
        if len(arms) == 1 and is_forecaster(arms[0]) and not doubt:
            raise _one_forecast(columns, arms[0], actual)
        if group and group.is_named(*_names.ARMS) and not columns.options.shape:
            doubt = f"{group} may name each row's forecaster"
        strays = [each for each in arms if _is_stray(each, actual)]
        if strays:
            close = [each for each in arms if each not in strays]
            yield from _proposal(columns, actual, close, f"that leaves out {listed(strays)}")
            doubt = f"{strays[0]} does not look like a forecast of it"
        yield from _proposal(columns, actual, arms, doubt)


def _one_forecast(columns: Columns, forecast: Column, actual: Column) -> TableError:
    return columns.sheet.error(
        None,
        f"{forecast} is the only forecast of {actual}, and a choice needs two or more. If each "
        "forecaster has rows of its own, pivot the file to a row for each time and a column for "
        "each forecaster. If it is a log of decisions, pass --kind log",
    )


def _proposal(
    columns: Columns, actual: Column, arms: list[Column], doubt: str | None
) -> Iterator[Proposal]:
    if len(arms) > 1:
        named = [("arm", arm.name) for arm in arms if doubt and not columns.options.arms]
        yield Proposal(
            "forecasts",
            f"forecasts of {actual} by {listed(arms)}",
            [("actual-column", actual.name), *named],
            partial(_open, columns, actual, arms),
            doubt,
        )


def _actual_columns(columns: Columns, candidates: list[Column]) -> dict[Column, str | None]:
    if (given := columns.given("actual")) is not None:
        return dict.fromkeys(given)
    measures = [each for each in columns.measures if not _is_derived(each)]
    # As in `actual_sales`.
    prefixed = [
        each for each in measures if {"actual", "observed", "true"} & set(_names.words(each.name))
    ]
    if named := prefixed or best_named(measures, _names.ACTUALS):
        is_lettered = any(each.name.lower() == "x" for each in measures)
        return dict.fromkeys(named, "it may be one more arm" if is_lettered else None)
    if not any(map(is_forecaster, candidates)) and columns.options.shape != "forecasts":
        return {}
    others = [
        each for each in measures if not (is_forecaster(each) or each.is_named(_names.LABELS))
    ]
    return {each: f"{each} may not be the actual value" for each in others[:_MOST_GUESSES]}


def _is_derived(column: Column) -> bool:
    return not _names.DERIVED_WORDS.isdisjoint(_names.words(column.name))


def _is_stray(column: Column, actual: Column) -> bool:
    if column.is_named(_names.TRAITS, _names.LABELS):
        return True
    if is_forecaster(column) or len(column.cells) < 5:
        return False
    small, large = sorted([column.size, actual.size])
    return large > _WIDEST_RATIO * small or (column.is_binary and not actual.is_binary)


def _open(columns: Columns, actual: Column, arms: list[Column]) -> Reading:
    sheet, options = columns.sheet, columns.options
    if options.metric == "reward":
        raise sheet.error(None, "a forecast's error is a loss, so leave out --metric reward")
    if options.blend and options.error:
        raise sheet.error(None, "a blend is scored by its problem's own loss, so leave out --error")
    table, is_squared = Across(columns, arms, actual), options.error == "squared"

    def rounds() -> Iterator[Round]:
        for row in sheet.rows():
            round, value = table.round(row), table.numbers.read(row, actual)
            if value is None:
                yield round._replace(outcomes={})
                continue
            errors = {arm: abs(each - value) for arm, each in round.outcomes.items()}
            yield round._replace(
                outcomes={arm: each * each for arm, each in errors.items()}
                if is_squared
                else errors,
                fields={"predictions": round.outcomes, "actual": value} if options.blend else None,
            )

    use = "to be blended" if options.blend else f"scored by {options.error or 'absolute'} error"
    return Reading(
        path=sheet.path,
        shape="forecasts",
        description=f"forecasts of {actual} by {listed(arms)}{table.times}, {use}",
        feedback="blend" if options.blend else "full",
        metric="loss",
        rounds=rounds,
        arms=table.names,
        unused=table.unused,
    )
