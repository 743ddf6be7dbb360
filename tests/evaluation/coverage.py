"""Checks each interval of an evaluation against the truth of a simulated world."""

from functools import cache

import numpy as np

from regretless_client import NotFoundError
from regretless_client._replies import parse_decision
from regretless_client.evaluation.decisions import evaluate_fixed_policies
from regretless_client.evaluation.learners import Learner
from regretless_client.evaluation.log import load
from regretless_client.evaluation.replay import Replay
from regretless_client.sim.scratch import ScratchProblems
from tests.evaluation.worlds import LOGGERS, Traffic, logged_rounds, play_live
from tests.support.in_process import LocalProblem

FIGURES = ("arms", "differences", "logged", "even", "fresh", "taught")


class InProcessClient:
    """What a replay asks of the SDK, answered by the service's own rules with no server."""

    def __init__(self):
        self.problems, self._rounds = {}, 0

    def get_problem(self, name):
        raise NotFoundError(name)

    def put_problem(self, name, **settings):
        if "range" in settings:
            settings["range"] = list(settings["range"])
        self.problems[name] = LocalProblem(**settings)

    def select_batch(self, requests):
        return [
            parse_decision(self.problems[each.pop("problem")].select(**each)) for each in requests
        ]

    def record_batch(self, requests):
        for each in requests:
            self._rounds += 1
            self.problems[each.pop("problem")].feedback(round_id=str(self._rounds), **each)


def replay_in_process(log, learner, metric, most_rounds=20_000):
    replay = Replay(ScratchProblems(InProcessClient()), metric, most_rounds, range(4))
    return replay.findings(log, Learner.parse(learner))


@cache
def live_mean(world, rounds, runs):
    """What the learner earns live, from nothing, on new traffic of this many rounds."""
    means = []
    for seed in range(runs):
        traffic = Traffic(world, np.random.default_rng([seed, rounds, 1]), rounds)
        means.append((play_live(traffic, seed)[0] * traffic.means).sum(axis=1).mean())
    return np.mean(means)


def taught_mean(traffic, rounds):
    """What the learner's plans truly earn while it is sent the logged rounds one by one."""
    problem, total = traffic.problem(0), 0
    for row, round in enumerate(rounds):
        situation = traffic.situation(row)
        plan = problem.select(include_distribution=True, **situation)["distribution"]
        total += traffic.means[row] @ list(plan.values())
        for arm, outcome in round.outcomes.items():
            situation[traffic.world.metric] = outcome
            problem.feedback(round_id=str(row), arm=arm, probability=round.probability, **situation)
    return total / traffic.rows


def trial(world, logger, seed, live_runs=0):
    """Yield each figure's kind, and whether its interval held the truth, or None if it had none.

    The learner is evaluated only if there are `live_runs` from which to find its truth.
    """
    rng = np.random.default_rng(seed)
    traffic = Traffic(world, rng)
    plans, chosen = LOGGERS[logger](traffic, rng)
    rounds = list(logged_rounds(traffic, plans, chosen, rng))
    evaluation, log = evaluate_fixed_policies(load(rounds), world.metric)
    yield "log", None if evaluation.refusal else True
    findings = evaluation.findings
    if live_runs and not evaluation.refusal:
        findings += replay_in_process(log, world.learner, world.metric)

    logged = (plans * traffic.means).sum(axis=1)
    for finding in findings:
        figure = finding.start or {"arm": "arms"}.get(finding.role, finding.role)
        if finding.mean is None:
            yield figure, None
            continue
        rows = slice(None)
        if figure == "arms":
            arm = traffic.arms.index(finding.name)
            rows = traffic.eligible[:, arm]
            truth = traffic.means[rows, arm].mean()
        elif figure == "logged":
            truth = logged.mean()
        elif figure == "even":
            truth = np.average(traffic.means, axis=1, weights=traffic.eligible).mean()
        elif figure == "fresh":
            truth = live_mean(world, int(float(f"{finding.rows:.2g}")), live_runs)
        else:
            truth = taught_mean(traffic, rounds)
        yield figure, _holds(finding.mean, truth)
        if finding.difference and not finding.start and not np.allclose(truth, logged[rows].mean()):
            yield "differences", _holds(finding.difference, truth - logged[rows].mean())


def _holds(estimate, truth):
    low, high = estimate.interval
    return bool(low <= truth <= high)
