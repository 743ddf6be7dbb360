"""Outcomes that still await their deadline. They are shown, but no verdict rests on them."""

from regretless.core.decisions.records import Choice, Outcome
from regretless.core.decisions.results import result_of
from regretless.core.problems.problem import Problem

Revision = tuple[float | None, float | None]
"""A decision's provisional result before and after a change."""


def hold(problem: Problem, choice: Choice, outcome: Outcome) -> Revision | None:
    """Note what the outcome's events amount to so far."""
    if not (problem.settings.experiment and outcome.events):
        return None
    before = outcome.provisional
    outcome.provisional = result_of(problem, choice, outcome.events).values[0]
    return before, outcome.provisional


def release(outcome: Outcome) -> Revision | None:
    before, outcome.provisional = outcome.provisional, None
    return None if before is None else (before, None)
