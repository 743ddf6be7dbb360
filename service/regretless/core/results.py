"""A decision's result: its feedback, combined, completed with the default, and kept in range."""

from collections.abc import Callable
from statistics import fmean

from msgspec import Struct

from regretless.core import limits
from regretless.core.decision import Choice, Event
from regretless.core.errors import invalid
from regretless.core.events import promised_arms
from regretless.core.problem import Problem

_COMBINE: dict[str, Callable[[list[float]], float]] = {"sum": sum, "mean": fmean, "max": max}
_ANY = (-limits.MAGNITUDE, limits.MAGNITUDE)


class Result(Struct, gc=False):
    """In the user's units."""

    arms: list[int]
    values: list[float]
    actual: float | None = None


def combined(choice: Choice, events: list[Event]) -> Result:
    """What the feedback that came in time amounts to."""
    on_time = [event for event in events if not event.late]
    if not on_time:
        return Result([], [])
    if len(on_time) == 1 or choice.combine is None:
        return Result(on_time[0].arms, on_time[0].values, on_time[0].actual)
    by_arm: dict[int, list[float]] = {}
    for event in on_time:
        for arm, value in zip(event.arms, event.values, strict=True):
            by_arm.setdefault(arm, []).append(value)
    combine = _COMBINE[choice.combine]
    return Result(list(by_arm), [combine(values) for values in by_arm.values()])


def result_of(problem: Problem, choice: Choice, events: list[Event]) -> Result:
    """What is learned."""
    result = combined(choice, events)
    # In full feedback an arm left out sat out. Elsewhere it was shown, and met silence.
    if choice.default is not None and not (problem.kind == "full" and result.arms):
        reported = set(result.arms)
        silent = [each for each in promised_arms(problem, choice) if each not in reported]
        result.arms = result.arms + silent
        result.values = result.values + [choice.default] * len(silent)
    if problem.settings.range:
        lowest, highest = problem.settings.range
        result.values = [min(max(value, lowest), highest) for value in result.values]
    return result


def needs_clipping(problem: Problem, values: list[float], what: str) -> bool:
    """Refuses values outside the range unless the problem clips."""
    lowest, highest = problem.settings.range or _ANY
    if lowest <= min(values) and max(values) <= highest:
        return False
    if problem.settings.clip:
        return True
    stray = next(value for value in values if not lowest <= value <= highest)
    raise invalid(
        "out_of_range",
        f"{what} {stray:.15g} is outside the range [{lowest:.15g}, {highest:.15g}] of "
        f'{problem.name!r}. Set "clip": true, or create a problem with a wider range.',
    )
