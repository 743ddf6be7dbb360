"""Segments that learn together, apart or as one, straight on the learners' functions.

It leaves out the service's rules, which cost more than the learning in runs this long.
"""

from collections import deque

import numpy as np

from regretless.learners import pooling
from regretless.learners.bandit.auto import AutoBandit
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.interface import Round, Setup
from regretless.learners.sampling import Sampler
from regretless_client.sim.environment import Move


def auto(arms, **options):
    return AutoBandit(AutoOptions(**options), Setup(np.full(arms, 1 / arms)))


class Separate:
    """A plain learner for each segment."""

    def __init__(self, learner):
        self.learner, self.states = learner, {}

    @property
    def everyone(self):
        return np.arange(len(self.learner.setup.prior))

    def key(self, segment):
        """Segments with the same key have the same plan."""
        return segment

    def state(self, segment):
        return self.states.get(self.key(segment)) or self.learner.start()

    def plan(self, segment, eligible=None):
        eligible = self.everyone if eligible is None else eligible
        return self.learner.plan(self.state(segment), eligible, None).probabilities

    def learn(self, segment, round):
        self.states[self.key(segment)] = self.learner.learn(self.state(segment), round)

    def changes(self):
        return sum(self.learner.changes(state)[0] for state in self.states.values())


class OneLearner(Separate):
    def key(self, segment):
        return None


class Together(Separate):
    def __init__(self, learner):
        super().__init__(learner)
        self.parent, self.pool = learner.start(), pooling.Pool.empty(len(self.everyone))
        self.ties = {}

    def pooled(self, segment):
        return pooling.Pooled(self.parent, self.pool, self.state(segment), self.ties.get(segment))

    def plan(self, segment, eligible=None):
        eligible = self.everyone if eligible is None else eligible
        return pooling.plan(self.learner, self.pooled(segment), eligible, None).probabilities

    def learn(self, segment, round):
        after = pooling.learn(self.learner, self.pooled(segment), round)
        self.parent, self.pool = after.parent, after.pool
        self.states[segment], self.ties[segment] = after.state, after.tie

    def changes(self):
        return pooling.changes(self.learner, self.pooled(None))[0]


def play(segments, episode, rounds, seed, delay=0, largest_batch=1):
    """Play a range of rounds, and return the arms chosen.

    Decisions are made in batches of a hundredth of those so far, up to `largest_batch`.
    """
    draws = np.random.default_rng([seed, rounds.start, 1]).random(len(rounds)).tolist()
    waiting, plans, chosen, batch_end = deque(), {}, [], 0
    everyone = range(len(segments.everyone))
    for time, draw in zip(rounds, draws, strict=True):
        segment, arms = episode.segment(time), tuple(episode.eligible(time) or everyone)
        if (key := (segments.key(segment), arms)) not in plans:
            eligible = np.array(arms)
            shares = segments.plan(segment, eligible)
            plans[key] = eligible, shares, Sampler(shares)
        eligible, shares, sampler = plans[key]
        [place] = sampler.draw(draw)
        chosen.append(arms[place])
        arm, chance = [arms[place]], [shares.item(place)]
        loss = episode.play(time, Move(arm))["loss"]
        waiting.append((segment, Round(eligible, arm, chance, arm, [loss], time=time)))
        if time >= batch_end:
            batch_end, plans = time + min(1 + time // 100, largest_batch), {}
            while len(waiting) > delay:
                segments.learn(*waiting.popleft())
    while waiting:
        segments.learn(*waiting.popleft())
    return np.array(chosen)
