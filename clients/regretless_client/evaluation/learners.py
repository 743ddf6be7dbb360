"""The learners that a user names, and the problems in which they run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from regretless_client import Problem, new_id
from regretless_client.sim.algorithms import parse_label
from regretless_client.sim.environment import Fields
from regretless_client.sim.published import PUBLISHED_FEEDBACK
from regretless_client.sim.scratch import ScratchProblems

CONTEXTUAL = "contextual"
MOST_CONTEXTUAL_ARMS = 128
DEFAULT_LEARNERS = {"bandit": ("auto", "tsallis-inf"), "full": ("auto", "cbms"), "blend": ("auto",)}
"""For each kind that can be evaluated."""


@dataclass(frozen=True)
class Learner:
    label: str
    name: str
    options: Mapping[str, Any]

    @classmethod
    def parse(cls, label: str) -> Self:
        return cls(label, *parse_label(label))

    @property
    def uses_context(self) -> bool:
        return self.name == CONTEXTUAL

    def create(self, scratch: ScratchProblems, settings: Fields, seen: tuple[float, float]) -> str:
        """Start it in a new problem. One that needs a range is told the outcomes `seen`."""
        settings = settings | {"algorithm": {"name": self.name, **self.options}}
        if self.name in PUBLISHED_FEEDBACK:
            low, high = seen
            settings["range"] = low, high if high > low else low + max(1.0, abs(low))
        return scratch.create(f"evaluate-{new_id()[-12:]}", self.label, settings)


def default_learners(
    kind: str, problem: Problem | None, *, with_context: bool = False
) -> list[Learner]:
    """Those that suit the kind, and a live problem's own learner with its options."""
    names = [*DEFAULT_LEARNERS[kind], *[CONTEXTUAL] * with_context]
    learners = {name: Learner.parse(name) for name in names}
    # A learner of the arms' features takes no rounds that it did not select.
    if problem and not any(arm.get("features") for arm in problem.arms.values()):
        own = problem.details["algorithm"]
        options = {"name": own} if isinstance(own, str) else dict(own)
        name = options.pop("name")
        label = ":".join([name, *(f"{key}={value}" for key, value in options.items())])
        learners[name] = Learner(label, name, options)
    return list(learners.values())
