"""Full feedback: every arm's outcome, whichever was played."""

import numpy as np

from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import invalid
from regretless.core.feedback_models.by_arm import FeedbackByArm
from regretless.core.feedback_models.interface import Shares
from regretless.core.feedback_models.scores import Observation, Score
from regretless.core.problems.arm_sets import to_spans
from regretless.core.schemas.requests import FeedbackRequest


class FullFeedback(FeedbackByArm):
    is_exact = True
    notes_distribution = True

    def expected_arms(self, choice: Choice) -> list[int]:
        ids: list[int] = self.arms.members(choice.eligible).ids.tolist()
        return ids

    def imported_choice(self, request: FeedbackRequest) -> tuple[list[int], list[float] | None]:
        if request.arm is not None or request.probability is not None:
            name = self.arms.problem
            detail = f"arm and probability are for bandit feedback; {name!r} sees every arm."
            raise invalid("invalid_request", detail)
        return [], []

    def own_outcome(self, choice: Choice, result: Result, shares_now: Shares) -> float:
        """The played arm's outcome if it has one, and otherwise the mixture's."""
        if choice.arms and choice.arms[0] in result.arms:
            return result.values[result.arms.index(choice.arms[0])]
        return self.mixed(choice, result, shares_now)

    def mixed(self, choice: Choice, result: Result, shares_now: Shares) -> float:
        """The mean of the result's values, weighted by the arms' shares as far as they have any."""
        shares = self.noted(choice) or shares_now()
        weights = np.array([shares.get(arm, 0.0) for arm in result.arms])
        if not weights.any():
            weights = np.array([float(arm in shares) for arm in result.arms])
        return float(np.average(result.values, weights=weights if weights.any() else None))

    def score(self, choice: Choice, result: Result, own: float | None) -> Score:
        shares = {} if choice.arms else self.noted(choice)  # With no select, no arm was drawn.
        return self.exact_score(choice, result.by_arm(), own, shares)

    def exact_score(
        self,
        choice: Choice,
        outcomes: dict[int, float],
        own: float | None,
        shares: dict[int, float],
    ) -> Score:
        """An arm that sat out, or that could not be chosen, is no rival in this round."""
        assert own is not None, "own_outcome gives one for every result"
        eligible = set(self.expected_arms(choice))
        observations = [Observation(arm, value, arm in eligible) for arm, value in outcomes.items()]
        score = Score(observations, is_single_arm=len(outcomes) == 1 < len(eligible))
        rivals = sorted(eligible.intersection(outcomes))
        if not rivals:
            return score
        if total := sum(shares.get(arm, 0.0) for arm in rivals):
            score.is_mixture = True
            for each in observations:
                each.share = shares.get(each.arm, 0.0) / total
        is_everyone = len(rivals) == len(eligible)
        score.eligible = choice.eligible if is_everyone else to_spans(np.array(rivals))
        score.own, score.even_share = own, 1 / len(rivals)
        return score
