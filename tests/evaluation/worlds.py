"""Worlds whose truth is known, and the policies that log them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regretless_client.evaluation.log import load
from regretless_client.tables import Round
from tests.support.in_process import LocalProblem

GROUPS = 3
"""Each request is from one of these groups of users, which a world may tell apart."""


def clicks(rng, means):
    return (rng.random(means.shape) < means).astype(float)


def lognormal(spread, buyers=1.0):
    def draw(rng, means):
        amounts = rng.lognormal(-(spread**2) / 2, spread, means.shape)
        return means * amounts * (rng.random(means.shape) < buyers) / buyers

    return draw


def pareto(index):
    return lambda rng, means: means * (1 + rng.pareto(index, means.shape)) * (index - 1) / index


def steady(*means):
    return lambda time, group: np.tile(np.array(means, dtype=float), (len(time), 1))


@dataclass(frozen=True, eq=False)
class World:
    means: Callable
    """From each request's time (0 to 1) and group, to each arm's mean outcome for it."""
    noise: Callable = clicks
    rows: int = 2000
    metric: str = "reward"
    shows_group_as: str | None = None
    """`segment` or `context`."""
    eligible: Callable | None = None
    lost: float = 0.0
    """The chance that the log lacks an outcome."""

    @property
    def learner(self):
        return "contextual" if self.shows_group_as == "context" else "auto"


class Traffic:
    """One draw of a world's requests, with every arm's outcome for each."""

    def __init__(self, world, rng, rows=None):
        self.world, self.rows = world, rows or world.rows
        time = (np.arange(self.rows) + rng.random(self.rows)) / self.rows
        self.groups = rng.integers(GROUPS, size=self.rows)
        self.means = world.means(time, self.groups)
        self.outcomes = world.noise(rng, self.means)
        self.arms = [f"arm-{arm}" for arm in range(self.means.shape[1])]
        self.eligible = np.ones(self.means.shape, dtype=bool)
        if world.eligible:
            self.eligible = world.eligible(rng, time)

    def situation(self, row):
        """As the fields of a select."""
        fields, group = {}, f"group-{self.groups[row]}"
        if shown_as := self.world.shows_group_as:
            fields[shown_as] = group if shown_as == "segment" else {"group": group}
        if self.world.eligible:
            fields["eligible"] = [self.arms[arm] for arm in np.flatnonzero(self.eligible[row])]
        return fields

    def problem(self, seed):
        world = self.world
        settings = {"metric": world.metric, "algorithm": world.learner, "deadline": "never"}
        return LocalProblem(self.arms, seed=seed, **settings)


def play_live(traffic, seed):
    """The service's learner, deciding and learning as it does live. Returns its plans and arms."""
    problem, plans, chosen = traffic.problem(seed), [], []
    for row in range(traffic.rows):
        decision = problem.select(include_distribution=True, **traffic.situation(row))
        plans.append(list(decision["distribution"].values()))
        chosen.append(traffic.arms.index(decision["arm"]))
        problem.feedback(decision, **{traffic.world.metric: traffic.outcomes.item(row, chosen[-1])})
    return np.array(plans), np.array(chosen)


def _draw(rng, shares):
    plans = shares / shares.sum(axis=1, keepdims=True)
    return plans, (rng.random((len(plans), 1)) > plans.cumsum(axis=1)[:, :-1]).sum(axis=1)


def even(traffic, rng):
    return _draw(rng, traffic.eligible * 1.0)


def skewed(traffic, rng):
    return _draw(rng, traffic.eligible * np.geomspace(1, 6, len(traffic.arms)))


