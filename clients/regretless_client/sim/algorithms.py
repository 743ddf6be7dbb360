"""The algorithms that a user names, each matched with the feedback that it will get."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from regretless_client.sim.environment import Environment
from regretless_client.sim.failure import SimulationError
from regretless_client.sim.published import PUBLISHED_FEEDBACK, TAKE_A_HORIZON

_SAMPLERS = ("thompson", "gaussian-thompson", "forgetting-thompson")
BASELINES = (*_SAMPLERS, "uniform")
"""Played in this process, not by the server."""
_REQUIRED_FEEDBACK = {**PUBLISHED_FEEDBACK, **dict.fromkeys(_SAMPLERS, "bandit")}
_DEFAULT_RIVALS = {"bandit": ("tsallis-inf", "thompson"), "full": ("cbms", "hedge", "ftl")}


@dataclass(frozen=True)
class AlgorithmSpec:
    label: str
    """As the user wrote it."""
    name: str
    options: Mapping[str, Any]
    feedback: str
    ignores_structure: bool
    """Whether it plays a plain bandit, told nothing of features, contexts or switching costs."""


def parse_algorithms(
    labels: Sequence[str], environment: Environment, rounds: int, feedback: str | None = None
) -> list[AlgorithmSpec]:
    """Read labels such as `hedge:rate=0.1`. With none, choose algorithms that suit the world."""
    if feedback is not None and feedback not in environment.feedbacks:
        raise SimulationError(
            f"--feedback {feedback} is not offered: {_describe_feedback(environment)}."
        )
    labels = labels or _default_algorithms(environment, feedback)
    required = {label: _REQUIRED_FEEDBACK.get(label.split(":")[0]) for label in labels}
    for label, kind in required.items():
        if kind and not environment.arms:
            raise SimulationError(f"{label} picks an arm, but this environment has parameters.")
        if kind and feedback and kind != feedback:
            raise SimulationError(f"{label} needs {kind} feedback, but --feedback is {feedback}.")
        if kind and kind not in environment.feedbacks:
            raise SimulationError(
                f"{label} needs {kind} feedback, but {_describe_feedback(environment)}."
            )
        if kind and environment.picks > 1:
            raise SimulationError(f"{label} picks one arm, but this environment asks for more.")
    shared = feedback or environment.feedbacks[0]
    rivals = {kind for kind in required.values() if kind}
    if shared in _DEFAULT_RIVALS and len(rivals) == 1:
        # A learner that takes either kind gets what its rivals get, so that the match is fair.
        [shared] = rivals
    return [
        _parse_algorithm(label, kind or shared, environment, rounds)
        for label, kind in required.items()
    ]


def _describe_feedback(environment: Environment) -> str:
    return f"this environment gives {' or '.join(environment.feedbacks)} feedback"


def _default_algorithms(environment: Environment, feedback: str | None) -> list[str]:
    kinds = [feedback] if feedback else environment.feedbacks
    rivals = next((_DEFAULT_RIVALS[kind] for kind in kinds if kind in _DEFAULT_RIVALS), ())
    return [environment.algorithm, *(rivals if _picks_one_arm(environment) else ()), "uniform"]


def _picks_one_arm(environment: Environment) -> bool:
    return environment.picks == 1 and bool(environment.arms)


def _parse_algorithm(
    label: str, feedback: str, environment: Environment, rounds: int
) -> AlgorithmSpec:
    name, options = parse_label(label)
    if name in BASELINES and options:
        raise SimulationError(f"{label}: {name} takes no options.")
    if name in TAKE_A_HORIZON and "rate" not in options:
        options.setdefault("horizon", rounds)
    ignores_structure = (
        name != environment.algorithm and feedback == "bandit" and _picks_one_arm(environment)
    )
    return AlgorithmSpec(label, name, options, feedback, ignores_structure)


def parse_label(label: str) -> tuple[str, dict[str, Any]]:
    """The name and the options in a label such as `hedge:rate=0.1`."""
    name, *pairs = label.split(":")
    return name, dict(_option(label, pair) for pair in pairs)


def _option(label: str, pair: str) -> tuple[str, Any]:
    key, _, text = pair.partition("=")
    if not key or not text or key == "name":
        raise SimulationError(f"{label}: write options as NAME:KEY=VALUE, like hedge:rate=0.1.")
    try:
        return key, json.loads(text, parse_constant=str)
    except ValueError:
        return key, text
