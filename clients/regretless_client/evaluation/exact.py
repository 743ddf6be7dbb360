"""Evaluates a table of outcomes, or of forecasts. Every arm is seen, so nothing is estimated.

Each learner is sent the rows in order. The service scores a row with the shares that it had before
learning it, and its report has the means.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import cast

import numpy as np

from regretless_client import RoundRequest
from regretless_client.evaluation.findings import (
    CURVE_POINTS,
    EVEN_SPLIT,
    LOGGED_POLICY,
    Estimate,
    Evaluation,
    EvaluationError,
    Finding,
    Note,
    Unsupported,
)
from regretless_client.evaluation.learners import Learner
from regretless_client.sim.environment import Fields
from regretless_client.sim.scratch import ScratchProblems
from regretless_client.tables import Reading, Round

_BATCH_OUTCOMES = 50_000


@dataclass
class _Survey:
    """What must be known before the problems are created."""

    rows: int = 0
    arms: dict[str, None] = field(default_factory=dict)
    low: float = math.inf
    high: float = -math.inf
    logged: list[float] = field(default_factory=list)
    """The outcomes of the arms that were played, where the file names them."""


def evaluate_exactly(
    reading: Reading,
    learners: Sequence[Learner],
    scratch: ScratchProblems,
    advance: Callable[[float], None] = lambda share: None,
) -> Evaluation:
    survey = _survey(reading)
    if not survey.rows:
        raise Unsupported("no_outcomes", "No row has an outcome.")
    settings: Fields = {"arms": list(survey.arms), "feedback": reading.feedback}
    if reading.feedback == "full":
        settings["metric"] = reading.require_metric()
    problems = [each.create(scratch, settings, (survey.low, survey.high)) for each in learners]

    client, rounds, sent = scratch.client, _rounds(reading), 0
    steps = []
    for end in _step_ends(survey.rows):
        while batch := list(islice(rounds, min(end - sent, _BATCH_OUTCOMES // len(survey.arms)))):
            for problem in problems:
                client.record_batch(_request(reading, problem, round) for round in batch)
            sent += len(batch)
            advance(len(batch) / survey.rows)
        steps.append([client.report(problem) for problem in problems])
    return _evaluation(survey, learners, list(zip(*steps, strict=True)))


def _rounds(reading: Reading) -> Iterator[Round]:
    return (round for round in reading.rounds() if round.outcomes)


def _survey(reading: Reading) -> _Survey:
    survey = _Survey(arms=dict.fromkeys(reading.arms))
    for round in _rounds(reading):
        survey.rows += 1
        survey.arms.update(dict.fromkeys([*round.outcomes, *(round.eligible or ())]))
        if reading.feedback == "full":
            survey.low = min(survey.low, *round.outcomes.values())
            survey.high = max(survey.high, *round.outcomes.values())
            if round.arm in round.outcomes:
                survey.logged.append(round.outcomes[round.arm])
    return survey


def _step_ends(rows: int) -> list[int]:
    return [math.ceil(rows * (step + 1) / CURVE_POINTS) for step in range(CURVE_POINTS)]


def _request(reading: Reading, problem: str, round: Round) -> RoundRequest:
    request = {"problem": problem, "segment": round.segment, "eligible": round.eligible}
    return cast(
        RoundRequest, request | dict(round.outcome_fields(reading.feedback, reading.metric))
    )


def _evaluation(
    survey: _Survey, learners: Sequence[Learner], reports: Sequence[Sequence[Fields]]
) -> Evaluation:
    """`reports` has each learner's, after each step."""
    last = reports[0][-1]
    if len({own[-1]["measure"] for own in reports}) > 1:
        raise EvaluationError("These learners measure different losses. Evaluate one at a time.")
    evaluation = Evaluation(
        rows=survey.rows,
        measure=last["measure"],
        higher_is_better=last["better"] == "higher",
        is_exact=True,
    )
    sign = 1 if evaluation.higher_is_better else -1
    even = [each["outcome"] - sign * (each["gain"]["per_round"] or 0) for each in reports[0]]

    def add(blank: Finding, means: Sequence[float | None]) -> None:
        if means[-1] is None:
            evaluation.findings.append(replace(blank, refusal=Note("no_outcomes", "no outcomes")))
            return
        is_comparable = blank.rows == survey.rows and blank.role != "even"
        difference = Estimate(means[-1] - even[-1]) if is_comparable else None
        curve = np.array(means, dtype=float)
        evaluation.findings.append(
            replace(blank, mean=Estimate(means[-1]), difference=difference, curve=curve)
        )

    if len(survey.logged) == survey.rows:
        ends = np.array(_step_ends(survey.rows))
        means = np.cumsum(survey.logged)[ends - 1] / ends
        add(Finding(name=LOGGED_POLICY, role="logged", rows=survey.rows), means.tolist())
    add(Finding(name=EVEN_SPLIT, role="even", rows=survey.rows), even)
    for learner, own in zip(learners, reports, strict=True):
        add(
            Finding(name=learner.label, role="learner", rows=survey.rows),
            [each["outcome"] for each in own],
        )
    by_name = [{arm["arm"]: arm["mean"] for arm in each["arms"]} for each in reports[0]]
    for arm in last["arms"]:
        add(
            Finding(name=arm["arm"], role="arm", rows=arm["outcomes"]),
            [means.get(arm["arm"]) for means in by_name],
        )
    if any(arm["outcomes"] < survey.rows for arm in last["arms"]):
        detail = "Some arms sat out some rows. Each mean is over its own, so they do not compare."
        evaluation.notes.append(Note("not_always_eligible", detail))
    return evaluation
