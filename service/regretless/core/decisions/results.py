"""A decision's result: its feedback, combined, completed with the default, and kept in range."""

from collections.abc import Callable
from statistics import fmean

from regretless.core import limits
from regretless.core.decisions.events import defaults_each_arm
from regretless.core.decisions.records import Choice, Event, Result
from regretless.core.errors import Refusal, invalid
from regretless.core.problems.problem import Problem

_COMBINE: dict[str, Callable[[list[float]], float]] = {"sum": sum, "mean": fmean, "max": max}
_ANY = (-limits.MAGNITUDE, limits.MAGNITUDE)


def _combined(problem: Problem, choice: Choice, events: list[Event]) -> Result:
    """What the feedback that came in time amounts to."""
    on_time = [event for event in events if not event.late]
    if not on_time:
        return Result([], [])
    if len(on_time) == 1 or choice.combine is None:
        first = on_time[0]
        return Result(first.arms, first.values, first.actual, gradient=first.gradient)
    by_arm: dict[int, list[float]] = {}
    for event in on_time:
        values = event.values if choice.combine == "sum" else _clipped(problem, event.values)
        for arm, value in zip(event.arms, values, strict=True):
            by_arm.setdefault(arm, []).append(value)
    combine = _COMBINE[choice.combine]
    return Result(list(by_arm), [combine(values) for values in by_arm.values()])


def result_of(problem: Problem, choice: Choice, events: list[Event]) -> Result:
    """What is learned."""
    result = _combined(problem, choice, events)
    if choice.default is not None and (not result.arms or defaults_each_arm(problem, choice)):
        heard = set(result.arms).union(*(event.null_arms for event in events if not event.late))
        silent = [
            each for each in problem.feedback_model.expected_arms(choice) if each not in heard
        ]
        result.arms = result.arms + silent
        result.values = result.values + [choice.default] * len(silent)
    result.values = _clipped(problem, result.values)
    return result


def _clipped(problem: Problem, values: list[float]) -> list[float]:
    if problem.feedback_model.measure.range is None:
        return values
    lowest, highest = problem.feedback_model.measure.range
    return [min(max(value, lowest), highest) for value in values]


def value_out_of_range(problem: Problem, choice: Choice, events: list[Event]) -> float | None:
    """A value of the last event that is outside the range. Of a sum, only the total must fit."""
    values = events[-1].values
    if choice.combine == "sum":
        values = _combined(problem, choice, events).values or values
    lowest, highest = problem.feedback_model.measure.range or _ANY
    if not values or (lowest <= min(values) and max(values) <= highest):
        return None
    return next(value for value in values if not lowest <= value <= highest)


def out_of_range(problem: Problem, choice: Choice, value: float) -> Refusal:
    lowest, highest = problem.feedback_model.measure.range or _ANY
    what = "The summed " if choice.combine == "sum" else ""
    outside = f"is outside the range [{lowest:.15g}, {highest:.15g}] of {problem.name!r}"
    remedy = ' Set "clip": true, or create a problem with a wider range.'
    model = problem.feedback_model
    detail = (
        f"{what}{model.measure.name} {value:.15g} {outside}.{remedy if model.has_metric else ''}"
    )
    return invalid("out_of_range", detail)
