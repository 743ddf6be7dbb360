"""The algorithms that a user names, each matched with the feedback that it will get."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from regretless_client.sim.environment import Environment
from regretless_client.sim.failure import SimulationError
from regretless_client.sim.published import PUBLISHED_FEEDBACK, TAKE_A_HORIZON

BASELINES = ("thompson", "uniform")
"""Played in this process, not by the server."""
_REQUIRED_FEEDBACK = {**PUBLISHED_FEEDBACK, "thompson": "bandit"}


@dataclass(frozen=True)
class Entrant:
    label: str
    """As the user wrote it."""
    name: str
    options: Mapping[str, Any]
    feedback: str


def enter(
    labels: Sequence[str], environment: Environment, rounds: int, feedback: str | None = None
) -> list[Entrant]:
    """Read labels such as `hedge:rate=0.1`. With none, choose a line-up for the environment."""
    if feedback is not None and feedback not in environment.feedbacks:
        raise SimulationError(f"--feedback {feedback} is not offered: {_offer(environment)}.")
    labels = list(dict.fromkeys(labels)) or _line_up(environment, feedback)
    required = [_REQUIRED_FEEDBACK.get(label.split(":")[0]) for label in labels]
    # A learner that takes either kind gets what its rivals get, so that the match is fair.
    rivals = {kind for kind in required if kind}
    shared = feedback or (rivals.pop() if len(rivals) == 1 else environment.feedbacks[0])
    for label, kind in zip(labels, required, strict=True):
        if kind and feedback and kind != feedback:
            raise SimulationError(f"{label} needs {kind} feedback, but --feedback is {feedback}.")
        if kind and kind not in environment.feedbacks:
            raise SimulationError(f"{label} needs {kind} feedback, but {_offer(environment)}.")
    return [
        _entrant(label, kind or shared, rounds)
        for label, kind in zip(labels, required, strict=True)
    ]


def _offer(environment: Environment) -> str:
    return f"this environment gives {' or '.join(environment.feedbacks)} feedback"


def _line_up(environment: Environment, feedback: str | None) -> list[str]:
    rivals = {"bandit": ["tsallis-inf", "ucb1", "thompson"], "full": ["cbms", "hedge", "ftl"]}
    return [environment.algorithm, *rivals.get(feedback or environment.feedbacks[0], []), "uniform"]


def _entrant(label: str, feedback: str, rounds: int) -> Entrant:
    name, *pairs = label.split(":")
    options = dict(_option(label, pair) for pair in pairs)
    if name in BASELINES and options:
        raise SimulationError(f"{label}: {name} takes no options.")
    if name in TAKE_A_HORIZON and "rate" not in options:
        options.setdefault("horizon", rounds)
    return Entrant(label, name, options, feedback)


def _option(label: str, pair: str) -> tuple[str, Any]:
    key, _, text = pair.partition("=")
    if not key or not text or key == "name":
        raise SimulationError(f"{label}: write options as NAME:KEY=VALUE, like hedge:rate=0.1.")
    try:
        return key, json.loads(text, parse_constant=str)
    except ValueError:
        return key, text
