"""What every action space is. The defaults are those of choosing one arm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import ClassVar, TypeAlias

from msgspec import Struct

from regretless.core.action_spaces.randomness import Randomness
from regretless.core.decisions.records import Choice
from regretless.core.errors import conflict
from regretless.core.problems.arms import Arms, value_of
from regretless.core.problems.definition import Roster, Settings
from regretless.core.schemas.replies import Chosen
from regretless.learners.interface import Plan, Positions


class Drawn(Struct, gc=False):
    places: list[int]
    """Among the candidates."""
    slot_probabilities: list[float] | None = None
    """If their order matters: the chance of each to be just where it is."""


Draw: TypeAlias = Callable[[str, str], Drawn]
"""Takes a segment's name and a subject, such as the decision's id. The same ones draw the same."""


class ActionSpace(ABC):
    lists_choices: ClassVar[bool] = False
    """A decision has several arms, which replies and the log list as its `choices`."""
    separator: ClassVar[str] = ", "
    """What stands between those on the dashboard."""
    plays_distribution: ClassVar[bool] = False
    """The caller uses the whole distribution, so every reply shows it."""
    draws_independently: ClassVar[bool] = True
    """Otherwise decisions share draws, and a report's intervals must allow for that."""

    def __init__(self, settings: Settings) -> None:
        self.size = 1
        """What a plan's probabilities add up to, and so the fewest candidates that will do."""

    @property
    def chooses_one_arm(self) -> bool:
        return not (self.lists_choices or self.plays_distribution)

    @property
    def draws_one_arm(self) -> bool:
        """Afresh for each decision, so that any probabilities can be played, and weighed by."""
        return self.chooses_one_arm and self.draws_independently

    def check(self, roster: Roster) -> None:  # noqa: B027
        """Raise a Refusal if the arms' settings do not suit this action space."""

    def candidates(self, arms: Arms, eligible: Sequence[str] | None) -> Positions:
        """The sorted positions of the arms that may be chosen now."""
        found = arms.active if eligible is None else arms.active_among(eligible)
        if len(found) < self.size:
            raise conflict(
                "no_eligible_arms",
                f"{arms.problem!r} needs {self.size} eligible arm(s) and has {len(found)}. "
                "Resume a paused arm, or list more in eligible.",
            )
        return found

    def could_draw(self, ids: Sequence[int]) -> bool:
        """Whether a decision can consist of these arms."""
        return len(set(ids)) == len(ids) == self.size

    @abstractmethod
    def drawing(self, plan: Plan, ids: Positions, randomness: Randomness) -> Draw:
        """Prepare to draw from a plan over the candidates with these ids, perhaps many times."""

    def choices(self, arms: Arms, choice: Choice) -> list[Chosen] | None:
        """The reply's `choices`."""
        if not self.lists_choices:
            return None
        chosen = zip_longest(
            map(arms.with_id, choice.arms),
            choice.probabilities or (),
            choice.slot_probabilities or (),
        )
        return [Chosen(arm.name, value_of(arm), *chances) for arm, *chances in chosen]
