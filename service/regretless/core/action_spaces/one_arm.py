"""One arm, drawn afresh for each decision."""

from regretless.core.action_spaces.interface import ActionSpace, Draw, Drawn
from regretless.core.action_spaces.randomness import Randomness
from regretless.learners.interface import Plan, Positions
from regretless.learners.sampling import Sampler


class OneArm(ActionSpace):
    def drawing(self, plan: Plan, ids: Positions, randomness: Randomness) -> Draw:
        sampler = Sampler(plan.probabilities)
        return lambda _, subject: Drawn(sampler.draw(randomness.uniforms(subject)[0]))
