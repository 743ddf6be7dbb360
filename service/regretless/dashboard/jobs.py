"""What the dashboard knows of each job: a kind, or a learner that does a job of its own."""

from typing import Any, get_args

from regretless.core.kinds import KINDS, Kind
from regretless.core.problems.definition import Settings
from regretless.core.schemas.fields import Metric
from regretless.learners.registry import LEARNERS


def jobs() -> dict[str, dict[str, Any]]:
    """By the name of the kind, or of the learner."""
    found = {kind.name: _job_of(kind) for kind in KINDS}
    for (name, kind), learner in LEARNERS.items():
        if learner.purpose:
            found[name] = found[kind] | {
                "name": name,
                "title": name.capitalize(),
                "purpose": learner.purpose,
                "settings": found[kind]["settings"] | {"algorithm": name},
                "usesContext": learner.uses_context,
                "armSetting": "features" if learner.uses_features else found[kind]["armSetting"],
            }
    return found


def _job_of(kind: Kind) -> dict[str, Any]:
    space, model = kind.action_space, kind.feedback_model
    return {
        "name": kind.name,
        "kind": kind.name,
        "title": kind.title,
        "purpose": kind.purpose,
        "round": kind.round,
        "shares": kind.shares,
        "evenSplit": kind.even_split,
        "settings": {"feedback": kind.feedback},
        "declaredBy": space.setting,
        "hasMetric": model.has_metric,
        "setting": kind.setting,
        "settingLabel": kind.setting_label,
        "rewardsNeedDeadline": model.rewards_need_deadline,
        "armSetting": model.arm_setting,
        "usesContext": False,
        "separator": space.separator,
        "playsDistribution": space.plays_distribution,
        "ownOutcomeIsConstant": model.own_outcome_is_constant,
        "columns": {
            metric: model.columns(Settings(kind.feedback, metric)) for metric in get_args(Metric)
        },
    }
