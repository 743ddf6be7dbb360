"""A problem for every registered learner, and a seeded world that gives it feedback.

Both are built from what kinds and learners declare, so a new one is covered without a word here.
"""

import random

import pytest
from pydantic import ValidationError

from regretless.core.kinds import DEFAULT_FEEDBACK, KIND_SETTINGS, KINDS, kind_of
from regretless.core.problems.definition import Settings
from regretless.core.schemas.requests import FeedbackRequest
from regretless.learners.registry import LEARNERS
from tests.support import bowl

ARMS = ["a", "b", "c", "d"]
KINDS_BY_NAME = {kind.name: kind for kind in KINDS}
_SETTING_VALUES = {"switching_cost": 0.5}


def settings_of_kind(kind):
    """Those that ask for it. A kind's own setting is 2, unless another value is listed above."""
    feedback = {} if kind.feedback == DEFAULT_FEEDBACK else {"feedback": kind.feedback}
    return feedback | ({kind.setting: _SETTING_VALUES.get(kind.setting, 2)} if kind.setting else {})


def _settings(learner, kind):
    common = {"algorithm": learner.name, "seed": 1} | settings_of_kind(kind)
    if kind.action_space.setting:
        return {"parameters": bowl.parameters_for(kind)} | common
    arms = {arm: {"prior": 1 + place} for place, arm in enumerate(ARMS)}
    for place, settings in enumerate(arms.values()):
        if learner.uses_features:
            settings["features"] = [place, place**2]
        if kind.feedback_model.arm_setting == "reveals":
            settings["reveals"] = ARMS[:place]
    return {"arms": arms} | common


JOBS = {
    f"{name}-{kind.name}": _settings(learner, kind)
    for (name, learner_kind), learner in LEARNERS.items()
    for kind in KINDS
    if kind.learner_kind == learner_kind
}
JOBS["reduced-variance"] = JOBS["tsallis-inf-bandit"] | {
    "algorithm": {"name": "tsallis-inf", "estimator": "reduced-variance"}
}
ARM_JOBS = {name: each for name, each in JOBS.items() if "arms" in each}
POINT_JOBS = {name: each for name, each in JOBS.items() if "parameters" in each}
# These narrow a suite's `settings` fixture.
with_arms = pytest.mark.parametrize("settings", ARM_JOBS.values(), ids=ARM_JOBS)
with_parameters = pytest.mark.parametrize("settings", POINT_JOBS.values(), ids=POINT_JOBS)


def kind_for(settings):
    asked = {name: settings.get(name) for name in (*KIND_SETTINGS, "parameters")}
    return kind_of(Settings(settings.get("feedback", DEFAULT_FEEDBACK), **asked))


def learner_for(settings):
    algorithm = settings["algorithm"]
    name = algorithm if isinstance(algorithm, str) else algorithm["name"]
    return LEARNERS[name, kind_for(settings).learner_kind]


def select_fields(settings, number):
    context = {"hour": number % 24, "plan": "xy"[number % 2]}
    return {"context": context} if learner_for(settings).uses_context else {}


def outcome_fields(settings, number, decision):
    """Earlier arms are better."""
    world, kind = random.Random(number), kind_for(settings)
    if "parameters" in settings:
        return bowl.outcome(kind, decision["value"], world.random())
    losses = {arm: (world.random() + place / 3) / 2 for place, arm in enumerate(ARMS)}
    chosen = [choice["arm"] for choice in decision.get("choices") or [decision]]
    shown = ARMS if kind.feedback_model.is_exact else chosen
    if kind.feedback_model.arm_setting == "reveals":
        shown = settings["arms"][chosen[0]]["reveals"] + chosen
    return feedback_for(kind, losses, chosen, shown, target=0.25)


def past_round(settings, number):
    """The fields of a round that had no select: what was played, and its outcome."""
    played = {"arm": ARMS[number % len(ARMS)]}
    if "parameters" in settings:
        played = {"value": bowl.some_point(settings["parameters"], number)}
    outcome = outcome_fields(settings, number, played)
    return outcome if kind_for(settings).feedback_model.is_exact else played | outcome


def feedback_for(kind, losses, chosen, shown, target):
    """A feedback's fields, from each arm's loss. `target` is what predictions aim at."""
    columns = kind.feedback_model.columns(Settings(kind.feedback))
    fields = {}
    for field, shape in columns.items():
        if shape == "by_arm":
            fields[field] = {arm: in_measure(kind, field, losses[arm]) for arm in shown}
        elif shape == "number":
            is_target = "by_arm" in columns.values()
            fields[field] = target if is_target else in_measure(kind, field, losses[chosen[0]])
        elif shape == "arm":
            fields[field] = min(chosen, key=losses.__getitem__)
    return fields


def in_measure(kind, field, loss):
    """A loss in [0, 1] as the outcome that a user of this kind would send in its place."""
    _, higher_is_better, bounds = kind.feedback_model.measure_of(Settings(kind.feedback))
    if bounds is None:
        return -loss if higher_is_better else loss
    best, worst = bounds[::-1] if higher_is_better else bounds
    value = best + (worst - best) * min(max(loss, 0), 1)
    try:
        FeedbackRequest(problem="p", decision_id="d", **{field: value})
    except ValidationError:
        return round(value)  # The field takes whole numbers.
    return value
