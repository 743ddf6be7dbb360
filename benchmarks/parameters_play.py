"""Playing with the service's learners, without the service."""

from collections import deque

import msgspec
import numpy as np

from regretless.core.parameters.space import Space
from regretless.core.problems.definition import Parameter
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.interface import Axis, Setup
from regretless.learners.parameters.auto import Tuning
from regretless.learners.parameters.gradient import Gradient
from regretless.learners.points import Trial


class Ours:
    """Every player has `ask`, which gives values and a ticket, and `tell`, which takes it back."""

    def __init__(self, parameters, rng, **options):
        self.space = Space(msgspec.convert(parameters, dict[str, Parameter]))
        self.learner = Tuning(AutoOptions(**options), Setup(np.ones(1), axes=self.space.axes))
        self.state, self.rng = self.learner.start(), rng

    def ask(self):
        points, probabilities = self.learner.propose(self.state)
        values = self.values(points[probabilities.cumsum()[:-1].searchsorted(self.rng.random())])
        return values, values

    def tell(self, values, loss):
        self.state = self.learner.update(self.state, Trial(self.space.coordinates(values), loss))

    def values(self, point):
        return self.space.values(self.space.numbers(point))


def play(player, landscape, rounds, rng, delay=0, spoil=None):
    """Each round's regret, as a percentage of a random point's.

    `spoil(round, regret, loss)` gives the loss that the player hears, in place of the true one.
    """
    regrets, pending = np.empty(rounds), deque()
    for round in range(rounds):
        values, ticket = player.ask()
        regrets[round] = regret = 100 * landscape.regret(values, round) / landscape.stake
        loss = landscape.loss(values, round, rng)
        pending.append((ticket, spoil(round, regret, loss) if spoil else loss))
        if len(pending) > delay:
            player.tell(*pending.popleft())
    return regrets


def run(landscape, rounds, seed, make=Ours, **conditions):
    own, world = np.random.default_rng(seed).spawn(2)
    return play(make(landscape.parameters, own), landscape, rounds, world, **conditions)


def descend(rounds, seed, delay=0, scale=1.0, jump=None, spoil=None):
    """Each round's regret under gradient feedback, as a percentage of a random point's.

    The loss is a bowl of three parameters that differ 400 times in weight, and one is best at an
    end of its range. Each slope's noise is as large as its weight. At `jump` the bowl is mirrored.
    """
    rng = np.random.default_rng(seed)
    weights, centre = np.array([1.0, 20.0, 0.05]), np.array([0.3, 0.65, 1.1])
    least = weights @ (centre.clip(0, 1) - centre) ** 2
    stake = weights @ (1 / 12 + (0.5 - centre) ** 2) - least
    learner = Gradient(AutoOptions(), Setup(np.ones(1), axes=(Axis(),) * 3))
    state, regrets, pending = learner.start(), np.empty(rounds), deque()
    for round in range(rounds):
        centre = 1 - centre if round == jump else centre
        point = learner.recommend(state)
        regrets[round] = 100 * (weights @ (point - centre) ** 2 - least) / stake
        gradient = scale * weights * (2 * (point - centre) + rng.normal(size=3))
        pending.append(Trial(point, gradient=spoil(round, gradient) if spoil else gradient))
        if len(pending) > delay:
            state = learner.update(state, pending.popleft())
    return regrets
