"""Semi-bandit feedback: an outcome for each of the several arms that were played."""

from regretless.core.decisions.records import Choice, Result
from regretless.core.feedback_models.by_arm import FeedbackByArm
from regretless.core.feedback_models.scores import Score, weighted


class SemiBanditFeedback(FeedbackByArm):
    rewards_need_deadline = True
    defaults_each_arm = True
    weights_are_inverse_chances = False  # They are shared among the slots.

    def unobserved_arms(self, choice: Choice, reported: list[int]) -> list[int]:
        return sorted(set(reported).difference(choice.arms))

    def score(self, choice: Choice, result: Result, own: float | None) -> Score:
        """An arm's weighted mean is over all slots alike, wherever it is usually put."""
        outcomes, slots = result.by_arm(), len(choice.arms)
        by_slot = choice.slot_probabilities and [slots * each for each in choice.slot_probabilities]
        # A decision of release 0.1.0 has only the chances of being shown.
        chances = dict(zip(choice.arms, by_slot or choice.probabilities or (), strict=True))
        places, even_share = len(outcomes), 1 / self.arms.count(choice.eligible)
        mean = sum(outcomes.values()) / places
        return Score(
            weighted(outcomes, chances),
            choice.eligible,
            own=mean,
            places=places,
            even_share=places * even_share,
        )

    @property
    def outcomes_per_round(self) -> int:
        return self.settings.choose or 1
