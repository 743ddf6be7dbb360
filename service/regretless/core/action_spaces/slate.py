"""Several distinct arms at once, one for each slot of a page.

Systematic sampling runs through the arms from the best down, and its j-th pick takes the slot that
matters j-th most. Some pages are shuffled instead, so that every arm is seen in every slot.
"""

import numpy as np

from regretless.core.action_spaces.interface import ActionSpace, Draw, Drawn
from regretless.core.action_spaces.randomness import Randomness
from regretless.core.problems.definition import Settings
from regretless.learners.interface import Floats, Layout, Plan, Positions
from regretless.learners.sampling import Sampler


class Slate(ActionSpace):
    lists_choices = True

    def __init__(self, settings: Settings) -> None:
        self.size = settings.choose or 1

    def drawing(self, plan: Plan, ids: Positions, randomness: Randomness) -> Draw:
        assert plan.layout is not None
        return _Pages(plan.probabilities, plan.layout, randomness).draw


class _Pages:
    """Each arm, by rank, owns an interval of [0, size), and pick j is the owner of u + j.

    The chance of a shuffle depends on u. The layout's share is spread evenly over u, and as much
    again evenly over the arms that the last pick can be. An unlikely arm is therefore nearly always
    shuffled; otherwise a report could never tell how it does outside the last slot.
    """

    def __init__(self, probabilities: Floats, layout: Layout, randomness: Randomness) -> None:
        self._ranking, self._randomness = layout.ranking, randomness
        self._size = size = len(layout.slots)
        self._pick_of_slot: list[int] = layout.slots.argsort().tolist()
        self._shown = probabilities[layout.ranking]
        self._sampler = Sampler(self._shown, size)
        self._least_shuffled = layout.shuffled

        edges = np.concatenate(([0.0], self._shown.cumsum()))
        last_edges = np.maximum(edges - (size - 1), 0.0)
        self._last = last = last_edges[1:] - last_edges[:-1]
        self._last_shuffled = np.minimum(
            last, self._least_shuffled * (last + 1 / np.count_nonzero(last))
        )
        # The same intervals, shrunk to the part of them in which the page keeps its order.
        ordered = np.concatenate(([0.0], (last - self._last_shuffled).cumsum()))
        self._ordered_share = ordered.item(-1)
        picks, offsets = np.divmod(edges, 1.0)
        self._ordered_edges = picks * self._ordered_share + np.interp(offsets, last_edges, ordered)

    def draw(self, _: str, subject: str) -> Drawn:
        offset, coin = self._randomness.uniforms(subject)
        ranks = self._sampler.draw(offset)
        if coin * self._last.item(ranks[-1]) < self._last_shuffled.item(ranks[-1]):
            np.random.default_rng(self._randomness.bits(f"shuffle\n{subject}")).shuffle(ranks)
        return Drawn(
            [self._ranking.item(ranks[pick]) for pick in self._pick_of_slot],
            [self._chance(ranks[pick], pick) for pick in self._pick_of_slot],
        )

    def _chance(self, rank: int, pick: int) -> float:
        """That the arm of this rank stands in the slot of this pick."""
        start, end = self._ordered_edges.item(rank), self._ordered_edges.item(rank + 1)
        share, shown = self._ordered_share, self._shown.item(rank)
        in_order = max(0.0, min(end, (pick + 1) * share) - max(start, pick * share))
        # The bounds only absorb rounding.
        shuffled = max(shown - (end - start), shown * self._least_shuffled)
        return min(shown, in_order + shuffled / self._size)
