"""Finding the learner that a problem's settings ask for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import ValidationError

from regretless.core.action_spaces.interface import ActionSpace
from regretless.core.errors import invalid, listed
from regretless.core.kinds import kind_of
from regretless.core.problems.definition import Arm, Settings
from regretless.core.schemas.validation import explain
from regretless.learners.interface import Learner, Options, Setup
from regretless.learners.registry import LEARNERS, LearnerType


def learner_type(settings: Settings) -> LearnerType:
    name, kind = settings.algorithm["name"], kind_of(settings)
    if (name, kind.learner_kind) not in LEARNERS:
        fitting = listed(
            (each for each, its_kind in LEARNERS if its_kind == kind.learner_kind), most=20
        )
        job = f"a problem with {kind.asked_by}" if kind.asked_by else f"{kind.feedback} feedback"
        is_known = any(name == each for each, _ in LEARNERS)
        fault = "does not fit this problem" if is_known else "is unknown"
        raise invalid(
            "unsuitable_algorithm", f"algorithm: {name!r} {fault}. For {job}, use {fitting}."
        )
    return LEARNERS[name, kind.learner_kind]


def algorithms_that(has_trait: Callable[[LearnerType], bool]) -> str:
    """The settings that ask for such learners, for a message."""
    names = dict.fromkeys(each.name for each in LEARNERS.values() if has_trait(each))
    return " or ".join(f'"algorithm": "{name}"' for name in names)


def options_of(settings: Settings) -> Options:
    """An option that is not named gets today's default."""
    options_type, named = learner_type(settings).options_type, dict(settings.algorithm)
    name = named.pop("name")
    try:
        options: Options = options_type.model_validate(named)
    except ValidationError as error:
        takes = listed(options_type.model_fields) or "no options"
        detail = f"{explain(error.errors(), 'algorithm')} {name!r} takes {takes}."
        raise invalid("invalid_request", detail) from None
    return options


def in_full(settings: Settings) -> dict[str, Any]:
    """The algorithm with every option spelt out, so that a change of default leaves it alone."""
    return {"name": settings.algorithm["name"], **options_of(settings).model_dump()}


def briefly(settings: Settings) -> str | dict[str, Any]:
    """The algorithm as a user would write it."""
    name: str = settings.algorithm["name"]
    options = options_of(settings).model_dump(exclude_defaults=True)
    return {"name": name, **options} if options else name


def build_learner(
    settings: Settings, arms: tuple[Arm, ...], space: ActionSpace
) -> Learner[Any, Any]:
    position = {arm.name: place for place, arm in enumerate(arms)}
    prior = np.array([arm.prior for arm in arms])
    reveals = [
        np.unique([position[name] for name in (arm.name, *arm.reveals)])
        for arm in (arms if any(arm.reveals for arm in arms) else ())
    ]
    setup = Setup(
        prior=prior / prior.sum(),
        choose=space.size,
        axes=space.axes,
        switching_cost=settings.switching_cost or 0.0,
        features=np.array([arm.features for arm in arms]) if arms[0].features else None,
        reveals=reveals,
    )
    try:
        return learner_type(settings)(options_of(settings), setup)
    except ValueError as error:
        raise invalid("unsuitable_algorithm", f"algorithm: {error}") from None
