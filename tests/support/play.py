"""The one in-process play loop, for tests and benchmarks.

Every decision is drawn, and every outcome learned, by the service's own rules. Arms are positions
here, as they are in the simulator, whose episodes and players this loop takes.
"""

from collections import deque

import numpy as np

from regretless_client.sim.environment import Environment, Move
from regretless_client.sim.published import PUBLISHED_FEEDBACK
from tests.support.in_process import LocalProblem


class PlayedProblem(LocalProblem):
    """A problem that speaks in positions, and drops each decision once it has its outcome."""

    def __init__(self, arms, **settings):
        super().__init__(arms, **settings)
        self._decisions_made = 0
        self._list_arms()

    def patch(self, **changes):
        super().patch(**changes)
        self._list_arms()

    def _list_arms(self):
        self.arms = list(self.shares())
        self._positions = {arm: position for position, arm in enumerate(self.arms)}

    def decide(self, eligible=None, context=None, with_distribution=False):
        """The decision's id, and its move."""
        self._decisions_made += 1
        # The draw depends on the id. These are the ids that the simulator sends over HTTP.
        fields = {"decision_id": f"round-{self._decisions_made:09}"}
        if eligible is not None:
            fields["eligible"] = [self.arms[arm] for arm in eligible]
        if context and self.learner.uses_context:
            fields["context"] = context
        if with_distribution:
            fields["include_distribution"] = True
        reply = self.select(**fields)
        chosen = [self._positions[choice["arm"]] for choice in reply.get("choices") or [reply]]
        shares = reply.get("distribution")
        distribution = shares and np.array([shares[arm] for arm in self.arms])
        return reply["decision_id"], Move(chosen, distribution)

    def answer(self, decision_id, outcome):
        """`outcome` holds the fields of POST /feedback."""
        self.feedback(decision_id=decision_id, **outcome)
        del self.work.decisions[decision_id]


class ServicePlayer:
    """A problem as a player of one episode."""

    def __init__(self, problem, episode):
        self._problem, self._episode = problem, episode
        self._decision_ids = {}

    def choose(self, round):
        episode = self._episode
        self._decision_ids[round], move = self._problem.decide(
            episode.eligible(round), episode.context(round), episode.needs_distribution
        )
        return move

    def learn(self, round, outcome):
        self._problem.answer(self._decision_ids.pop(round), outcome)


def play(player, episode, rounds, delay=0, batch=1):
    """Each outcome is learned after `delay` more decisions, and at the end of a `batch` of them."""
    waiting = deque()
    for round in range(rounds):
        waiting.append((round, episode.play(round, player.choose(round))))
        while len(waiting) > delay and (round + 1) % batch == 0:
            player.learn(*waiting.popleft())


def problem_for(world, seed, feedback=None, algorithm=None, ignores_structure=False, **options):
    """The problem that a simulator's world asks for, or a plain one on the same arms."""
    if ignores_structure:
        settings, name = Environment.settings(world, feedback or "bandit"), algorithm or "auto"
    else:
        settings = world.settings(feedback or world.feedbacks[0])
        name = algorithm or world.algorithm
    if name in PUBLISHED_FEEDBACK:
        settings["range"] = list(world.loss_range)
    return PlayedProblem(algorithm={"name": name, **options}, seed=seed, **settings)


def play_world(world, rounds, seed, delay=0, *, feedback=None, ignores_structure=False, **learner):
    """The finished episode. `learner` may hold an `algorithm` and its options."""
    feedback = feedback or ("bandit" if ignores_structure else world.feedbacks[0])
    problem = problem_for(world, seed, feedback, ignores_structure=ignores_structure, **learner)
    episode = world.start(rounds, seed, feedback)
    play(ServicePlayer(problem, episode), episode, rounds, delay)
    return episode


def regret(world, rounds, seed, delay=0, ignores_structure=False):
    """On the mean losses, against the best fixed choice."""
    episode = play_world(world, rounds, seed, delay, ignores_structure=ignores_structure)
    return float(episode.regret().pseudo[-1])
