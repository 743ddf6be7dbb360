"""What the models share whose feedback is an object from arm to number."""

from collections.abc import Mapping
from typing import Any

from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import invalid
from regretless.core.feedback_models.interface import Columns, FeedbackModel
from regretless.core.problems.definition import Settings
from regretless.core.schemas.requests import Outcomes


class FeedbackByArm(FeedbackModel):
    @classmethod
    def columns(cls, settings: Settings) -> Columns:
        return {"losses" if settings.metric == "loss" else "rewards": "by_arm"}

    def read(self, request: Outcomes, sent: set[str], choice: Choice) -> Result:
        (field,) = self.fields
        if sent != {field}:
            raise self.wrong_fields(sent, f"{field}, an object from arm to number")
        return self.read_by_arm(getattr(request, field), choice)

    def read_by_arm(self, by_name: Mapping[str, float | None], choice: Choice) -> Result:
        field = self.fields[0]
        ids = self.arms.ids_of(by_name, field, as_of=choice.eligible)
        by_id = dict(zip(ids, by_name.values(), strict=True))
        reported = {arm: value for arm in sorted(by_id) if (value := by_id[arm]) is not None}
        if not reported:
            raise invalid("wrong_outcome", f"{field}: give a number for at least one arm.")
        null_arms = list(by_id.keys() - reported.keys())
        return Result(list(reported), list(reported.values()), null_arms=null_arms)

    def render(self, result: Result) -> dict[str, Any]:
        names = self.arms.names_of(result.arms)
        nulls = dict.fromkeys(self.arms.names_of(result.null_arms))
        return {self.fields[0]: dict(zip(names, result.values, strict=True)) | nulls}

    @property
    def outcomes_per_round(self) -> int:
        return len(self.arms)

    def noted(self, choice: Choice) -> dict[int, float]:
        """The number that the learner noted for each eligible arm, by id."""
        by_arm = choice.note().by_arm
        if by_arm is None:
            return {}
        ids = self.arms.members(choice.eligible).ids
        return dict(zip(ids.tolist(), by_arm.tolist(), strict=True))
