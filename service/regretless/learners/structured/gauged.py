"""How the structured learners take losses of any scale and offset.

They learn from surprises: a loss less the running `Baseline`, which limits an outlier by the losses
before it. The first losses have none before them, so if one turns out to have been wild, learning
starts again.
"""

from abc import abstractmethod

from msgspec.structs import replace

from regretless.learners.baseline import Baseline
from regretless.learners.interface import Learner, O, Round
from regretless.learners.opening import G, check_opening

PACE = 0.02


class GaugedLearner(Learner[G, O]):
    scale_free = True

    @abstractmethod
    def update(self, state: G, round: Round, baseline: Baseline) -> G:
        """Learn everything but the baseline, which is about to become `baseline`."""

    def own_loss(self, state: G, round: Round) -> float:
        """The one loss of a round that the baseline follows."""
        return round.losses[0]

    def learn(self, state: G, round: Round) -> G:
        loss = self.own_loss(state, round)
        state = check_opening(state, loss, self.restart)
        baseline = state.baseline.after(loss, PACE)
        return replace(self.update(state, round, baseline), baseline=baseline)

    def restart(self, state: G) -> G:
        return self.start()
