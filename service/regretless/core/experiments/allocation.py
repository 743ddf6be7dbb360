"""Where an experiment sends the traffic, and what it learns from the outcomes."""

from typing import cast

import numpy as np

from regretless.core.decisions.knowledge import Knowledge
from regretless.core.decisions.records import Choice, Result
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.problems.shared import EXPERIMENT, RunEvidence
from regretless.learners.experiment import allocation
from regretless.learners.interface import Floats, Plan, Positions


def evidence_of(problem: Problem, known: Knowledge) -> RunEvidence:
    """What an earlier experiment on this problem left behind does not count."""
    stored: RunEvidence = known.state(problem, EXPERIMENT)
    is_current = stored.run == problem.settings.experiment_run.number
    return stored if is_current else cast(RunEvidence, problem.blank(EXPERIMENT).state)


def allocated(problem: Problem, known: Knowledge, among: Positions, plan: Plan) -> Plan:
    experiment, share = problem.settings.experiment, problem.settings.testing_share
    if not (experiment and share):
        return plan
    testing = allocation(evidence_of(problem, known).evidence, among, experiment.tolerance)
    return Plan(share * testing + (1 - share) * plan.probabilities)


def concluded_winner(problem: Problem, among: Positions) -> Positions | None:
    """The one candidate that is left, if the experiment is concluded and its winner is eligible."""
    conclusion = problem.settings.experiment_run.conclusion
    if conclusion is None:
        return None
    winner = among[problem.arms.ids[among] == conclusion.winner]
    return winner if len(winner) else None


def join_experiment(problem: Problem, choice: Choice, played: Floats) -> None:
    """Keep the whole distribution, which comparing the arms two by two will need."""
    if problem.settings.experiment and np.count_nonzero(played) > 1:
        choice.experiment_run = problem.settings.experiment_run.number
        choice.distribution = played.tobytes()


def evidence_after(
    problem: Problem, known: Knowledge, choice: Choice, result: Result
) -> RunEvidence | None:
    """None if the decision is no part of today's experiment."""
    arms = problem.arms
    if EXPERIMENT not in known.shared or choice.arms[0] not in arms.by_id:
        return None
    before = evidence_of(problem, known)
    if choice.experiment_run != before.run:
        return None
    _, eligible, places, _ = arms.members(choice.eligible)
    outcome = result.values[0]
    loss = -outcome if problem.feedback_model.measure.higher_is_better else outcome
    played = np.frombuffer(choice.distribution)[places]
    evidence = before.evidence.after(arms.position_by_id[choice.arms[0]], loss, eligible, played)
    return RunEvidence(before.run, before.decisions + 1, evidence)


def is_look_due(row: Segment) -> bool:
    """Outcomes are summed in batches, and only then can there be a verdict."""
    return cast(RunEvidence, row.state).evidence.is_look_due
