"""What all learners with full feedback have in common."""

from collections.abc import Sequence

from regretless.learners.interface import Context, Floats, Learner, Note, O, Positions, S


class FullFeedbackLearner(Learner[S, O]):
    """Notes the probabilities played, from which late feedback works out the learner's own loss."""

    kind = "full"
    takes_notes = True

    def note(
        self,
        state: S,
        eligible: Positions,
        played: Floats,
        chosen: Sequence[int],
        context: Context | None,
    ) -> Note:
        return Note(by_arm=played)
