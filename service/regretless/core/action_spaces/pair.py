"""The two sides of a duel. They are drawn independently, so both may be the same arm."""

from regretless.core.action_spaces.interface import ActionSpace, Draw, Drawn
from regretless.core.action_spaces.randomness import Randomness
from regretless.learners.interface import Plan, Positions
from regretless.learners.sampling import Sampler


class Pair(ActionSpace):
    lists_choices = True
    separator = " vs "

    def drawing(self, plan: Plan, ids: Positions, randomness: Randomness) -> Draw:
        sampler = Sampler(plan.probabilities)

        def draw(_: str, subject: str) -> Drawn:
            first, second = randomness.uniforms(subject)
            return Drawn(sampler.draw(first) + sampler.draw(second))

        return draw
