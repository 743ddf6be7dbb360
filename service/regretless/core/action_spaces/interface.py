"""What every action space is. The defaults are those of choosing one arm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, ClassVar, TypeAlias

from msgspec import Struct

from regretless.core.action_spaces.randomness import Randomness
from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import conflict, invalid
from regretless.core.problems.arms import Arms, value_of
from regretless.core.problems.definition import Roster, Settings
from regretless.core.problems.segment import StateLayout
from regretless.core.schemas.parameters import Point
from regretless.core.schemas.replies import Chosen
from regretless.core.schemas.requests import SelectRequest
from regretless.learners.interface import Axis, Learner, Plan, Positions, Round, State


class Drawn(Struct, gc=False):
    places: list[int]
    """Among the candidates."""
    slot_probabilities: list[float] | None = None
    """If their order matters: the chance of each to be just where it is."""
    point: tuple[Point, float] | None = None
    """If the action space has candidates of its own: the one drawn, and its probability."""


Draw: TypeAlias = Callable[[str, str], Drawn]
"""Takes a segment's name and a subject, such as the decision's id. The same ones draw the same."""


class ActionSpace(ABC):
    setting: ClassVar[str | None] = None
    """The setting that declares what it chooses from, if that is not `arms`.

    Its decisions then have a `value` of their own, and its problems show no arms.
    """
    lists_choices: ClassVar[bool] = False
    """A decision has several arms, which replies and the log list as its `choices`."""
    separator: ClassVar[str] = ", "
    """What stands between those on the dashboard."""
    plays_distribution: ClassVar[bool] = False
    """The caller uses the whole distribution, so every reply shows it."""
    draws_independently: ClassVar[bool] = True
    """Otherwise decisions share draws, and a report's intervals must allow for that."""
    axes: tuple[Axis, ...] = ()
    """The coordinates in which its learner works, if it chooses points."""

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

    @classmethod
    def roster(cls, declared: Roster) -> Roster:
        """The roster to store."""
        return declared

    @classmethod  # noqa: B027
    def check_settings(cls, settings: Settings) -> None:
        """Raise a Refusal if one of them has no meaning here."""

    def check_select(self, request: SelectRequest) -> None:  # noqa: B027
        """Raise a Refusal if one of its fields has no meaning here."""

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

    def complete(self, choice: Choice, drawn: Drawn) -> None:  # noqa: B027
        """Put in a new choice what its arms do not say."""

    def still_offers(self, choice: Choice) -> bool:
        """Whether a unit may keep this choice, as long as its arms are eligible."""
        return True

    def tried(self, value: Point | None, is_restored: bool = False) -> Point | None:
        """The checked `value` of a round that was not chosen here."""
        if value is not None:
            raise invalid("invalid_request", "value: only a problem with parameters takes one.")
        return None

    def placed(self, round: Round, choice: Choice, result: Result) -> Round | None:
        """The round with all that the learner must know of the choice. None to teach nothing."""
        return round

    def layout(self, arms: Arms) -> StateLayout:
        return arms.layout

    def moved(self, learner: Learner[Any, Any], state: State, layout: str) -> State | None:
        """A state of an earlier layout of its own making, in today's. None if nothing is left."""
        raise NotImplementedError

    def recommended(self, learner: Learner[Any, Any], state: State) -> Point | None:
        return None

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
