"""Settings that make no sense together are refused with the reason, and never mislearned."""

import msgspec

from regretless.core import limits
from regretless.core.errors import invalid, invalid_settings, listed
from regretless.core.kinds import KINDS, Kind, kind_of
from regretless.core.problems.algorithms import algorithms_that, build_learner, learner_type
from regretless.core.problems.definition import Deadline, Roster, Settings
from regretless.learners.experiment import MAX_ARMS
from regretless.learners.pooling import can_pool

_NARROWEST_RANGE = 1e-300


def check(settings: Settings, roster: Roster) -> None:
    kind = kind_of(settings)
    action_space = kind.action_space(settings)
    action_space.check_settings(settings)
    kind.feedback_model.check(settings)
    _check_outcomes(settings, kind)
    _check_size(roster, action_space.size)
    _check_shares(roster, action_space.size)
    action_space.check(roster)
    _check_features(roster, settings)
    _check_arm_settings(roster, kind)
    _check_experiment(settings, roster, kind)
    _check_metrics(settings, kind)
    if settings.pool_segments and not can_pool_segments(settings, roster):
        raise invalid_settings(
            "pool_segments: this problem's algorithm learns each segment apart. "
            'Pooling needs arms, drawn one at a time, with bandit feedback and "algorithm": "auto".'
        )


def can_pool_segments(settings: Settings, roster: Roster) -> bool:
    action_space = kind_of(settings).action_space(settings)
    return can_pool(build_learner(settings, roster.live, action_space))


def _check_outcomes(settings: Settings, kind: Kind) -> None:
    model, is_reward = kind.feedback_model, settings.metric == "reward"
    if settings.range and settings.range[1] - settings.range[0] < _NARROWEST_RANGE:
        raise invalid_settings("range: write [lowest, highest], with the lowest below the highest.")
    if settings.clip and not settings.range:
        raise invalid_settings('clip needs a range to clip to, such as "range": [0, 1].')
    if not model.has_metric and (settings.range or is_reward):
        raise invalid_settings(
            f"{kind.feedback} feedback reports no loss or reward of its own, "
            "so range and metric have no meaning. Leave them out."
        )
    if model.rewards_need_deadline and is_reward and not settings.deadline:
        raise invalid(
            "deadline_required",
            f"A {kind.feedback} reward problem must say what silence means. If only successes are "
            'reported, set "deadline": {"seconds": 600, "default": 0}. If every decision gets '
            'feedback, set "deadline": "never".',
        )
    if isinstance(settings.deadline, Deadline):
        model.check_deadline(settings.deadline, settings)


def _check_size(roster: Roster, needed: int) -> None:
    arms = roster.live
    if len(arms) < needed:
        detail = f"arms: the problem needs at least {needed}, and would have {len(arms)}."
        raise invalid_settings(detail)
    if len(arms) > limits.ARMS:
        raise invalid("too_many_arms", f"arms: a problem has at most {limits.ARMS:,}.")
    if len(msgspec.json.encode(arms)) > limits.SETTINGS_BYTES:
        raise invalid(
            "settings_too_large",
            f"arms: a problem's settings take at most {limits.SETTINGS_BYTES // limits.MB} MB. "
            "Keep large values elsewhere, and put a reference in the arm.",
        )


def _check_shares(roster: Roster, total: int) -> None:
    arms = roster.live
    if crossed := [arm.name for arm in arms if arm.min_share > arm.max_share]:
        raise invalid_settings(f"min_share is above max_share for {listed(crossed)}.")
    if sum(arm.min_share for arm in arms if not arm.paused) > total + limits.SHARE_TOLERANCE:
        raise invalid("shares_infeasible", f"min_share: the arms' sum is over {total}. Lower one.")
    if sum(arm.max_share for arm in arms) < total - limits.SHARE_TOLERANCE:
        raise invalid("shares_infeasible", f"max_share: the arms' sum is under {total}. Raise one.")


def _check_features(roster: Roster, settings: Settings) -> None:
    learner = learner_type(settings)
    if not learner.uses_features:
        if any(arm.features for arm in roster.live):
            needed = algorithms_that(lambda each: each.uses_features)
            raise invalid_settings(f"features would be ignored: they need {needed}.")
    elif without := [arm.name for arm in roster.live if not arm.features]:
        detail = f"features: the {learner.name} algorithm needs them for {listed(without)}."
        raise invalid_settings(detail)
    elif len({len(arm.features or ()) for arm in roster.live}) > 1:
        raise invalid_settings("features: every arm needs the same number of them.")


def _check_arm_settings(roster: Roster, kind: Kind) -> None:
    for other in KINDS:
        setting = other.feedback_model.arm_setting
        is_foreign = setting != kind.feedback_model.arm_setting
        if setting and is_foreign and any(getattr(arm, setting) for arm in roster.live):
            detail = f'{setting} would be ignored: it needs "feedback": "{other.feedback}".'
            raise invalid_settings(detail)
    revealed = {name for arm in roster.live for name in arm.reveals}
    if unknown := revealed - {arm.name for arm in roster.live}:
        raise invalid("unknown_arm", f"reveals: the problem has no arm {listed(sorted(unknown))}.")


def _check_experiment(settings: Settings, roster: Roster, kind: Kind) -> None:
    if settings.experiment is None:
        return
    if not (kind.action_space(settings).draws_one_arm and kind.feedback_model.hears_one_number):
        raise invalid_settings(
            "experiment: it compares arms that are drawn one at a time, each with a loss or a "
            f"reward of its own. A {kind.title.lower()} problem's report compares its arms."
        )
    if len(roster.live) > MAX_ARMS:
        raise invalid("too_many_arms", f"arms: an experiment has at most {MAX_ARMS}.")


def _check_metrics(settings: Settings, kind: Kind) -> None:
    if settings.metrics and not kind.action_space(settings).draws_one_arm:
        raise invalid_settings(
            "metrics: each is measured for one arm, drawn afresh for the decision. "
            f"A {kind.title.lower()} problem has no such arm."
        )
    if len(settings.metrics) > limits.METRICS:
        raise invalid_settings(f"metrics: a problem has at most {limits.METRICS}.")
    for name, metric in settings.metrics.items():
        low, high = metric.at_least, metric.at_most
        if low is not None and high is not None and low > high:
            raise invalid_settings(f"metrics: at_least is above at_most for {name!r}.")
        if metric.default is not None and not isinstance(settings.deadline, Deadline):
            detail = f"metrics: the default for {name!r} needs a deadline, at which it is counted."
            raise invalid("deadline_required", detail)
