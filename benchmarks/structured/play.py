"""Play a simulator's environment with the service's own learner, without HTTP in between."""

from collections import deque
from typing import Any

import numpy as np
from msgspec.structs import replace

from regretless.learners.interface import Kind, Learner, Note, Round, Setup
from regretless.learners.registry import LEARNERS
from regretless.learners.sampling import Sampler
from regretless_client.sim.environment import Environment, Episode, Fields, Move
from regretless_client.sim.structured.blend import BlendWorld


def learner_for(world: Environment, plain: bool = False) -> Learner[Any, Any]:
    """The learner that the world's settings ask for, or the `auto` bandit that ignores them."""
    settings = world.settings(world.feedbacks[0])
    arms = list(settings["arms"].values()) if isinstance(settings["arms"], dict) else [{}]
    setup = Setup(
        prior=np.full(len(world.arms), 1 / len(world.arms)),
        choose=settings.get("choose", 1),
        switching_cost=settings.get("switching_cost", 0.0),
        features=np.array([arm["features"] for arm in arms]) if "features" in arms[0] else None,
        reveals=[
            np.unique([place, *map(world.arms.index, arm["reveals"])])
            for place, arm in enumerate(arms)
            if "reveals" in arm
        ],
    )
    kind: Kind = settings["feedback"]
    kind = "slate" if setup.choose > 1 else "switching" if setup.switching_cost else kind
    learner = LEARNERS[("auto", "bandit") if plain else (world.algorithm, kind)]
    return learner(learner.options_type(), setup)


def play(
    world: Environment,
    learner: Learner[Any, Any],
    episode: Episode,
    rounds: int,
    seed: int,
    delay: int = 0,
) -> None:
    """Play the episode to its end, learning each outcome `delay` decisions late."""
    uniforms = np.random.default_rng([seed, 1]).random((rounds, 2)).tolist()
    places = {name: place for place, name in enumerate(world.arms)}
    everyone, state = np.arange(len(world.arms)), learner.start()
    waiting: deque[Round] = deque()
    for round in range(rounds):
        context = episode.context(round)
        plan = learner.plan(state, everyone, context)
        played = plan.probabilities
        sampler = Sampler(played, learner.setup.choose)
        first, second = uniforms[round if plan.block is None else plan.block]
        chosen = sampler.draw(first) + (sampler.draw(second) if learner.kind == "duel" else [])
        note = (
            learner.note(state, everyone, played, chosen, context)
            if learner.takes_notes
            else Note()
        )
        decision = Round(everyone, chosen, played[chosen].tolist(), chosen, (), note, context)
        outcome = episode.play(round, Move(chosen, played if episode.needs_distribution else None))
        waiting.append(_with_outcome(decision, outcome, places))
        if len(waiting) > delay:
            state = learner.learn(state, waiting.popleft())


def _with_outcome(decision: Round, outcome: Fields, places: dict[str, int]) -> Round:
    if "loss" in outcome:
        return replace(decision, losses=[outcome["loss"]])
    if "tie" in outcome:
        return replace(decision, losses=[0.5, 0.5])
    if "winner" in outcome:
        winner = places[outcome["winner"]]
        return replace(decision, losses=[float(arm != winner) for arm in decision.chosen])
    by_name = outcome.get("losses") or outcome["predictions"]
    return replace(
        decision,
        observed=[places[name] for name in by_name],
        losses=list(by_name.values()),
        actual=outcome.get("actual"),
    )


def regret(
    world: Environment, rounds: int, seed: int, delay: int = 0, plain: bool = False
) -> float:
    """Regret on the mean losses, against the best fixed choice."""
    learner = learner_for(world, plain)
    episode = world.start(rounds, seed, "bandit" if plain else world.feedbacks[0])
    play(world, learner, episode, rounds, seed, delay)
    return float(episode.regret().pseudo[-1])


def blend_errors(world: BlendWorld, rounds: int, seed: int) -> tuple[float, float, float]:
    """The RMSE of the learned blend, of the plain mean, and of the best single forecaster."""
    episode = world.start(rounds, seed, "blend")
    play(world, learner_for(world), episode, rounds, seed)
    errors = episode.errors
    columns = np.column_stack([(episode.weights * errors).sum(axis=1), errors.mean(axis=1), errors])
    blend, mean, *singles = np.sqrt((columns**2).mean(axis=0)).tolist()
    return blend, mean, min(singles)
