"""A result as reports see it: each arm's outcome, and that of the service's own play."""

import numpy as np

from regretless.core.decision import Choice
from regretless.core.problem import Problem
from regretless.core.results import Result
from regretless.core.segment import Segment
from regretless.core.spans import from_spans
from regretless.core.totals import Scores
from regretless.learners.interface import Floats
from regretless.learners.structured.blend import Blend


def scores_of(problem: Problem, result: Result) -> Scores:
    values = result.values
    if result.actual is not None:
        values = _blend_losses(problem, np.array(values), result.actual).tolist()
    return list(zip(result.arms, values, strict=True))


def own_outcome(problem: Problem, segment: Segment, choice: Choice, result: Result) -> float | None:
    """The chosen arm's outcome; for a blend, or with no such outcome, that of the mixture."""
    if problem.kind not in ("full", "blend"):
        return None
    if problem.kind == "full" and choice.arms and choice.arms[0] in result.arms:
        return result.values[result.arms.index(choice.arms[0])]
    mixed = float(np.average(result.values, weights=_weights(problem, segment, choice, result)))
    if result.actual is None:
        return mixed
    return float(_blend_losses(problem, np.array([mixed]), result.actual)[0])


def _weights(problem: Problem, segment: Segment, choice: Choice, result: Result) -> Floats | None:
    if choice.distribution:
        ids, played = from_spans(choice.eligible), np.frombuffer(choice.distribution)
    else:
        ids = problem.ids
        everyone = np.arange(len(ids))
        played = problem.learner.plan(problem.state_of(segment), everyone, None).probabilities
    by_id = dict(zip(ids.tolist(), played.tolist(), strict=True))
    weights = np.array([by_id.get(arm, 0.0) for arm in result.arms])
    return weights if weights.any() else None


def _blend_losses(problem: Problem, predictions: Floats, actual: float) -> Floats:
    assert isinstance(problem.learner, Blend)
    return problem.learner.losses(predictions, actual)
