"""Reaching a verdict, and concluding. Both are kept in the problem's definition, so they stay."""

from msgspec.structs import replace

from regretless.core.decisions.knowledge import Knowledge
from regretless.core.errors import conflict, invalid, listed
from regretless.core.experiments.allocation import evidence_of
from regretless.core.metrics.usage import limits_kept_by
from regretless.core.problems.definition import Definition, Ruling
from regretless.core.problems.problem import Problem
from regretless.learners.experiment import Standing, standing


def standing_of(problem: Problem, known: Knowledge) -> Standing | None:
    """Among the arms that are not paused. None unless there are two to compare."""
    experiment, active = problem.settings.experiment, problem.arms.active
    if experiment is None or len(active) < 2:
        return None
    return standing(evidence_of(problem, known).evidence, active, experiment.tolerance)


def judged(problem: Problem, known: Knowledge, now: int) -> Definition | None:
    """The definition with the verdict or the roll-out that is now due, if one is."""
    experiment, before = problem.settings.experiment, problem.settings.experiment_run
    # During a relearn, the evidence that serves may hold outcomes that are void.
    if experiment is None or before.conclusion or problem.definition.is_rebuilding:
        return None
    run = before
    if not run.verdict and (found := standing_of(problem, known)) and found.winner is not None:
        winner = problem.arms.ids.item(found.winner)
        run = replace(run, verdict=_ruling(problem, known, winner, now))
    if run.verdict and experiment.roll_out and not obstacle_to(problem, known, run.verdict.winner):
        run = replace(run, conclusion=replace(run.verdict, time=now))
    return None if run is before else problem.definition.with_run(run)


def obstacle_to(problem: Problem, known: Knowledge, winner: int) -> str | None:
    """Why the service must not send everyone to this arm by itself."""
    arm = problem.arms.by_id.get(winner)
    if arm is None or arm.paused:
        return "is paused or removed"
    kept = limits_kept_by(problem, known, problem.arms.position_by_id[winner])
    if broken := [name for name in kept if kept[name] is False]:
        return f"would break the limit on {listed(broken)}"
    if unsure := [name for name in kept if kept[name] is None]:
        return f"has too few values of {listed(unsure)} so far to show that it keeps the limit"
    return None


def concluded(problem: Problem, known: Knowledge, name: str | None, now: int) -> Definition:
    """Sending it twice changes nothing. Naming another winner is the way to roll back."""
    run = problem.settings.experiment_run
    if problem.settings.experiment is None:
        raise conflict("no_experiment", f"{problem.name!r} has no experiment to conclude.")
    if name is not None:
        [winner] = problem.arms.ids_of([name], "winner")
    elif run.ruling:
        winner = run.ruling.winner
    else:
        raise conflict("no_verdict", "There is no verdict yet. Wait for one, or name the winner.")
    arm = problem.arms.by_id.get(winner)
    if arm is None:
        raise invalid("unknown_arm", f"winner: {problem.arms.with_id(winner).name!r} was removed.")
    if arm.paused:
        raise conflict("no_eligible_arms", f"winner: {arm.name!r} is paused. Resume it first.")
    if run.conclusion and run.conclusion.winner == winner:
        return problem.definition
    conclusion = _ruling(problem, known, winner, now)
    return problem.definition.with_run(replace(run, conclusion=conclusion))


def _ruling(problem: Problem, known: Knowledge, winner: int, now: int) -> Ruling:
    return Ruling(winner, evidence_of(problem, known).decisions, now)
