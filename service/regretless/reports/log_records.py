"""A decision as a record of the log: all it takes to evaluate another policy, or to restore it.

`core/decisions/restoring.py` reads the same fields back.
"""

from functools import lru_cache
from itertools import zip_longest
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw
from msgspec.structs import replace

from regretless.core.decisions.records import Choice, Decision, Event, Reading, Result, change_began
from regretless.core.decisions.results import result_of
from regretless.core.errors import Refusal
from regretless.core.experiments.results import control_of
from regretless.core.problems.arm_sets import ArmSet
from regretless.core.problems.problem import Problem
from regretless.core.times import to_text

Record = dict[str, Any]

_REMEMBERED_SETS = 8


def columns_of(problem: Problem) -> list[str]:
    """Every field that one of the problem's records can have."""
    return [
        *("decision_id", "time", "segment", "unit", "arm", "probability", "status"),
        *problem.feedback_model.fields,
        *([] if problem.declared_arms else ["value"]),
        *(["choices"] if problem.action_space.lists_choices else []),
        *(["context"] if problem.learner.uses_context else []),
        *("eligible", "metadata", "events", "value_version", "distribution", "answered_at"),
        *("deadline", "imported", "count", "change_began", "replaced_arms", "note"),
        *(["metrics", "late_metrics"] if problem.action_space.draws_one_arm else []),
    ]


def preface_of(problem: Problem) -> Record:
    """What a restored copy needs that no decision says."""
    preface: Record = {"settings": _settings_of(problem)}
    if conclusion := problem.settings.experiment_run.conclusion:
        preface["concluded"] = problem.arms.with_id(conclusion.winner).name
    return preface


def _settings_of(problem: Problem) -> Record:
    """The body of the PUT that would declare it again, apart from its seed."""
    arms = {}
    for arm in problem.declared_arms:
        arms[arm.name] = named = msgspec.to_builtins(replace(arm, value=None))
        del named["id"], named["name"]
        if arm.value is not None:
            named["value"] = Raw(arm.value)
    settings: Record = msgspec.to_builtins(problem.settings)
    settings.pop("experiment_run", None)
    settings.pop("pooling_run", None)
    if problem.settings.experiment:
        settings["experiment"]["control"] = control_of(problem).name
    settings["pool_segments"] = problem.settings.pool_segments
    return settings | {"arms": arms} if arms else settings


class Recorder:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._eligible = lru_cache(_REMEMBERED_SETS)(self._find_eligible)

    def record(self, decision: Decision) -> Record:
        record: Record = {
            "decision_id": decision.id,
            "time": to_text(decision.time),
            "segment": decision.segment or None,
            "unit": decision.unit,
        }
        try:
            return record | self._choice_and_outcome(decision)
        except Refusal as refusal:
            if refusal.code != "state_damaged":
                raise
            return record | {"arm": None, "probability": None, "status": "damaged"}

    def _choice_and_outcome(self, decision: Decision) -> Record:
        problem = self._problem
        choice, outcome = decision.read()
        names, events = problem.arms.names_of(choice.arms), outcome.events
        is_late = decision.status == "defaulted" and events and events[0].late
        has_result = events or decision.is_settled
        result = result_of(problem, choice, events) if has_result else None
        _, eligible, replaced = self._eligible(choice.eligible)
        record: Record = {
            "arm": names[0] if names else None,
            "probability": choice.probabilities[0] if choice.probabilities else None,
            "status": "late" if is_late else decision.status,
            **self._outcome(result),
            "eligible": eligible,
            "value_version": (choice.value_versions and choice.value_versions[0]) or None,
        }
        if problem.action_space.lists_choices:
            chosen = zip_longest(names, choice.probabilities or (), choice.value_versions)
            record["choices"] = [
                {"arm": arm, "probability": probability, "value_version": version or None}
                for arm, probability, version in chosen
            ]
            for entry, each in zip(
                record["choices"], choice.slot_probabilities or (), strict=False
            ):
                entry["slot_probability"] = each
        if choice.value:
            record["value"] = choice.value
        if choice.context:
            record["context"] = choice.context
        if choice.metadata:
            record["metadata"] = Raw(choice.metadata)
        if result and _says_more(choice, events, result):
            record["events"] = [self._event(event) for event in events]
        if decision.imported is not None:
            record["imported"] = True
        if events:
            record["answered_at"] = to_text(events[0].time)
        if choice.default is not None:
            due = decision.due and to_text(decision.due)
            record["deadline"] = {"default": choice.default, "combine": choice.combine, "due": due}
        if choice.count > 1:
            record["count"] = choice.count
        if outcome.changed:
            record["change_began"] = to_text(change_began(decision, outcome))
        if outcome.metrics:
            record |= _metrics(outcome.metrics)
        if replaced:
            record["replaced_arms"] = replaced
        if choice.distribution or choice.note_by_arm or choice.note_numbers:
            record |= self._distribution_and_note(choice)
        return record

    def _find_eligible(self, arm_set: ArmSet) -> tuple[list[str], Raw, list[str]]:
        """Their names; the same as JSON; and those names that have since gone to a new arm."""
        arms = self._problem.arms
        members = arms.members(arm_set)
        names = arms.names_of(members.ids.tolist())
        replaced = [name for name in arms.names_of(members.removed) if name in arms.id_by_name]
        return names, Raw(msgspec.json.encode(names)), replaced

    def _distribution_and_note(self, choice: Choice) -> Record:
        note, record = choice.note(), Record()
        played = np.frombuffer(choice.distribution) if choice.distribution else None
        by_arm = note.by_arm
        if self._problem.feedback_model.notes_distribution:
            played, by_arm = by_arm, None
        if played is not None:
            names = self._eligible(choice.eligible)[0]
            record["distribution"] = dict(zip(names, played.tolist(), strict=True))
        if note.numbers or by_arm is not None:
            record["note"] = {
                "algorithm": self._problem.learner.name,
                "numbers": note.numbers,
                "by_arm": None if by_arm is None else by_arm.tolist(),
            }
        return record

    def _event(self, event: Event) -> Record:
        outcome = self._outcome(
            Result(event.arms, event.values, event.actual, event.null_arms, gradient=event.gradient)
        )
        record = {
            "time": to_text(event.time),
            "event_id": event.id,
            **outcome,
            "late": event.late,
            "metadata": event.metadata and Raw(event.metadata),
        }
        return record | {"retry_id": event.retry_id} if event.retry_id else record

    def _outcome(self, result: Result | None) -> Record:
        model = self._problem.feedback_model
        return dict.fromkeys(model.fields) if result is None else model.render(result)


def _metrics(readings: dict[str, Reading]) -> Record:
    """Each as it counts, and what was sent too late to take its default's place."""
    values = {name: at.sent if at.counted is None else at.counted for name, at in readings.items()}
    late = {name: at.sent for name, at in readings.items() if at.sent not in (None, values[name])}
    return {"metrics": values} | ({"late_metrics": late} if late else {})


def _says_more(choice: Choice, events: list[Event], result: Result) -> bool:
    """Whether the feedback as it was sent shows anything that the outcome does not."""
    return any(
        choice.combine
        or event.late
        or event.metadata
        or event.null_arms
        or event.values != result.values
        for event in events
    )
