"""Build any structured learner and play it against a function, as `core` would."""

import numpy as np

from regretless.learners.interface import Note, Round, Setup
from regretless.learners.sampling import Sampler
from regretless.learners.structured.blend import Blend
from regretless.learners.structured.contextual import Contextual
from regretless.learners.structured.duel import Duel
from regretless.learners.structured.graph import Graph
from regretless.learners.structured.linear import Linear
from regretless.learners.structured.slate import Slate
from regretless.learners.structured.switching import Switching

PICKERS = (Slate, Duel, Graph, Linear, Switching, Contextual)
EVERY = (*PICKERS, Blend)


def build(learner, arms, prior=None, options=None, unit=1.0, **setup):
    """With a setup that suits the learner, unless one is given. `unit` is the losses' scale."""
    defaults = {
        Slate: {"choose": min(2, arms)},
        Graph: {"reveals": [np.unique([arm, (arm + 1) % arms]) for arm in range(arms)]},
        Linear: {"features": None if "features" in setup else np.eye(arms, 8)},
        Switching: {"switching_cost": 0.2 * unit},
    }.get(learner, {})
    prior = np.ones(arms) if prior is None else np.array(prior, dtype=float)
    setup = Setup(prior=prior / prior.sum(), **{**defaults, **setup})
    return learner(learner.options_type(**options or {}), setup)


def shares(learner, state, context=None):
    return learner.plan(state, np.arange(len(learner.setup.prior)), context).probabilities


def decide(learner, state, losses, uniforms, eligible=None, context=None):
    """One decision, as the round that its feedback makes. A blend's `losses` are its errors."""
    eligible = np.arange(len(losses)) if eligible is None else np.array(eligible)
    plan = learner.plan(state, eligible, context)
    played = plan.probabilities
    sampler = Sampler(played, learner.setup.choose)
    if plan.block is not None:
        uniforms = np.random.default_rng(plan.block).random(2)
    places = sampler.draw(uniforms[0]) + (sampler.draw(uniforms[1]) * (learner.kind == "duel"))
    observed = chosen = eligible[places].tolist()
    note = learner.note(state, eligible, played, chosen, context) if learner.takes_notes else Note()
    if learner.kind == "graph":
        observed = learner.setup.reveals[chosen[0]].tolist()
    if learner.kind == "blend":
        observed = eligible.tolist()
    seen = [float(losses[arm]) for arm in observed]
    if learner.kind == "duel":
        lost = (1 + float(np.sign(seen[0] - seen[1]))) / 2
        seen = [lost, 1 - lost]
    actual = 0.0 if learner.kind == "blend" else None
    return Round(eligible, chosen, played[places].tolist(), observed, seen, note, context, actual)


def run(learner, table, state=None, eligible=lambda t: None, context=lambda t: None, seed=0):
    """Play the rows of `table`. Returns the last state and the rounds."""
    state = learner.start() if state is None else state
    uniforms, rounds = np.random.default_rng(seed).random((len(table), 2)), []
    for t, losses in enumerate(table):
        rounds.append(decide(learner, state, losses, uniforms[t], eligible(t), context(t)))
        state = learner.learn(state, rounds[-1])
    return state, rounds


def noisy(means, rounds, deviation=0.1, seed=1):
    return np.random.default_rng(seed).normal(means, deviation, (rounds, len(means)))
