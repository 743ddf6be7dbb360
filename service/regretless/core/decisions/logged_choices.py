"""The choice that a record of the log describes, in this problem's own ids."""

from collections.abc import Sequence

import numpy as np

from regretless.core.decisions.distribution import check_context
from regretless.core.decisions.imported_rounds import (
    check_count,
    check_history,
    eligible_set,
    note_todays_plan,
)
from regretless.core.decisions.records import UNKNOWN_DIGEST, Choice
from regretless.core.errors import invalid
from regretless.core.experiments.allocation import join_experiment
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.schemas.log_records import LoggedChoice, LogRecord
from regretless.learners.interface import Floats, Note


def played_in(record: LogRecord) -> list[LoggedChoice]:
    listed: Sequence[LoggedChoice] = record.choices or (record,)
    return [each for each in listed if each.arm is not None]


def is_imported(record: LogRecord) -> bool:
    """Release 0.1.0 did not say, but only such a round can lack a probability."""
    return bool(record.imported) or record.probability is None


def logged_choice(problem: Problem, segment: Segment, record: LogRecord) -> Choice:
    played = played_in(record)
    arms = _ids(problem, record, [each.arm for each in played if each.arm], "arm")
    probabilities = [each.probability for each in played if each.probability]
    _check(problem, record, arms, probabilities)
    named = None if record.eligible is None else _ids(problem, record, record.eligible, "eligible")
    choice = Choice(
        arms,
        probabilities or None,
        eligible_set(problem, arms, named),
        eligible_digest=UNKNOWN_DIGEST,
        metadata=record.metadata,
        context=record.context or None,
        count=record.count or 1,
        value_versions=[each.value_version or "" for each in played],
        value=problem.action_space.tried(record.value, is_restored=True),
    )
    if not any(choice.value_versions):
        choice.value_versions = ()  # The log does not tell "no value" from "not known".
    slots = [each.slot_probability for each in record.choices or () if each.slot_probability]
    if slots and len(slots) != len(arms):
        raise invalid("invalid_request", "choices: give all of them a slot_probability, or none.")
    choice.slot_probabilities = slots or None
    if record.deadline and choice.default is None:
        choice.default, choice.combine = record.deadline.default, record.deadline.combine

    distribution = _in_order(problem, choice, record.distribution) if record.distribution else None
    # Where the note holds it, it is kept a second time only if every reply shows it.
    is_noted = problem.feedback_model.notes_distribution
    if distribution is not None and (problem.action_space.plays_distribution or not is_noted):
        choice.distribution = distribution.tobytes()
    if distribution is not None and not is_imported(record):
        join_experiment(problem, choice, distribution)
    if problem.learner.takes_notes:
        _keep_note(problem, segment, record, choice, distribution)
    return choice


def _ids(problem: Problem, record: LogRecord, names: list[str], field: str) -> list[int]:
    ids = problem.arms.ids_of(names, field)
    if not record.replaced_arms:
        return ids
    earlier = problem.arms.removed.latest_ids(record.replaced_arms)
    return [earlier.get(name, arm) for name, arm in zip(names, ids, strict=True)]


def _check(
    problem: Problem, record: LogRecord, arms: list[int], probabilities: list[float]
) -> None:
    if record.context:
        check_context(problem)
    if is_imported(record):
        check_history(problem)
        check_count(problem, record.count or 1)
    if probabilities and (record.count or 1) > 1:
        raise invalid("invalid_request", "count: totals have no probability.")
    chose_nothing = not arms and is_imported(record) and problem.feedback_model.is_exact
    fits = problem.action_space.could_draw(arms) and len(probabilities) in (0, len(arms))
    if not (chose_nothing or (fits and (probabilities or is_imported(record)))):
        detail = f"This is not what {problem.name!r} chooses. Restore it to a problem of its kind."
        raise invalid("invalid_request", f"arm, choices: {detail}")


def _keep_note(
    problem: Problem, segment: Segment, record: LogRecord, choice: Choice, played: Floats | None
) -> None:
    """The logged note if it is this learner's, and otherwise the nearest that can be made now."""
    learner = problem.learner
    own = record.note if record.note and record.note.algorithm == learner.name else None
    numbers = tuple(own.numbers) if own else ()
    if problem.feedback_model.notes_distribution and played is not None:
        choice.keep_note(Note(numbers, played))
    elif own and own.by_arm is None:
        choice.keep_note(Note(numbers))
    elif own and own.by_arm and record.eligible and len(own.by_arm) == len(record.eligible):
        by_name = dict(zip(record.eligible, own.by_arm, strict=True))
        choice.keep_note(Note(numbers, _in_order(problem, choice, by_name)))
    elif not learner.needs_own_note:
        note_todays_plan(problem, segment, choice)
    if not learner.can_read(choice.note()):
        raise invalid(
            "history_unsupported",
            f"note: {problem.name!r} learns only from decisions that its algorithm made, over "
            "arms like its own. Restore them to a problem with the same settings as theirs.",
        )


def _in_order(problem: Problem, choice: Choice, by_name: dict[str, float]) -> Floats:
    """This problem may have given the arms their ids in another order."""
    names = problem.arms.names_of(problem.arms.members(choice.eligible).ids.tolist())
    return np.array([by_name.get(name, 0.0) for name in names])
