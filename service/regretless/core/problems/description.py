"""A problem as GET shows it."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from regretless.core.decisions.distribution import by_name, distribution_of
from regretless.core.decisions.knowledge import knowledge_for
from regretless.core.errors import Refusal
from regretless.core.experiments.results import Verdict, control_of
from regretless.core.kinds import FEEDBACK_NAMES, kind_of
from regretless.core.problems import algorithms
from regretless.core.problems.arms import value_of
from regretless.core.problems.definition import Arm, Deadline, MetricSettings, Parameter, Settings
from regretless.core.problems.findings import findings_of
from regretless.core.problems.problem import Problem
from regretless.core.problems.relearning import RelearnProgress, progress_of
from regretless.core.schemas.fields import Metric
from regretless.core.schemas.parameters import Point
from regretless.core.schemas.replies import Notice
from regretless.core.unit_of_work import UnitOfWork
from regretless.learners.experiment import Lift


class ArmDescription(Struct, omit_defaults=True):
    value: Any
    prior: float
    paused: bool
    min_share: float
    max_share: float
    features: tuple[float, ...] | None = None
    reveals: tuple[str, ...] = ()


class ExperimentDescription(Struct):
    control: str | None
    """In a list of problems, null stands for the first arm."""
    share: float
    tolerance: float
    roll_out: bool


class ProblemSummary(Struct):
    name: str
    kind: str
    feedback: Annotated[str, Meta(extra_json_schema={"enum": list(FEEDBACK_NAMES)})]
    metric: Metric
    algorithm: str | dict[str, Any]
    range: tuple[float, float] | None
    clip: bool
    deadline: Deadline | Literal["never"] | None
    sticky_seconds: float
    retention_days: float | None
    parameters: dict[str, Parameter] | None
    choose: int | None
    switching_cost: float | None
    pool_segments: bool
    metrics: dict[str, MetricSettings]
    experiment: ExperimentDescription | None
    segments: int


class ProblemDescription(ProblemSummary):
    """`learned`, `distribution` and `recommended` belong to `segment`, which may be null."""

    arms: dict[str, ArmDescription]
    segment: str | None
    learned: int
    distribution: dict[str, float]
    recommended: Point | None
    """For a problem with parameters: the best values known."""
    warnings: list[Notice]
    relearning: RelearnProgress | None
    """The relearn that is under way."""
    relearned: RelearnProgress | None
    """The finished relearn that built today's learners."""
    verdict: Verdict | None = None
    lifts: dict[str, Lift] | None = None
    """For an experiment, over all segments: each arm against the control."""


def summarise(name: str, settings: Settings, segments: int) -> ProblemSummary:
    fields = msgspec.structs.asdict(settings)
    fields["algorithm"] = algorithms.briefly(settings)
    if experiment := settings.experiment:
        fields["experiment"] = ExperimentDescription(*msgspec.structs.astuple(experiment))
    del fields["experiment_run"], fields["pooling_run"]
    return ProblemSummary(name=name, kind=kind_of(settings).name, segments=segments, **fields)


def describe(work: UnitOfWork, problem: Problem, segment_name: str | None) -> ProblemDescription:
    learned, recommended, warnings = 0, None, []
    distribution = {arm.name: 0.0 for arm in problem.arms}
    try:
        segment = work.segment(problem, segment_name or "")
        learned = segment.learned
        played = distribution_of(problem, knowledge_for(work, problem, segment_name or "", segment))
        distribution = by_name(problem, played.ids, played.probabilities)
        recommended = problem.action_space.recommended(problem.learner, played.state)
    except Refusal as refusal:
        # Still answer: the operator needs the settings most when selects are being refused.
        warnings.append(Notice(refusal.code, refusal.detail))
    progress = _relearn_progress(work, problem, warnings)
    is_relearning = bool(problem.definition.next_generation)
    summary = summarise(problem.name, problem.settings, work.segment_count(problem))
    if summary.experiment:
        summary.experiment.control = control_of(problem).name
    findings = findings_of(work, problem)
    warnings += [each for each in findings.warnings if each not in warnings]
    if summary.segments >= problem.most_segments:
        full = problem.too_many_segments()
        warnings.append(Notice(full.code, f"New segments are being refused. {full.detail}"))
    return ProblemDescription(
        **msgspec.structs.asdict(summary),
        arms={arm.name: _describe_arm(arm) for arm in problem.declared_arms},
        segment=segment_name,
        learned=learned,
        distribution=distribution if problem.declared_arms else {},
        recommended=recommended,
        warnings=warnings,
        relearning=progress if is_relearning else None,
        relearned=None if is_relearning else progress,
        verdict=findings.verdict,
        lifts=findings.lifts,
    )


def _relearn_progress(
    work: UnitOfWork, problem: Problem, warnings: list[Notice]
) -> RelearnProgress | None:
    if problem.definition.next_generation or problem.definition.is_relearned:
        try:
            return progress_of(problem, work.relearn(problem))
        except Refusal as refusal:
            warnings.append(Notice(refusal.code, refusal.detail))
    return None


def describe_damaged(summary: ProblemSummary, refusal: Refusal) -> ProblemDescription:
    """For a problem whose arms cannot be read."""
    return ProblemDescription(
        **msgspec.structs.asdict(summary),
        arms={},
        segment=None,
        learned=0,
        distribution={},
        recommended=None,
        warnings=[Notice(refusal.code, refusal.detail)],
        relearning=None,
        relearned=None,
    )


def _describe_arm(arm: Arm) -> ArmDescription:
    return ArmDescription(
        value_of(arm),
        arm.prior,
        arm.paused,
        arm.min_share,
        arm.max_share,
        arm.features,
        arm.reveals,
    )
