"""The two sides of a duel. They are drawn independently, so both may be the same arm."""

from collections.abc import Sequence

from regretless.core.action_spaces.interface import ActionSpace, Draw, Drawn
from regretless.core.action_spaces.randomness import Randomness
from regretless.learners.interface import Plan, Positions
from regretless.learners.sampling import Sampler


class Pair(ActionSpace):
    lists_choices = True
    separator = " vs "

    def could_draw(self, ids: Sequence[int]) -> bool:
        return len(ids) == 2

    def drawing(self, plan: Plan, ids: Positions, randomness: Randomness) -> Draw:
        sampler = Sampler(plan.probabilities)

        def draw(_: str, subject: str) -> Drawn:
            first, second = randomness.uniforms(subject)
            return Drawn(sampler.draw(first) + sampler.draw(second))

        return draw
