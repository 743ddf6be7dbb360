"""Gradient feedback: the outcome's slope along each parameter, and the outcome itself if known."""

from typing import Any

from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import invalid, invalid_settings, listed
from regretless.core.feedback_models.interface import Columns
from regretless.core.feedback_models.trial import TrialFeedback
from regretless.core.problems.definition import Deadline, Settings
from regretless.core.schemas.requests import Outcomes


class GradientFeedback(TrialFeedback):
    """Only reports read the outcome."""

    rewards_need_deadline = False

    @classmethod
    def columns(cls, settings: Settings) -> Columns:
        return {"gradient": "by_parameter", settings.metric: "number"}

    @classmethod
    def check(cls, settings: Settings) -> None:
        for name, parameter in (settings.parameters or {}).items():
            if parameter.integer or parameter.choices:
                raise invalid_settings(
                    f"parameters.{name}: {'an integer' if parameter.integer else 'a choice'} has "
                    "no gradient. Make it a plain range, or leave feedback at its default."
                )

    @classmethod
    def check_deadline(cls, deadline: Deadline, settings: Settings) -> None:
        raise invalid_settings("deadline: silence gives no gradient to learn from. Leave it out.")

    def read(self, request: Outcomes, sent: set[str], choice: Choice) -> Result:
        gradient, metric = request.gradient, self.measure.name
        if gradient is None or not sent.issubset(self.fields):
            wanted = f"gradient, an object from parameter to number, and {metric} if it is known"
            raise self.wrong_fields(sent, wanted)
        # A parameter that was added or removed after the decision may be given or left out.
        tried, present = choice.value or {}, self.settings.parameters or {}
        if unknown := [name for name in gradient if name not in tried and name not in present]:
            raise invalid("wrong_outcome", f"gradient: there is no parameter {listed(unknown)}.")
        if missing := [name for name in tried if name in present and name not in gradient]:
            raise invalid("wrong_outcome", f"gradient: give a number for {listed(missing)} too.")
        outcomes = [getattr(request, metric)] if metric in sent else []
        return Result(choice.arms if outcomes else [], outcomes, gradient=gradient)

    def expected_arms(self, choice: Choice) -> list[int]:
        return []

    def render(self, result: Result) -> dict[str, Any]:
        return {"gradient": result.gradient, self.measure.name: next(iter(result.values), None)}
