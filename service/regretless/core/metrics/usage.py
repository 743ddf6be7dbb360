"""What each arm uses of each metric, by which the traffic is kept within the limits."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from regretless.core.decisions.knowledge import Generation, Knowledge
from regretless.core.decisions.records import Outcome, as_text
from regretless.core.metrics.readings import Readings, newly_counted
from regretless.core.problems.definition import MetricSettings
from regretless.core.problems.problem import Problem
from regretless.core.problems.shared import METRICS, Usages
from regretless.core.schemas.replies import Notice
from regretless.core.unit_of_work import Changeset
from regretless.learners.constraints import Bounds, Usage, constrained, is_infeasible
from regretless.learners.interface import Context, Plan, Positions, Round


def add_readings(
    source: Generation,
    problem: Problem,
    change: Changeset,
    outcome: Outcome,
    readings: Readings,
    teaches: bool = True,
) -> None:
    """Put them in a change that has the decision's `outcome`."""
    change.metrics = newly_counted(outcome, readings)
    outcome.metrics = outcome.metrics | readings
    change.decision = replace(change.decision, outcome=as_text(outcome))
    if teaches:
        learn_metrics(source, problem, change, change.metrics)


def learn_metrics(
    source: Generation, problem: Problem, change: Changeset, values: Mapping[str, float]
) -> None:
    declared, choice = problem.settings.metrics, change.choice
    if declared.keys().isdisjoint(values) or choice.arms[0] not in problem.arms.by_id:
        return
    arm = problem.arms.position_by_id[choice.arms[0]]
    # What another policy spent, in a round with no select, is not ours to make up for.
    is_own = change.decision.imported is None
    probability = choice.probabilities[0] if choice.probabilities and is_own else None
    row = change.shared.get(METRICS) or source.segment(problem, METRICS)
    before: Usages = problem.state_of(row, METRICS)
    usages = {name: each for name, each in before.by_metric.items() if name in declared}
    for name in declared.keys() & values.keys():
        usage = usages.get(name) or Usage.empty(len(problem.arms))
        usages[name] = usage.after(arm, values[name], probability, _bounds(declared[name]))
    change.shared[METRICS] = problem.shared_row(Usages(usages, before.objective))


def usages_after(problem: Problem, known: Knowledge, round: Round) -> Usages | None:
    """None unless the problem has metrics, and the round shows the loss of the arm played."""
    if METRICS not in known.shared or not round.chosen or round.chosen[0] not in round.observed:
        return None
    before: Usages = known.state(problem, METRICS)
    arm = round.chosen[0]
    loss = round.losses[round.observed.index(arm)]
    return Usages(before.by_metric, before.objective.after(arm, loss, round.count))


def _bounds(settings: MetricSettings) -> Bounds:
    return Bounds(settings.at_least, settings.at_most)


def _limits(problem: Problem, known: Knowledge) -> dict[str, tuple[Usage, Bounds]]:
    """The limited metrics that have been heard of."""
    if METRICS not in known.shared:
        return {}
    usages: dict[str, Usage] = known.state(problem, METRICS).by_metric
    return {
        name: (usages[name], _bounds(settings))
        for name, settings in problem.settings.metrics.items()
        if name in usages and settings.is_limited
    }


def within_limits(
    problem: Problem, known: Knowledge, among: Positions, context: Context | None, plan: Plan
) -> Plan:
    if not (limits := list(_limits(problem, known).values())):
        return plan
    arms, objective, local = problem.arms, None, None
    if not problem.settings.testing_share:  # Otherwise the plan is not only about losses.
        objective = known.state(problem, METRICS).objective
        if context or known.has_segments:
            local = problem.learner.estimates(problem.state_of(known.segment), among, context)
    lowest = arms.min_shares[among] if arms.have_share_limits else None
    highest = arms.max_shares[among] if arms.have_share_limits else None
    played = constrained(plan.probabilities, among, limits, lowest, highest, objective, local)
    return replace(plan, probabilities=played)


def limits_broken_by(problem: Problem, known: Knowledge, arm: int) -> Iterator[str]:
    """The metrics whose limits this arm's own means are past."""
    for name, (usage, bounds) in _limits(problem, known).items():
        mean = usage.tracked.means.item(arm)
        is_under = bounds.at_least is not None and mean < bounds.at_least
        is_over = bounds.at_most is not None and mean > bounds.at_most
        if usage.tracked.counts[arm] and (is_under or is_over):
            yield name


def limit_warnings(problem: Problem, known: Knowledge, among: Positions) -> Iterator[Notice]:
    limits = _limits(problem, known)
    if not (limits and len(among)):
        return
    for name, is_unmet in zip(limits, is_infeasible(list(limits.values()), among), strict=True):
        if is_unmet:
            yield Notice(
                "limit_infeasible",
                f"No mixture of the arms being served meets the limit on {name!r}. Traffic goes "
                "as near to it as they allow. Loosen the limit, or serve another arm.",
            )
