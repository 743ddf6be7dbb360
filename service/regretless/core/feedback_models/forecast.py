"""Forecast feedback: every arm's prediction and the actual value, which give their losses."""

from typing import Any

import numpy as np

from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import invalid_settings
from regretless.core.feedback_models.full import FullFeedback
from regretless.core.feedback_models.interface import Columns, Measure, Shares
from regretless.core.feedback_models.scores import Score
from regretless.core.problems.arms import Arms
from regretless.core.problems.definition import Deadline, Settings
from regretless.core.schemas.requests import Outcomes
from regretless.learners.interface import Learner
from regretless.learners.structured.blend import Blend


class ForecastFeedback(FullFeedback):
    has_metric = False

    def __init__(self, settings: Settings, arms: Arms, learner: Learner[Any, Any]) -> None:
        super().__init__(settings, arms, learner)
        self.reported_measure = Measure(f"{learner.options.loss} loss", False, None)

    @classmethod
    def columns(cls, settings: Settings) -> Columns:
        return {"predictions": "by_arm", "actual": "number"}

    @classmethod
    def check_deadline(cls, deadline: Deadline, settings: Settings) -> None:
        detail = "deadline: silence gives a blend no predictions to learn from. Leave it out."
        raise invalid_settings(detail)

    def read(self, request: Outcomes, sent: set[str], choice: Choice) -> Result:
        if sent != set(self.fields) or request.predictions is None:
            raise self.wrong_fields(sent, "predictions and actual")
        result = self.read_by_arm(request.predictions, choice)
        result.actual = request.actual
        return result

    def own_outcome(self, choice: Choice, result: Result, shares_now: Shares) -> float:
        return self._losses([self.mixed(choice, result, shares_now)], result)[0]

    def score(self, choice: Choice, result: Result, own: float | None) -> Score:
        plain_mean = sum(result.values) / len(result.values)
        *losses, even = self._losses([*result.values, plain_mean], result)
        outcomes = dict(zip(result.arms, losses, strict=True))
        score = self.exact_score(choice, outcomes, own, self.noted(choice))
        score.even_outcome = even
        return score

    def render(self, result: Result) -> dict[str, Any]:
        return super().render(result) | {"actual": result.actual}

    def _losses(self, predictions: list[float], result: Result) -> list[float]:
        assert isinstance(self.learner, Blend) and result.actual is not None  # noqa: PT018
        losses: list[float] = self.learner.losses(np.array(predictions), result.actual).tolist()
        return losses
