"""Bandit feedback: the outcome of the one arm that was played."""

from typing import Any

from regretless.core.decisions.records import Choice, Result
from regretless.core.feedback_models.interface import Columns, FeedbackModel
from regretless.core.feedback_models.scores import Score, chosen_arm_score
from regretless.core.problems.definition import Settings
from regretless.core.schemas.requests import Outcomes


class BanditFeedback(FeedbackModel):
    """The outcome comes in the field that its measure names."""

    rewards_need_deadline = True
    hears_one_number = True

    @classmethod
    def columns(cls, settings: Settings) -> Columns:
        return {cls.measure_of(settings).name: "number"}

    def read(self, request: Outcomes, sent: set[str], choice: Choice) -> Result:
        field = self.measure.name
        if sent != {field}:
            raise self.wrong_fields(sent, f"a number in {field}")
        return Result(choice.arms, [getattr(request, field)])

    def score(self, choice: Choice, result: Result, own: float | None) -> Score:
        return chosen_arm_score(choice, result.values[0], 1 / self.arms.count(choice.eligible))

    def render(self, result: Result) -> dict[str, Any]:
        return {self.measure.name: result.values[0]}
