"""One arm that is held for a block of decisions, because switching has a cost."""

from functools import lru_cache

import numpy as np

from regretless.core.action_spaces.interface import ActionSpace, Draw, Drawn
from regretless.core.action_spaces.randomness import Randomness
from regretless.core.errors import invalid_settings
from regretless.core.problems.definition import Roster
from regretless.learners.interface import Plan, Positions


class HeldArm(ActionSpace):
    draws_independently = False

    def check(self, roster: Roster) -> None:
        if any(arm.min_share or arm.max_share < 1 for arm in roster.live):
            raise invalid_settings(
                "min_share and max_share do not combine with switching_cost: "
                "one arm gets all the traffic for a while."
            )

    def drawing(self, plan: Plan, ids: Positions, randomness: Randomness) -> Draw:
        """An exponential race, in which each arm keeps one clock for the whole block.

        The winner is then still the winner when other arms stop being eligible.
        """

        @lru_cache(1)
        def winner(segment: str) -> int:
            # Ids hold no line breaks, so no caller's id can stand for a block.
            rng = np.random.default_rng(randomness.bits(f"block\n{plan.block}\n{segment}"))
            clocks = rng.exponential(size=ids[-1] + 1)[ids]
            return int((plan.probabilities / clocks).argmax())

        return lambda segment, _: Drawn([winner(segment)])
