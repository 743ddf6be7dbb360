"""Build any registered learner and play it through a table of losses, as `core` would."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from regretless.learners.interface import Round
from regretless.learners.registry import LEARNERS
from tests.learners.structured import driver
from tests.learners.structured.driver import shares

__all__ = ["BANDIT", "EVERY", "FULL", "PLAIN", "build", "coins", "decide", "play", "shares"]

# A learner is written "name/kind", with one more entry for each option that changes its estimator.
VARIANTS = {f"{name}/{kind}": (learner, {}) for (name, kind), learner in LEARNERS.items()}
VARIANTS["tsallis-inf-rv/bandit"] = (
    LEARNERS["tsallis-inf", "bandit"],
    {"estimator": "reduced-variance"},
)
EVERY = list(VARIANTS)
FULL = [key for key in EVERY if key.endswith("/full")]
BANDIT = ["auto/bandit", "ucb1/bandit", "exp3/bandit", "tsallis-inf/bandit"]
BANDIT.append("tsallis-inf-rv/bandit")
PLAIN = FULL + BANDIT


def build(key, arms, prior=None, **options):
    learner, preset = VARIANTS[key]
    return driver.build(learner, arms, prior, preset | options)


def decide(learner, state, losses, rng, eligible=None):
    """One decision, as the round that its feedback makes."""
    round = driver.decide(learner, state, losses, rng.random(2), eligible)
    if learner.kind != "full":
        return round
    return replace(round, observed=round.eligible.tolist(), losses=losses[round.eligible].tolist())


def outcome(arms, arm, loss, probability=None):
    """A bandit round that the learner did not choose."""
    return Round(np.arange(arms), [arm], probability and [probability], [arm], [float(loss)])


def coins(means, rounds=None, seed=1):
    """Bernoulli losses, from one row of means or from a row for each round."""
    shape = np.shape(means) if rounds is None else (rounds, len(means))
    return (np.random.default_rng(seed).random(shape) < means).astype(float)


@dataclass
class Run:
    state: object
    played: np.ndarray
    """One row a round: the distribution under full feedback, otherwise the choice."""

    def regret(self, means):
        """Against the best single arm."""
        means = np.broadcast_to(means, self.played.shape)
        return (self.played * means).sum() - means.sum(axis=0).min()

    def dynamic_regrets(self, means):
        """Of each round."""
        return (self.played * means).sum(axis=1) - np.min(means, axis=-1)


def play(learner, table, state=None, *, eligible=lambda t: None, delay=0, seed=0):
    state = learner.start() if state is None else state
    rng, waiting, played = np.random.default_rng([seed, 1]), deque(), np.zeros(table.shape)
    for t, losses in enumerate(table):
        round = decide(learner, state, losses, rng, eligible(t))
        if learner.kind == "full":
            played[t, round.eligible] = round.note.by_arm
        else:
            played[t, round.chosen] = 1
        waiting.append(round)
        if len(waiting) > delay:
            state = learner.learn(state, waiting.popleft())
    return Run(state, played)
