"""A learner under limits, without the service around it, for long runs in tests and benchmarks.

It plans again every ten decisions, and each series of outcomes may have a delay of its own.
"""

from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np

from regretless.learners.constraints import (
    Bounds,
    Offer,
    TrackedMeans,
    Usage,
    constrained,
    is_infeasible,
    is_review_due,
    written_off,
)
from regretless.learners.interface import Context, Positions, Round, Setup
from regretless.learners.registry import LEARNERS
from regretless_client.sim.environment import Move

REPLANNING = 10


class Decision(NamedTuple):
    round: int
    eligible: Positions
    segment: str | None
    context: Context | None
    arm: int
    probability: float


def learner_for(name, arms):
    learner_type = LEARNERS[name, "bandit"]
    return learner_type(learner_type.options_type(), Setup(np.full(arms, 1 / arms)))


class LimitedPlayer:
    def __init__(self, world, seed):
        arms = len(world.arms)
        self.rng = np.random.default_rng([seed, 1])
        self.learner = learner_for(world.algorithm, arms)
        self.states = defaultdict(self.learner.start)
        self.served = np.arange(arms)
        self.objective = TrackedMeans.empty(arms)
        self.usages = {name: Usage.empty(arms) for name in world.limits}
        self.bounds = {name: Bounds(**bounds) for name, bounds in world.limits.items()}

    @property
    def limits(self):
        return [(self.usages[name], bounds) for name, bounds in self.bounds.items()]

    def plan(self, eligible, segment, context):
        state, local = self.states[segment], None
        if segment or context:
            local = self.learner.estimates(state, eligible, context)
        plan = self.learner.plan(state, eligible, context).probabilities
        return constrained(plan, eligible, self.limits, objective=self.objective, local=local)

    def learn(self, decision, series, value):
        _, eligible, segment, context, arm, probability = decision
        if series == "loss":
            round = Round(eligible, [arm], [probability], [arm], [value], context=context)
            self.states[segment] = self.learner.learn(self.states[segment], round)
            self.objective = self.objective.after(arm, value)
        else:
            offer = Offer(eligible, self.served, self.objective)
            usage = self.usages[series].after(arm, value, self.bounds[series], offer)
            self.usages[series] = usage
            if is_review_due(usage):
                unmet = dict(zip(self.bounds, is_infeasible(self.limits, self.served), strict=True))
                self.usages[series] = written_off(usage, not unmet[series])


def play_limited(player, episode, rounds, delays=None):
    """Metrics that are due come before the loss. What is not due at the end is never learned."""
    plans, waiting, everyone = {}, defaultdict(deque), range(episode.arms)
    for round in rounds:
        if round % REPLANNING == 0:
            plans.clear()
        among = tuple(episode.eligible(round) or everyone)
        segment, context = episode.segment(round), episode.context(round)
        key = among, segment, context and tuple(context.values())
        if key not in plans:
            eligible = np.array(among)
            shares = player.plan(eligible, segment, context)
            plans[key] = eligible, shares, shares.cumsum()
        eligible, shares, sums = plans[key]
        place = int(sums.searchsorted(player.rng.random() * sums[-1], side="right"))
        decision = Decision(round, eligible, segment, context, among[place], shares.item(place))
        outcome = episode.play(round, Move([decision.arm]))
        for series, value in *outcome.get("metrics", {}).items(), ("loss", outcome["loss"]):
            queue = waiting[series]
            queue.append((decision, value))
            while queue and queue[0][0].round + (delays or {}).get(series, 0) <= round:
                due, value = queue.popleft()
                player.learn(due, series, value)
