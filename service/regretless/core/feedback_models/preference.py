"""Preference feedback: which side of a duel won. The loser's loss is 1, and a tie is half each."""

from typing import Any

from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import invalid, invalid_settings, listed
from regretless.core.feedback_models.interface import Columns, FeedbackModel, Measure
from regretless.core.feedback_models.scores import Observation, Score
from regretless.core.problems.arms import Arms
from regretless.core.problems.definition import Deadline, Settings
from regretless.core.schemas.requests import Outcomes
from regretless.learners.interface import Learner
from regretless.learners.structured.duel import TIE


class PreferenceFeedback(FeedbackModel):
    has_metric = False
    silence = TIE
    has_foregone_rounds = True
    weights_are_inverse_chances = False  # They count the two draws in which an arm can appear.
    own_outcome_is_constant = True  # The service plays both sides, so it wins half.

    def __init__(self, settings: Settings, arms: Arms, learner: Learner[Any, Any]) -> None:
        super().__init__(settings, arms, learner)
        self.reported_measure = Measure("win rate", True, (0.0, 1.0))

    @classmethod
    def columns(cls, settings: Settings) -> Columns:
        return {"winner": "arm", "tie": "flag"}

    @classmethod
    def check_deadline(cls, deadline: Deadline, settings: Settings) -> None:
        if deadline.combine or deadline.default not in (None, TIE):
            detail = "deadline: a duel has one verdict, and silence is a tie. Give only seconds."
            raise invalid_settings(detail)

    def read(self, request: Outcomes, sent: set[str], choice: Choice) -> Result:
        if sent not in ({"winner"}, {"tie"}):
            raise self.wrong_fields(sent, 'either winner or "tie": true')
        names, winner = self.arms.names_of(choice.arms), request.winner
        if winner is not None and winner not in names:
            detail = f"winner: {winner!r} was not in this duel of {listed(names)}."
            raise invalid("unknown_arm", detail)
        if winner is None or self.is_foregone(choice):
            return Result(choice.arms, [TIE, TIE])
        return Result(choice.arms, [float(name != winner) for name in names])

    def is_foregone(self, choice: Choice) -> bool:
        """An arm against itself can only tie."""
        return choice.arms[0] == choice.arms[1]

    def score(self, choice: Choice, result: Result, own: float | None) -> Score:
        losses = result.by_arm()
        chances = dict(zip(choice.arms, choice.probabilities or (), strict=True))
        # An arm has two draws in which to appear. Against itself it has used both.
        wins = [
            Observation(arm, 1 - losses[arm], 1 / len(chances) / p) for arm, p in chances.items()
        ]
        return Score(
            wins, choice.eligible, own=TIE, even_share=1 / self.arms.count(choice.eligible)
        )

    def render(self, result: Result) -> dict[str, Any]:
        winners = self.arms.names_of(arm for arm, loss in result.by_arm().items() if loss == 0)
        return {"winner": winners[0] if winners else None, "tie": not winners}
