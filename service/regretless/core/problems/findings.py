"""What the whole problem has found out, which GET and the report both show."""

from msgspec import Struct

from regretless.core.decisions.knowledge import Generation, knowledge_of
from regretless.core.errors import Refusal
from regretless.core.experiments.allocation import concluded_winner
from regretless.core.experiments.results import (
    Verdict,
    experiment_warnings,
    lifts_of,
    verdict_of,
)
from regretless.core.metrics.usage import limit_warnings
from regretless.core.problems.problem import Problem
from regretless.core.schemas.replies import Notice
from regretless.learners.experiment import Lift


class Findings(Struct):
    verdict: Verdict | None = None
    lifts: dict[str, Lift] | None = None
    warnings: list[Notice] = []


def findings_of(source: Generation, problem: Problem) -> Findings:
    try:
        known = knowledge_of(source, problem)
    except Refusal as refusal:
        return Findings(warnings=[Notice(refusal.code, refusal.detail)])
    winner = concluded_winner(problem, problem.arms.active)
    served = problem.arms.active if winner is None else winner
    warnings = [*experiment_warnings(problem, known), *limit_warnings(problem, known, served)]
    if problem.settings.experiment is None:
        return Findings(warnings=warnings)
    return Findings(verdict_of(problem, known), lifts_of(problem, known), warnings)
