"""An experiment as GET and the report show it."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from regretless.core.decisions.knowledge import Knowledge
from regretless.core.errors import listed
from regretless.core.experiments.allocation import evidence_of
from regretless.core.experiments.verdicts import obstacle_to, standing_of
from regretless.core.problems.definition import Arm
from regretless.core.problems.problem import Problem
from regretless.core.schemas.replies import Notice
from regretless.core.times import to_text
from regretless.learners.experiment import Lift, lift, underreported_arms


class Verdict(Struct):
    status: Literal["running", "decided", "concluded"]
    winner: str | None
    leader: str | None
    """The arm that is ahead. Null before the first outcome."""
    could_be_best: list[str]
    decisions: int
    """Those whose outcomes were counted: so far, or up to `time`."""
    time: str | None
    """When it was decided, or concluded."""


def control_of(problem: Problem) -> Arm:
    named = problem.settings.experiment and problem.settings.experiment.control
    return next((arm for arm in problem.arms if arm.name == named), problem.arms.live[0])


def verdict_of(problem: Problem, known: Knowledge) -> Verdict:
    run, live = problem.settings.experiment_run, problem.arms.live
    decisions, found = evidence_of(problem, known).decisions, standing_of(problem, known)
    leader = live[found.leader].name if found and decisions else None
    contenders = found.could_be_best if found else problem.arms.active
    could_be_best = [live[at].name for at in contenders]
    if run.verdict:
        [leader] = could_be_best = problem.arms.names_of([run.verdict.winner])
    if not run.ruling:
        return Verdict("running", None, leader, could_be_best, decisions, None)
    return Verdict(
        "concluded" if run.conclusion else "decided",
        problem.arms.with_id(run.ruling.winner).name,
        leader,
        could_be_best,
        run.ruling.decisions,
        to_text(run.ruling.time),
    )


def lifts_of(problem: Problem, known: Knowledge) -> dict[str, Lift]:
    evidence = evidence_of(problem, known).evidence
    control = problem.arms.position_by_id[control_of(problem).id]
    higher_is_better = problem.feedback_model.measure.higher_is_better
    return {
        arm.name: lift(evidence, at, control, higher_is_better)
        for at, arm in enumerate(problem.arms)
        if at != control
    }


def experiment_warnings(problem: Problem, known: Knowledge) -> Iterator[Notice]:
    experiment, run = problem.settings.experiment, problem.settings.experiment_run
    if experiment is None:
        return
    if short := underreported_arms(evidence_of(problem, known).evidence):
        names = listed(problem.arms.live[at].name for at in short)
        yield Notice(
            "sample_ratio_mismatch",
            f"There are fewer outcomes for {names} than the logged probabilities call for. If "
            "feedback is being lost there, the lifts cannot be trusted. No verdict is reached "
            "meanwhile, unless that arm is paused or removed.",
        )
    found = standing_of(problem, known)
    if run.ruling is None:
        if found and found.held_by is not None and found.held_by not in short:
            yield _verdict_held(problem.arms.live[found.leader], problem.arms.live[found.held_by])
        if found and found.unmet:
            yield Notice(
                "verdict_held",
                f"{problem.arms.live[found.leader].name!r} would win, but no outcome compares it "
                f"with {listed(problem.arms.live[at].name for at in found.unmet)} yet. Two arms "
                "are compared only where either could be chosen. If that never happens, pause one.",
            )
        return
    winner = problem.arms.with_id(run.ruling.winner)
    if found and found.winner is not None:
        best = problem.arms.live[found.winner]
        if best.id != winner.id and not experiment.tolerance:
            detail = f"The evidence now says that {best.name!r} is better than {winner.name!r}."
            yield Notice("winner_overtaken", f"{detail} Conclude with it, or reset to test again.")
    is_awaited = experiment.roll_out and not run.conclusion
    if is_awaited and (obstacle := obstacle_to(problem, known, winner.id)):
        detail = f"{winner.name!r} won, but is not rolled out, because it {obstacle}."
        yield Notice("roll_out_held", detail)


def _verdict_held(leader: Arm, held_by: Arm) -> Notice:
    cause = (
        "is paused, and ahead of it. Resume that arm, or remove it."
        if held_by.paused
        else "has suspiciously few outcomes. Unless its feedback is being lost, this will pass."
    )
    return Notice("verdict_held", f"{leader.name!r} would win, but {held_by.name!r} {cause}")
