"""The report: what each arm is worth, and what learning has gained."""

from functools import partial

from msgspec.structs import replace

from regretless.core.problems.description import summarise
from regretless.core.problems.findings import findings_of
from regretless.core.problems.problem import Problem
from regretless.core.times import to_text
from regretless.core.totals import PROVISIONAL
from regretless.reports import edges
from regretless.reports.comparisons import Advantage, Comparer, observed
from regretless.reports.estimates import arm_means, bounds
from regretless.reports.history import changes_of, history_of, own_outcomes
from regretless.reports.notes import notes_on
from regretless.reports.other_series import metric_report, provisional_outcomes
from regretless.reports.shapes import ArmReport, ArmState, Comparison, Counts, Report
from regretless.reports.sums import Sums, Timeline, read_timeline, running
from regretless.reports.switches import recent_switches
from regretless.reports.tuning import in_terms_of_parameters
from regretless.reports.warnings import traffic_warnings
from regretless.store import views
from regretless.store.archive import StoredArchive
from regretless.store.database import Database


def read_report(
    database: Database, name: str, window: views.Window, baseline: str | None
) -> Report:
    with database.reading() as connection:
        row = views.problem_row(connection, name)
        problem = row.problem(StoredArchive(database.dialect, lambda: connection))
        baseline_id = None if baseline is None else problem.arms.ids_of([baseline], "baseline")[0]
        cut = edges.split_range(database.dialect, connection, problem, window)
        read = partial(read_timeline, database.dialect, connection, problem, cut)
        timeline = read(baseline_id)
        switches = recent_switches(database.dialect, connection, problem, cut.covered)
        report = replace(report_on(problem, timeline, cut.covered, baseline_id), switches=switches)
        for metric, settings in problem.settings.metrics.items():
            report.metrics[metric] = metric_report(problem, settings, read(None, metric))
        if problem.settings.experiment and problem.deadline:
            report.provisional = provisional_outcomes(problem, timeline, read(None, PROVISIONAL))
        learners = views.StoredLearners(connection, row.segments)
        findings = findings_of(learners, problem)
        report.verdict, report.lifts = findings.verdict, findings.lifts
        report.notes += notes_on(problem, report, cut.covered != window, row.segments)
        if problem.action_space.axes:
            report = in_terms_of_parameters(learners, problem, report)
    summary = summarise(name, problem.settings, row.segments)
    report.warnings = findings.warnings + traffic_warnings(database, summary)
    return report


def report_on(
    problem: Problem, timeline: Timeline, window: views.Window, baseline: int | None
) -> Report:
    """The part that needs no database."""
    sums = running(timeline.sums)
    comparer = Comparer(problem, sums)
    gain = (
        comparer.over_even_split()
        if baseline is None
        else comparer.over_arm(timeline.ids.index(baseline))
    )
    advantage, best = comparer.over_best_arms()
    regret = replace(
        advantage, total=0.0 - advantage.total, low=0.0 - advantage.high, high=0.0 - advantage.low
    )
    best_ids = [timeline.ids[column] for column in best] if advantage.known[-1] else []
    return Report(
        problem=problem.name,
        kind=problem.kind.name,
        measure=problem.feedback_model.reported_measure.name,
        better="higher" if comparer.higher_is_better else "lower",
        start=None if window.start is None else to_text(window.start),
        stop=None if window.stop is None else to_text(window.stop),
        segment=window.segment,
        counts=_counts(sums),
        outcome=own_outcomes(sums)[-1],
        arms=_arms(problem, timeline.ids, comparer),
        gain=_comparison(
            gain, comparer, problem.arms.names_of([] if baseline is None else [baseline])
        ),
        regret=_comparison(regret, comparer, problem.arms.names_of(best_ids)),
        changes=changes_of(timeline),
        switches=None,
        history=history_of(problem, timeline, gain, regret),
        notes=[],
        warnings=[],
    )


def _counts(sums: Sums) -> Counts:
    names = ("decisions", "learned", "defaulted", "late", "foregone", "void", "n", "weighted")
    decisions, learned, defaulted, late, foregone, void, outcomes, weighted = (
        int(sums[name][-1].sum()) for name in names
    )
    pending = decisions - learned - foregone - void
    return Counts(decisions, learned, pending, defaulted, late, foregone, void, outcomes - weighted)


def _arms(problem: Problem, ids: list[int], comparer: Comparer) -> list[ArmReport]:
    whole = {name: each[-1] for name, each in comparer.sums.items()}
    estimate = arm_means(whole, comparer.scale, problem)
    low, high = bounds(estimate, comparer.scale)
    all_picks = float(whole["picks"].sum())
    reports = []
    for at, arm_id in enumerate(ids):
        picks, rounds = whole["picks"].item(at), int(whole["rounds"][at])
        outcomes, weighted = (int(observed(whole, name)[at]) for name in ("n", "weighted"))
        state: ArmState = "removed"
        if arm := problem.arms.by_id.get(arm_id):
            state = "paused" if arm.paused else "active"
        elif not (picks or rounds or outcomes):
            continue
        enough_data = bool(comparer.has_interval[-1, at])
        reports.append(
            ArmReport(
                arm=problem.arms.names_of([arm_id])[0],
                state=state,
                share=picks / all_picks if all_picks else None,
                picks=picks,
                rounds=rounds,
                outcomes=outcomes,
                unweighted=outcomes - weighted,
                mean=estimate.mean.item(at) if weighted else None,
                interval=(low.item(at), high.item(at)) if enough_data else None,
                enough_data=enough_data,
                plain_mean=whole["y"].item(at) / whole["n"].item(at) if outcomes else None,
            )
        )
    return reports


def _comparison(advantage: Advantage, comparer: Comparer, against: list[str]) -> Comparison:
    total, rounds = advantage.total.item(-1), advantage.rounds.item(-1)
    if not advantage.known[-1]:
        return Comparison(against, comparer.exact, False, round(rounds), None, None, None)
    interval = None if comparer.exact else (advantage.low.item(-1), advantage.high.item(-1))
    return Comparison(against, comparer.exact, True, round(rounds), total, total / rounds, interval)
