"""The report of a problem with parameters: its recommendation, and each parameter's effect.

An effect is the learner's estimate along one parameter, with the others as recommended. Plain means
by value would mislead: early trials are both scattered and poor, so all would seem to matter.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from regretless.core.action_spaces.point import PointInRanges
from regretless.core.errors import Refusal
from regretless.core.parameters.space import Space
from regretless.core.problems.problem import Problem
from regretless.core.schemas.parameters import Point
from regretless.core.schemas.replies import Notice
from regretless.learners.interface import Floats, State
from regretless.learners.points import PointLearner
from regretless.reports.shapes import Comparison, Curve, Effect, Report
from regretless.store import views

_STEPS = 21
_NO_RIVAL = Comparison([], False, False, 0, None, None, None)
_NOTES_ON_ARMS = ("not_enough_data", "all_segments")
_SEGMENTED = (
    "The counts and outcomes cover all segments. The recommendation and the effects are for "
    "requests with no segment: name a segment to see its own."
)


def in_terms_of_parameters(
    learners: views.StoredLearners, problem: Problem, report: Report
) -> Report:
    """`report` is that of the one arm which stands for every point."""
    blank: list[float | None] = [None] * len(report.history.times)
    curve = Curve(blank, blank, blank)
    notes = [note for note in report.notes if note.code not in _NOTES_ON_ARMS]
    if is_segmented := any(note.code == "all_segments" for note in report.notes):
        notes.insert(0, Notice("all_segments", _SEGMENTED))
    report = replace(
        report,
        arms=[],
        gain=_NO_RIVAL,
        regret=_NO_RIVAL,
        history=replace(report.history, shares=[], gain=curve, regret=curve),
        notes=notes,
        metrics={name: replace(each, arms={}) for name, each in report.metrics.items()},
        effects={},
    )
    try:
        segment = learners.segment(problem, report.segment or "")
    except Refusal as refusal:
        notes.insert(0, Notice(refusal.code, refusal.detail))
        return report
    if is_segmented and not segment.learned:  # Its start would pass for what all have learned.
        return report
    assert isinstance(problem.action_space, PointInRanges)
    state = problem.state_of(segment)
    report.recommended = problem.action_space.recommended(problem.learner, state)
    report.effects = dict(_effects(problem, problem.action_space.space, state, report.recommended))
    if not report.effects:
        detail = "Not enough data: the learner cannot tell the parameters' effects yet."
        notes.insert(0, Notice("not_enough_data", detail))
    return report


def _effects(
    problem: Problem, space: Space, state: State, recommended: Point
) -> Iterator[tuple[str, Effect]]:
    learner, centre = problem.learner, space.coordinates(recommended)
    assert isinstance(learner, PointLearner) and centre is not None  # noqa: PT018
    sign = -1.0 if problem.feedback_model.measure.higher_is_better else 1.0
    slopes, rates = learner.slopes(state), space.rates(centre)
    for place, name in enumerate(space.parameters):
        values, points = _line(space, recommended, centre, place)
        if estimates := learner.estimate(state, points):
            mean, *ends = (sign * each for each in estimates)
            low, high = np.sort(ends, axis=0).tolist()
            yield name, Effect(values, mean.tolist(), low, high, float(np.ptp(mean)), None)
        elif slopes is not None:
            yield name, Effect([], [], [], [], None, sign * slopes.item(place) / rates.item(place))


def _line(space: Space, recommended: Point, centre: Floats, place: int) -> tuple[list[Any], Floats]:
    """Values across one parameter, its recommended one among them, and the points with those."""
    name, choices = list(space.parameters)[place], space.axes[place].choices
    steps = np.arange(choices) if choices else np.linspace(0, 1, _STEPS)
    rows = np.tile(centre, (len(steps), 1))
    rows[:, place] = steps
    values: list[Any] = [space.values(row)[name] for row in space.numbers(rows)]
    if not choices:
        values = sorted({*values, recommended[name]})
    return values, np.array([space.coordinates(recommended | {name: each}) for each in values])
