"""Which points to try next, and how often.

Most trials go by exponential weights on optimistic estimates. Optimism alone trusts the model too
far, and can rest for ever in the wrong dip. So a budget of regret, which falls as 1/√t, is also
spent on the candidates that are likeliest to be much better than the recommendation.
"""

import math

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.surface import Surface

CANDIDATES, GOOD_SITES, FAR = 128, 10, 36
NEAR = CANDIDATES - 2 - GOOD_SITES - FAR
FIRST_STEP = 0.26
"""The deviation of the first trials, as a share of the reach."""
REACH, REACH_TRIALS = 0.42, 70
CAUTIOUS_REACH, CAUTIOUS_REACH_TRIALS = 0.1, 250
SHORTEST_STEP, LONGEST_STEP = 0.011, 0.48
"""In length scales, of which no more than LONGEST_LENGTH counts."""
LONGEST_LENGTH = 1.05
MOVE_CHANCE, SWITCH_CHANCE = 0.26, 0.19
ELSEWHERE_CHANCE, ELSEWHERE_SITES = 0.3, 24
OPTIMISM, OPTIMISM_GROWTH = 1.9, -0.15
TEMPERATURE, TEMPERATURE_GROWTH = 0.22, 0.19
WARMTH = 3.0
"""While the level moves, only trials of different points at the same time say anything. And a
good point is easily given up after a run of trials with no sale."""
BUDGET, BUDGET_DELAY, MOST_EXPLORED = 0.15, 300, 0.34
MUCH_BETTER, EXPLORATION_FOCUS = 0.054, 8.0
CAUTION, RISK = 2.8, 0.6
"""How hard cautious weights favour the recommendation, and the scores that a trial may risk."""


class Proposal(State, frozen=True):
    points: Floats
    probabilities: Floats
    best: Floats
    """The recommendation."""
    guess: Floats
    """The mean of the good candidates, which in many dimensions is better than any of them."""
    loss: float
    """What the recommendation loses, less the level."""
    stake: float
    """How much more a random point loses."""

    def only_best(self) -> "Proposal":
        return replace(self, points=self.best[None], probabilities=np.ones(1))


def _reach(box: Box, age: int) -> Floats:
    """How much of the way to each axis's ends the search may go. It is short around a `start`."""
    cautious = CAUTIOUS_REACH + age / CAUTIOUS_REACH_TRIALS
    bold = np.where(box.is_choice, 1.0, REACH + age / REACH_TRIALS)
    return np.minimum(np.where(box.has_start, cautious, bold), 1.0)


def blind_proposal(box: Box, origin: Floats, age: int, loss: float, rng: Generator) -> Proposal:
    """While no two losses differ: a cloud around the origin, which spreads until it is uniform."""
    reach = _reach(box, age)
    steps = np.maximum(FIRST_STEP * reach, box.half_cells) * rng.normal(size=(CANDIDATES, box.size))
    steps[0] = 0.0
    is_spread = rng.random((CANDIDATES, 1)) < reach**4
    is_redrawn = np.where(box.is_choice, rng.random(steps.shape) < reach, is_spread & (age > 20))
    cloud = np.where(box.is_choice, origin, origin + steps)
    points = box.nearest(np.where(is_redrawn, box.uniform(rng, CANDIDATES), cloud))
    return Proposal(points, np.full(CANDIDATES, 1 / CANDIDATES), origin, origin, loss, 0.0)


def next_proposal(
    surface: Surface, last: Floats, guess: Floats, is_moving: bool, rng: Generator
) -> Proposal:
    """`last` and `guess` are the last proposal's `best` and `guess`."""
    box, age, warp = surface.box, surface.fit.age, surface.fit.warp
    points = _candidates(surface, last, guess, rng)
    means, deviations = surface.predict(points)
    safe = means + deviations
    best = safe.argmin()
    doubt = deviations.item(best)

    optimism = OPTIMISM + OPTIMISM_GROWTH * math.log1p(age / 100)
    temperature = TEMPERATURE * doubt * (1 + age / 100) ** TEMPERATURE_GROWTH
    temperature *= WARMTH if is_moving or surface.sites.has_sales else 1.0
    probabilities = _softmin((means - optimism * deviations) / temperature)

    # One hopeful point could otherwise take a whole batch, and all trials until feedback comes.
    cautious = _softmin(CAUTION * safe / doubt)
    risk = (probabilities @ safe - safe[best]) * math.sqrt(1 + age / 100)
    allowed = RISK * _reach(box, age)[box.has_start].min(initial=1.0)
    probabilities = cautious + allowed / max(risk, allowed) * (probabilities - cautious)

    gaps = np.maximum(means - means[best], 0.0)
    stake = gaps[-FAR:].mean() + 1e-6
    hopes = _softmin(EXPLORATION_FOCUS * np.log((gaps + MUCH_BETTER * stake) / deviations))
    budget = BUDGET * stake * age / (age + BUDGET_DELAY) ** 1.5
    explored = min(MOST_EXPLORED, budget / (hopes @ gaps + 1e-9))
    probabilities += explored * (hopes - probabilities)

    guess = np.where(box.is_choice, points[best], cautious @ points)
    loss = warp.losses(means[best, None]).item()
    return Proposal(points, probabilities, points[best], guess, loss, float(stake) * warp.unit)


def _candidates(surface: Surface, last: Floats, guess: Floats, rng: Generator) -> Floats:
    """The last recommendation and guess, the best sites, points near those, and last, far ones."""
    box, lengths = surface.box, np.exp(surface.fit.kernel.log_lengths)
    reach = _reach(box, surface.fit.age)
    good = surface.sites.points[np.argsort(surface.site_scores)[:ELSEWHERE_SITES]]
    draws = rng.random((3, NEAR, 1))
    elsewhere = good[(draws[0, :, 0] * len(good)).astype(np.intp)]
    near = np.where(draws[1] < ELSEWHERE_CHANCE, elsewhere, last)

    numbers, chances = box.numbers, rng.random((NEAR + FAR, box.size))
    steps = rng.normal(size=(NEAR, len(numbers)))
    if len(numbers) > 1:
        steps *= chances[:NEAR, numbers] < MOVE_CHANCE
    sizes = SHORTEST_STEP * (LONGEST_STEP / SHORTEST_STEP) ** draws[2]
    lengths = np.minimum(lengths, LONGEST_LENGTH) * np.minimum(2 * reach, 1.0)
    near[:, numbers] += sizes * steps * lengths[numbers]

    anywhere = box.uniform(rng, NEAR + FAR)
    far = last + np.where(box.is_choice, 0.0, reach) * (anywhere[NEAR:] - last)
    chances[:NEAR] /= SWITCH_CHANCE
    fresh = np.where(box.is_choice & (chances < reach), anywhere, np.concatenate([near, far]))
    return box.nearest(np.concatenate([[last, guess], good[:GOOD_SITES], fresh]))


def _softmin(costs: Floats) -> Floats:
    weights = np.exp(costs.min() - costs)
    probabilities: Floats = weights / weights.sum()
    return probabilities
