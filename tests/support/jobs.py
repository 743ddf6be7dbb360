"""A problem for every registered learner, and a seeded world that gives it feedback."""

import random

from regretless.learners.registry import LEARNERS

ARMS = ["a", "b", "c", "d"]
_KIND_SETTINGS = {
    "bandit": {},
    "slate": {"choose": 2},
    "switching": {"switching_cost": 0.5},
}


def _settings(name, kind):
    arms = {arm: {"prior": 1 + place} for place, arm in enumerate(ARMS)}
    for place, settings in enumerate(arms.values()):
        if name == "linear":
            settings["features"] = [place, place**2]
        if kind == "graph":
            settings["reveals"] = ARMS[:place]
    return {"arms": arms, "algorithm": name, "seed": 1} | _KIND_SETTINGS.get(
        kind, {"feedback": kind}
    )


JOBS = {f"{name}-{kind}": _settings(name, kind) for name, kind in LEARNERS}
JOBS["reduced-variance"] = JOBS["tsallis-inf-bandit"] | {
    "algorithm": {"name": "tsallis-inf", "estimator": "reduced-variance"}
}


def select_fields(settings, number):
    context = {"hour": number % 24, "plan": "xy"[number % 2]}
    return {"context": context} if settings["algorithm"] == "contextual" else {}


def outcome_fields(settings, number, decision):
    """Earlier arms are better."""
    world = random.Random(number)
    losses = {arm: (world.random() + place / 3) / 2 for place, arm in enumerate(ARMS)}
    chosen = [choice["arm"] for choice in decision.get("choices") or [decision]]
    if "choose" in settings:
        return {"losses": {arm: losses[arm] for arm in chosen}}
    match settings.get("feedback"):
        case "full":
            return {"losses": losses}
        case "duel":
            return {"winner": min(chosen, key=losses.get)}
        case "graph":
            return {"losses": {arm: losses[arm] for arm in ARMS if arm <= chosen[0]}}
        case "blend":
            return {"predictions": losses, "actual": 0.25}
    return {"loss": losses[chosen[0]]}
