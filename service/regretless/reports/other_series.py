"""The report's figures beside the objective's: other metrics, and provisional outcomes."""

from regretless.core.problems.definition import MetricSettings
from regretless.core.problems.problem import Problem
from regretless.reports.comparisons import FEWEST_OUTCOMES
from regretless.reports.estimates import arm_means, bounds, scale_of
from regretless.reports.shapes import ArmMetric, MetricReport, Provisional
from regretless.reports.sums import Timeline, running


def metric_report(problem: Problem, settings: MetricSettings, timeline: Timeline) -> MetricReport:
    sums = running(timeline.sums)
    whole, scale = {name: each[-1] for name, each in sums.items()}, scale_of(sums, None)
    estimate = arm_means(whole, scale, problem)
    low, high = bounds(estimate, scale)
    arms = {}
    for at, arm_id in enumerate(timeline.ids):
        outcomes, weighted = int(whole["n"][at]), int(whole["weighted"][at])
        if arm_id in problem.arms.by_id or outcomes:
            has_interval = weighted >= FEWEST_OUTCOMES and scale.deviation > 0
            arms[problem.arms.names_of([arm_id])[0]] = ArmMetric(
                outcomes,
                estimate.mean.item(at) if weighted else None,
                (low.item(at), high.item(at)) if has_interval else None,
            )
    outcomes = int(whole["n"].sum())
    mean = scale.mean if outcomes else None
    return MetricReport(outcomes, mean, settings.at_least, settings.at_most, arms)


def provisional_outcomes(
    problem: Problem, objective: Timeline, held: Timeline
) -> dict[str, Provisional]:
    """For the live arms that have decisions waiting."""
    default = (problem.deadline and problem.deadline.default) or 0.0

    def total(timeline: Timeline, field: str, arm: int) -> float:
        return float(timeline.sums[field][:, timeline.ids.index(arm)].sum())

    found = {}
    for arm in problem.arms:
        ended = total(objective, "learned", arm.id) + total(objective, "void", arm.id)
        if (waiting := round(total(objective, "decisions", arm.id) - ended)) > 0:
            answered = round(total(held, "n", arm.id))
            outcome = total(held, "y", arm.id) + default * (waiting - answered)
            found[arm.name] = Provisional(waiting, answered, outcome / waiting)
    return found
