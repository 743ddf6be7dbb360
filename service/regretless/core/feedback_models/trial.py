"""Trial feedback: one noisy outcome of the point that was tried."""

from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import invalid
from regretless.core.feedback_models.bandit import BanditFeedback
from regretless.core.feedback_models.scores import Observation, Score
from regretless.core.schemas.requests import FeedbackRequest


class TrialFeedback(BanditFeedback):
    def imported_choice(self, request: FeedbackRequest) -> tuple[list[int], list[float] | None]:
        if request.arm is not None or request.eligible is not None:
            field = "eligible" if request.arm is None else "arm"
            detail = f"{field}: {self.arms.problem!r} has no arms. Send the value that was tried."
            raise invalid("invalid_request", detail)
        return self.arms.ids.tolist(), None if request.probability is None else [
            request.probability
        ]

    def score(self, choice: Choice, result: Result, own: float | None) -> Score:
        """No arms are compared, so nothing is weighted, and an imported trial counts in full."""
        if not result.values:
            return Score([])
        arm, outcome = result.arms[0], result.values[0]
        return Score([Observation(arm, outcome, 1.0)], choice.eligible, outcome, even_share=1.0)
