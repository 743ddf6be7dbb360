"""Coming back after an outage.

When the losses rise, the model is set aside and a new one searches. If the rise is an outage, its
end need not show where the new model plays. So a point that used to be good is *probed*, ever more
rarely, and the earlier model is restored once that point loses what it used to.
"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.model import YOUNG, Model
from regretless.learners.parameters.search import Proposal
from regretless.learners.parameters.watch import HARMLESS

FIRST_PROBES, LASTING_SHARE, MOST_PROBED = 4.0, 0.02, 0.3
RISE_SHRINKAGE = 0.75
"""The errors that raise an alarm overstate the rise."""
PROOF = 6.0
"""The log likelihood ratio that restores a model, unless that has just proved a mistake."""


class Earlier(State, frozen=True):
    """A model that was set aside."""

    model: Model
    point: Floats
    """The probe: a good point that had become worse."""
    loss: float
    """What it used to lose."""
    rise: float
    deviation: float
    """Of the losses since the rise."""
    evidence: float
    """That the rise is over."""
    proof: float
    """The evidence that will be enough."""

    @staticmethod
    def of(box: Box, model: Model, points: Floats, errors: Floats, proof: float) -> "Earlier":
        """`points` were tried just before the alarm."""
        # The run of errors that best explains a rise is the latest so many.
        sums = errors[::-1].cumsum()
        run = errors[-1 - (sums / np.sqrt(np.arange(len(sums)) + 5)).argmax() :]
        rise = max(RISE_SHRINKAGE * float(run.mean()), model.deviation / 3)
        losses = model.expected(box, points) + model.level.now
        place = np.where(errors >= min(rise / 2, errors.max()), losses, np.inf).argmin()
        deviation = max(model.deviation, float(run.std()), rise / 3)
        point = box.nearest(points[place])
        return Earlier(model, point, losses.item(place), rise, deviation, 0.0, proof)

    def after(self, points: Floats, losses: Floats) -> "Earlier":
        evidence, shift = self.evidence, self.rise / self.deviation
        for loss in losses[abs(points - self.point).max(axis=1) < 1e-6].tolist():
            fall = (self.loss + self.rise / 2 - loss) / self.deviation
            evidence = max(evidence + min(shift * fall, 2.5), 0.0)
        return replace(self, evidence=evidence)

    def share(self, model: Model, proposal: Proposal) -> float:
        """Of the trials, to spend on the probe. A dear one is made less often."""
        age, gain = model.age, proposal.loss + model.level.now - self.loss
        if age > YOUNG and gain <= HARMLESS * proposal.stake:
            return 0.0
        lasting = LASTING_SHARE * min(max(3 * gain / self.rise, 0.0), 1.0)
        share = max(FIRST_PROBES / (age + 1), lasting / math.sqrt(1 + age / 1000))
        return min(share * math.exp(min(self.evidence, 10.0)), MOST_PROBED)


def kept(last: Earlier, others: tuple[Earlier, ...]) -> tuple[Earlier, ...]:
    """There is room for two: the last, and the one that had learned most."""
    return last, *sorted(others, key=lambda each: each.model.sites.trials)[-1:]
