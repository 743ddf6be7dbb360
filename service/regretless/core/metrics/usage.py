"""What each arm uses of each metric, by which the traffic is kept within the limits."""

from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from regretless.core.decisions.knowledge import Generation, Knowledge
from regretless.core.decisions.records import Outcome, as_text
from regretless.core.decisions.share_limits import limit_shares
from regretless.core.errors import listed
from regretless.core.metrics.readings import Readings, newly_counted
from regretless.core.problems.definition import MetricSettings
from regretless.core.problems.problem import Problem
from regretless.core.problems.shared import METRICS, Usages
from regretless.core.schemas.replies import Notice
from regretless.core.unit_of_work import Changeset
from regretless.learners.constraints import (
    Bounds,
    Limit,
    Offer,
    Usage,
    constrained,
    is_infeasible,
    is_kept_by,
    is_review_due,
    silent_arms,
    written_off,
)
from regretless.learners.interface import Context, Floats, Plan, Positions, Round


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
    row = change.shared.get(METRICS) or source.segment(problem, METRICS)
    before: Usages = problem.state_of(row, METRICS)
    offer = None
    # What another policy spent, in a round with no select, is not ours to make up for.
    if change.decision.imported is None:
        eligible = problem.arms.members(choice.eligible).positions
        offer = Offer(eligible, problem.arms.active, before.objective)
    usages = {name: each for name, each in before.by_metric.items() if name in declared}
    for name in filter(values.__contains__, declared):
        usage = usages.get(name) or Usage.empty(len(problem.arms))
        usages[name] = usage = usage.after(arm, values[name], _bounds(declared[name]), offer)
        if is_review_due(usage):
            unmet = _unmet(problem, _limits_among(problem, usages), problem.arms.active)
            usages[name] = written_off(usage, could_be_met=name not in unmet)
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


def _limits(problem: Problem, known: Knowledge) -> dict[str, Limit]:
    if METRICS not in known.shared:
        return {}
    return _limits_among(problem, known.state(problem, METRICS).by_metric)


def _limits_among(problem: Problem, usages: dict[str, Usage]) -> dict[str, Limit]:
    """The limited metrics that have been heard of."""
    return {
        name: (usages[name], _bounds(settings))
        for name, settings in problem.settings.metrics.items()
        if name in usages and settings.is_limited
    }


def _shares(problem: Problem, among: Positions) -> tuple[Floats, Floats] | tuple[None, None]:
    arms = problem.arms
    if not arms.have_share_limits or len(among) == 1:
        return None, None
    return arms.min_shares[among], arms.max_shares[among]


def _unmet(problem: Problem, limits: dict[str, Limit], among: Positions) -> list[str]:
    flags = is_infeasible(list(limits.values()), among, *_shares(problem, among))
    return [name for name, is_unmet in zip(limits, flags, strict=True) if is_unmet]


def within_limits(
    problem: Problem, known: Knowledge, among: Positions, context: Context | None, plan: Plan
) -> Plan:
    if not (limits := list(_limits(problem, known).values())):
        return plan
    shares, objective, local = plan.probabilities, None, None
    lowest, highest = _shares(problem, among)
    if not problem.settings.testing_share:  # Otherwise the plan is not only about losses.
        objective = known.state(problem, METRICS).objective
        if context or known.has_segments:
            local = problem.learner.estimates(problem.state_of(known.segment), among, context)
    elif lowest is not None and highest is not None:
        shares = limit_shares(shares, lowest, highest, 1, shares.__getitem__)
    played = constrained(shares, among, limits, lowest, highest, objective, local)
    return replace(plan, probabilities=played)


def limits_kept_by(problem: Problem, known: Knowledge, arm: int) -> dict[str, bool | None]:
    """For each limited metric, whether this arm alone keeps the limit. None is not known yet."""
    limits = _limits(problem, known)
    return {
        name: is_kept_by(limits[name], arm) if name in limits else None
        for name, settings in problem.settings.metrics.items()
        if settings.is_limited
    }


def limit_warnings(problem: Problem, known: Knowledge, among: Positions) -> Iterator[Notice]:
    if METRICS not in known.shared:
        return
    for name in _unmet(problem, _limits(problem, known), among):
        yield Notice(
            "limit_infeasible",
            f"No mixture of the arms being served meets the limit on {name!r}. Traffic goes "
            "as near to it as they allow. Loosen the limit, or serve another arm.",
        )
    usages: Usages = known.state(problem, METRICS)
    for name, settings in problem.settings.metrics.items():
        if not settings.is_limited:
            continue
        usage = usages.by_metric.get(name) or Usage.empty(len(problem.arms))
        silent = np.intersect1d(silent_arms(usage.tracked, usages.objective), among)
        if len(silent):
            names = problem.arms.names_of(problem.arms.ids[silent].tolist())
            yield Notice(
                "metric_missing",
                f"No {name!r} has come for {listed(names, 3)}, so its limit cannot count that "
                "traffic. Send the metric for every arm, or give it a default.",
            )
