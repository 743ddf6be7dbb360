"""Logs: a row for each decision, with its arm, its outcome and perhaps its probability."""

from collections.abc import Iterator
from functools import partial

from regretless_client.tables import _names
from regretless_client.tables._arm_column import (
    Doubts,
    arm_columns,
    arm_in,
    empty_outcome,
    refuse_misspelt_arms,
)
from regretless_client.tables._cells import Contexts, Numbers, Times, holds_objects, names_in
from regretless_client.tables._columns import Column, Columns, best_named
from regretless_client.tables._proposal import Proposal
from regretless_client.tables._reading import Reading, Round
from regretless_client.tables._sheet import Row

_SMALLEST_PROBABILITY = 1e-6
_MOST_CATEGORIES = 200


def proposals(columns: Columns) -> Iterator[Proposal]:
    arms = arm_columns(columns, may_be_unique=False)
    for arm, arm_doubt in arms.items():
        for outcome, doubt in _outcome_columns(columns, arm).items():
            yield Proposal(
                "log",
                f"a log with the arm in {arm} and the outcome in {outcome}",
                [("arm-column", arm.name), ("outcome-column", outcome.name)],
                partial(_open, columns, arm, outcome),
                arm_doubt or doubt or _sign_of_totals(columns, arm, outcome),
                bool(columns.options.metric or _names.metric_of(outcome.name)),
            )


def _outcome_columns(columns: Columns, arm: Column) -> Doubts:
    if (given := columns.given("outcome")) is not None:
        return dict.fromkeys(given)
    # A column with an outcome's name and no numbers is taken too, so that its fault is shown.
    if plain := [each for each in columns.free if each.name.lower() in _names.OUTCOMES]:
        return dict.fromkeys(plain)
    measures = [
        each
        for each in columns.measures
        if each is not arm
        and not each.is_subject
        and _names.FORECAST_WORDS.isdisjoint(_names.words(each.name))
        and not each.is_named(*_names.PROBABILITIES, _names.TRAITS)
    ]
    named = [
        each
        for each in measures
        if _names.is_outcome(each.name) or (each.is_binary and _names.event_in(each.name))
    ]
    if named or len(measures) == 1:
        return dict.fromkeys(named or measures)
    measures.sort(key=lambda each: not each.is_binary)
    return {each: f"{each} may not be the outcome" for each in measures}


def _sign_of_totals(columns: Columns, arm: Column, outcome: Column) -> str | None:
    has_decisions = columns.optional("probability", _names.PROBABILITIES) or any(
        each.is_subject for each in columns.free
    )
    if columns.options.shape == "log" or has_decisions:
        return None
    others = [
        each for each in columns.measures if each not in (arm, outcome) and not each.is_binary
    ]
    if counts := best_named(others, (*_names.TRIALS, *_names.COUNTS)):
        return f"{counts[0]} suggests totals, which can be read only as successes among trials"
    is_small = len(arm.cells) < (5 if _names.is_outcome(outcome.name) else 3)
    if not (arm.repeats or is_small or outcome.is_binary or columns.given("outcome")):
        return "each arm has only one row, as in a summary"
    # Where each arm has one row, one column of totals makes totals of the others too.
    for each in [outcome] if arm.repeats else [outcome, *others]:
        if each.is_named(_names.RATES) or (
            each.is_named(_names.EVENTS) and not arm.repeats and each.size > 10
        ):
            return f"{each} looks like a total, with nothing to say of how many trials"
    return None


def _context_columns(columns: Columns, arm: Column, used: list[Column | None]) -> list[Column]:
    if columns.options.context or not columns.options.wants_context:
        return list(map(columns.named, columns.options.context))
    # A context is known before the choice, which rules out other outcomes and the arm's aliases.
    return [
        each
        for each in columns.free
        if each not in used
        and each.holds in ("numbers", "text")
        and not (each.is_identifier or each.is_subject)
        and not (_names.is_outcome(each.name) or _names.event_in(each.name))
        and not (
            each.repeats and len(each.values) > 1 and len(each.cells) > 20 and each.mirrors(arm)
        )
        and (each.holds == "numbers" or len(each.values) <= _MOST_CATEGORIES or holds_objects(each))
    ]


def _open(columns: Columns, arm: Column, outcome: Column) -> Reading:
    refuse_misspelt_arms(columns, arm)
    sheet, times = columns.sheet, Times(columns)
    probability = columns.optional("probability", _names.PROBABILITIES)
    eligible = columns.optional("eligible", _names.ELIGIBLE)
    if eligible and eligible.is_binary and not columns.given("eligible"):
        eligible = None  # It says whether the person was eligible.
    segment = columns.exactly("segment", "segment")
    round_id = columns.exactly("id", "decision_id", "round_id")
    roles = {
        "the arm": arm,
        "the outcome": outcome,
        "the probability": probability,
        "the eligible arms": eligible,
        "the segment": segment,
        "the time": times.column,
        "the id": round_id,
    }
    features = _context_columns(columns, arm, list(roles.values()))
    contexts = Contexts(columns, features)
    numbers = Numbers(columns, [outcome, probability] if probability else [outcome])
    if_empty = empty_outcome(columns, outcome)

    def probability_in(row: Row, column: Column) -> float | None:
        number = numbers.read(row, column)
        if number is not None and not _SMALLEST_PROBABILITY <= number <= 1:
            raise sheet.cell_error(row, column.index, "is not a probability from 0.000001 to 1")
        return number

    def eligible_in(row: Row, column: Column) -> tuple[str, ...] | None:
        names = names_in(row.cells[column.index])
        if names and row.cells[arm.index] not in names:
            raise sheet.cell_error(row, column.index, "does not list the arm that was played")
        return names

    def rounds() -> Iterator[Round]:
        for row in sheet.rows():
            name, number = arm_in(sheet, row, arm), numbers.read(row, outcome)
            number = if_empty if number is None else number
            yield Round(
                row.line,
                {} if number is None else {name: number},
                probability_in(row, probability) if probability else None,
                row.cells[segment.index] or None if segment else None,
                times.read(row),
                row.cells[round_id.index] or None if round_id else None,
                contexts.read(row) if features else None,
                eligible_in(row, eligible) if eligible else None,
                arm=name,
            )

    parts = [f"{role} in {column}" for role, column in roles.items() if column]
    if features:
        parts.append(f"the context in {', '.join(map(str, features))}")
    return Reading(
        path=sheet.path,
        shape="log",
        description=f"a log with {', '.join(parts[:-1])} and {parts[-1]}",
        feedback="bandit",
        metric=columns.options.metric or _names.metric_of(outcome.name),
        rounds=rounds,
        unused=columns.unused([*roles.values(), *features]),
        settings={"algorithm": "contextual"} if features else {},
    )
