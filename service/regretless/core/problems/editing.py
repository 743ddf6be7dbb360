"""How PUT, PATCH, reset and relearn change a problem's definition."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

import msgspec
from msgspec.structs import replace

from regretless.core.errors import conflict, invalid, listed
from regretless.core.kinds import DEFAULT_FEEDBACK, KIND_SETTINGS, kind_of
from regretless.core.parameters.editing import Parameters, amended, declared
from regretless.core.problems import algorithms, validation
from regretless.core.problems.definition import Arm, Definition, ExperimentRun, Roster, Settings
from regretless.core.problems.problem import Problem
from regretless.core.schemas.declarations import (
    Amendment,
    ArmSettings,
    Declaration,
    ProblemSettings,
)

_DEFAULTS = {"feedback": DEFAULT_FEEDBACK, "algorithm": {"name": "auto"}}
_SETTING_NAMES = frozenset(Settings.__struct_fields__).intersection(ProblemSettings.model_fields)
_NESTED = {"metrics", "experiment"}
"""The settings whose parts can be changed one by one. The others are replaced whole."""


def declare(problem: Problem | None, request: Declaration, secret: str) -> Definition:
    """PUT. A pod running an old release must not undo what an operator has done since."""
    start = (
        problem.definition if problem else Definition(Settings(DEFAULT_FEEDBACK), Roster(), secret)
    )
    gone = _gone(problem, _names_in(request.arms) | _control_in(request))
    seen = gone | {arm.name for arm in start.roster.live}
    roster = _add(start.roster, (name for name in request.arms if name not in seen))
    roster = _configure(roster, request.arms, gone, may_resume=False)
    _require_known("experiment.control", _control_in(request), seen | set(request.arms))
    parameters = declared(start.settings.parameters, request.parameters)
    return _finish(start, request, roster, parameters, is_new=problem is None)


def amend(problem: Problem, request: Amendment) -> Definition:
    """PATCH. Sending it twice does no more than sending it once."""
    added, changed, removed = request.add_arms or {}, request.arms or {}, request.remove_arms or []
    if both := set(removed) & {*added, *changed}:
        raise invalid("invalid_request", f"remove_arms: {listed(both)} is also added or changed.")
    live = set(problem.arms.id_by_name)
    gone = _gone(problem, {*removed, *_names_in(added), *_names_in(changed)} - added.keys())
    _require_known("arms", changed, live | set(added))
    _require_known("experiment.control", _control_in(request), live | set(added))
    _require_known("remove_arms", removed, live | gone)

    roster = _add(problem.definition.roster, (name for name in added if name not in live))
    roster = _remove(roster, set(removed))
    for changes in (added, changed):
        roster = _configure(roster, changes, gone | set(removed), may_resume=True)
    parameters = amended(problem.settings.parameters, request.parameters)
    return _finish(problem.definition, request, roster, parameters, is_new=False)


def _names_in(arms: Mapping[str, ArmSettings]) -> set[str]:
    return set(arms).union(*(arm.reveals for arm in arms.values() if arm.reveals))


def _control_in(request: ProblemSettings) -> set[str]:
    control = request.experiment and request.experiment.control
    return {control} if control else set()


def _gone(problem: Problem | None, names: set[str]) -> set[str]:
    """Those that were removed, and have not been added again."""
    return (
        set(problem.arms.removed.latest_ids(names - problem.arms.id_by_name.keys()))
        if problem
        else set()
    )


def reset(current: Definition) -> Definition:
    if current.settings.experiment:
        current = current.with_run(ExperimentRun(current.settings.experiment_run.number + 1))
    return replace(current, generation=_unused_generation(current), is_relearned=False)


def begin_relearn(current: Definition, voids: bool) -> Definition:
    """A verdict may rest on outcomes that become void, so it must be reached again."""
    if voids:
        current = current.with_run(replace(current.settings.experiment_run, verdict=None))
    return replace(current, next_generation=_unused_generation(current), is_relearned=True)


def end_relearn(current: Definition) -> Definition:
    """The new learners take over, unless a reset came after them."""
    generation = max(current.generation, current.next_generation)
    return replace(current, generation=generation, next_generation=0)


def _unused_generation(current: Definition) -> int:
    return max(current.generation, current.next_generation) + 1


def _finish(
    start: Definition,
    request: ProblemSettings,
    roster: Roster,
    parameters: Parameters | None,
    is_new: bool,
) -> Definition:
    if not is_new and parameters and not start.settings.parameters:
        detail = "parameters: this problem has arms. Use a new name, or delete the problem first."
        raise conflict("fixed_setting", detail)
    settings = _merge(replace(start.settings, parameters=parameters), request, is_new)
    if (settings.experiment is None) != (start.settings.experiment is None):
        run = ExperimentRun(settings.experiment_run.number + 1)
        settings = replace(settings, experiment_run=run)
    roster = kind_of(settings).action_space.roster(roster)
    validation.check(settings, roster)
    if request.pool_segments is None and (is_new or "pool_segments" in request.model_fields_set):
        settings = replace(settings, pool_segments=validation.can_pool_segments(settings, roster))
    if start.settings.pool_segments and not settings.pool_segments:
        settings = replace(settings, pooling_run=settings.pooling_run + 1)
    seed = request.seed
    secret = start.secret if seed is None else sha256(str(seed).encode()).hexdigest()
    return replace(start, settings=settings, roster=roster, secret=secret)


def _merge(current: Settings, request: ProblemSettings, is_new: bool) -> Settings:
    named = request.model_dump(include=request.model_fields_set & _SETTING_NAMES - _NESTED)
    # A setting that asks for a kind counts as absent when it is 0.
    named |= {name: None for name in KIND_SETTINGS if named.get(name) == 0}
    fields = _overlay(msgspec.to_builtins(current), named)
    fields = _merge_patch(fields, request.model_dump(include=_NESTED, exclude_unset=True))
    merged = msgspec.convert(_DEFAULTS | fields, Settings)
    if not is_new:
        # These decide which algorithms fit, so a change must be named before that is checked.
        _require_unchanged(current, merged, ("feedback", "metric", *KIND_SETTINGS))
        if merged.algorithm["name"] != current.algorithm["name"]:
            _require_unchanged(current, merged, ["algorithm"])

    merged = replace(merged, algorithm=algorithms.in_full(merged))
    has_range = kind_of(merged).feedback_model.measure_of(merged).range is not None
    if not (has_range or algorithms.learner_type(merged).scale_free):
        merged = replace(merged, range=(0.0, 1.0))
    if is_new:
        return merged
    # The learner may have gained options since, so both sides get today's defaults. What is stored
    # stays as it is, or a replica of the earlier release could no longer read it.
    today = replace(current, algorithm=algorithms.in_full(current))
    _require_unchanged(today, merged, ("algorithm", "range"))
    return replace(merged, algorithm=current.algorithm)


def _overlay(current: dict[str, Any], named: Mapping[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in {**current, **named}.items() if value is not None}


def _merge_patch(current: dict[str, Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """RFC 7396: `_overlay`, at every depth."""
    merged = {
        field: _merge_patch(current.get(field, {}), value) if isinstance(value, dict) else value
        for field, value in named.items()
    }
    return _overlay(current, merged)


def _require_unchanged(current: Settings, merged: Settings, fields: Iterable[str]) -> None:
    for field in fields:
        if getattr(merged, field) != getattr(current, field):
            now = msgspec.json.encode(getattr(current, field)).decode()
            raise conflict(
                "fixed_setting",
                f"{field} is fixed for a problem's life, and is {now}. "
                "Use a new name, or delete the problem first.",
            )


def _require_known(field: str, names: Iterable[str], known: set[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        detail = (
            f"{field}: the problem has no arm {listed(unknown)}. Check the spelling. "
            "An arm that was removed returns only through add_arms."
        )
        raise invalid("unknown_arm", detail)


def _add(roster: Roster, names: Iterable[str]) -> Roster:
    next_id = len(roster.live) + len(roster.removed) + roster.archived
    added = tuple(Arm(arm_id, name) for arm_id, name in enumerate(names, next_id))
    return replace(roster, live=roster.live + added)


def _remove(roster: Roster, names: set[str]) -> Roster:
    if not names:
        return roster
    live = tuple(
        replace(arm, reveals=tuple(name for name in arm.reveals if name not in names))
        for arm in roster.live
        if arm.name not in names
    )
    removed = (Arm(arm.id, arm.name, arm.value) for arm in roster.live if arm.name in names)
    return replace(roster, live=live, removed=(*roster.removed, *removed))


def _configure(
    roster: Roster, changes: Mapping[str, ArmSettings], gone: set[str], may_resume: bool
) -> Roster:
    def configured(arm: Arm) -> Arm:
        change = changes.get(arm.name)
        if change is None or not change.model_fields_set:
            return arm
        named = {field: getattr(change, field) for field in change.model_fields_set}
        if not may_resume and not named.get("paused"):
            named.pop("paused", None)
        if change.reveals:
            named["reveals"] = [name for name in change.reveals if name not in gone]
        updated = msgspec.convert(_overlay(msgspec.to_builtins(arm), named), Arm)
        if arm.features not in (None, updated.features):
            raise conflict(
                "fixed_setting",
                f"The features of arm {arm.name!r} are fixed, because what was learned rests on "
                "them. Add an arm with the new features, and remove this one.",
            )
        return updated

    live = tuple(map(configured, roster.live))
    pairs = zip(roster.live, live, strict=True)
    replaced = (old for old, new in pairs if old.value not in (None, new.value))
    return replace(roster, live=live, replaced=(*roster.replaced, *replaced))