def _adaptive(shares_of):
    """A policy that sets its shares from each arm's mean and standard error, 20 rows at a time."""

    def play(traffic, rng):
        arms, sign = len(traffic.arms), 1 if traffic.world.metric == "reward" else -1
        plans, chosen = np.zeros(traffic.means.shape), np.zeros(traffic.rows, dtype=int)
        for start in range(0, traffic.rows, 20):
            seen = sign * traffic.outcomes[np.arange(start), chosen[:start]]
            level, spread = (seen.mean(), seen.std() + 1e-9) if start else (0, 1)
            counts = np.bincount(chosen[:start], minlength=arms) + 1
            means = (np.bincount(chosen[:start], seen, arms) + level) / counts
            rows = slice(start, start + 20)
            shares = shares_of(rng, means, spread / np.sqrt(counts))
            plans[rows], chosen[rows] = _draw(rng, traffic.eligible[rows] * shares)
        return plans, chosen

    return play


def _greedy(rng, means, errors):
    return 0.2 / len(means) + 0.8 * (np.arange(len(means)) == means.argmax())


def _thompson(rng, means, errors):
    winners = rng.normal(means, errors, (500, len(means))).argmax(axis=1)
    return np.bincount(winners, minlength=len(means)) + 0.01


LOGGERS = {
    "even": even,
    "skewed": skewed,
    "epsilon-greedy": _adaptive(_greedy),
    "Thompson": _adaptive(_thompson),
    "auto": lambda traffic, rng: play_live(traffic, int(rng.integers(2**31))),
}


def logged_rounds(traffic, plans, chosen, rng):
    lost = rng.random(traffic.rows) < traffic.world.lost
    for row, arm in enumerate(chosen.tolist()):
        name, situation = traffic.arms[arm], traffic.situation(row)
        if "eligible" in situation:
            situation["eligible"] = tuple(situation["eligible"])
        outcomes = {} if lost[row] else {name: traffic.outcomes.item(row, arm)}
        yield Round(row + 2, outcomes, plans.item(row, arm), arm=name, **situation)


def log_of(world, logger="even", seed=0):
    rng = np.random.default_rng(seed)
    traffic = Traffic(world, rng)
    return load(logged_rounds(traffic, *LOGGERS[logger](traffic, rng), rng))


def _wave(time, cycles, phases=0.0):
    return np.sin(2 * np.pi * cycles * time[:, None] + phases)


def _by_group(*means):
    return lambda time, group: np.array(means)[group]


def _comings_and_goings(rng, time):
    always = np.ones(len(time), dtype=bool)
    return np.stack([always, time < 0.6, time > 0.3, rng.random(len(time)) < 0.4], axis=1)


FOUR = np.array([0.3, 0.4, 0.45, 0.55])
# The method was developed on these.
WORLDS = {
    "stable": World(steady(*FOUR)),
    "two close arms": World(steady(0.47, 0.53), rows=1000),
    "rare clicks": World(steady(0.004, 0.008, 0.015), rows=3000),
    "swap": World(lambda time, group: np.where(time[:, None] < 0.5, FOUR, FOUR[::-1])),
    "revenue": World(steady(1, 1.3, 2), lognormal(1.5, buyers=0.1)),
    "Pareto latency": World(steady(100, 130, 200), pareto(1.8), metric="loss"),
    "segments": World(_by_group(FOUR, FOUR[::-1], FOUR / 2), shows_group_as="segment"),
    "changing arms": World(
        lambda time, group: FOUR + 0.3 * time[:, None], eligible=_comings_and_goings
    ),
}
# These were first run once it was fixed.
HELD_OUT = {
    "twelve arms": World(steady(*np.linspace(0.1, 0.6, 12)), rows=3000),
    "seasons": World(lambda time, group: 0.5 + 0.3 * _wave(time, 2.5, np.arange(3))),
    "rare failures": World(steady(0.99, 0.97, 0.995), rows=1500),
    "far apart": World(steady(-3, 0, 1, 4), np.random.Generator.normal, metric="loss"),
    "whales": World(steady(5, 4), lognormal(2.2, buyers=0.2)),
    "contexts": World(
        _by_group([0.6, 0.3, 0.3], [0.2, 0.5, 0.3], [0.1, 0.2, 0.4]),
        rows=900,
        shows_group_as="context",
    ),
    "lost outcomes": World(steady(2, 2.5, 3), np.random.Generator.poisson, lost=0.07),
    "short log": World(steady(0.2, 0.5), rows=200),
}
