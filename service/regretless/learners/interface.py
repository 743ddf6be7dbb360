"""What every learner is: pure functions over a state of plain data.

Arms are positions 0 to N - 1 here. `core` maps names to positions, applies share limits, draws,
and turns rewards into losses, so that a learner is only the mathematics.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.intp]
Context: TypeAlias = Mapping[str, float | str]
StoredFields: TypeAlias = dict[str, Any]
"""A stored state, or a part of one, as plain data. An array is a pair of shape and bytes."""
Upgrade: TypeAlias = Callable[[StoredFields], StoredFields]

NEW_ARM = -1


class Options(BaseModel):
    """What a user may write beside an algorithm's name."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)


class Axis(Struct, frozen=True):
    """A parameter as a learner sees it: a number in [0, 1], or the index of a choice."""

    cells: int = 0
    """For an integer: how many values it has. Value k is at (k + ½) / cells.

    It is 0 for an integer on a logarithmic scale, whose values are not evenly spaced.
    """
    choices: int = 0
    """For a choice: how many there are."""
    start: float | None = None
    """Where to begin, if the user has said."""


class Setup(Struct, frozen=True):
    """What a learner is told about its problem."""

    prior: Floats
    """Each arm's starting share: positive, summing to 1."""
    choose: int = 1
    switching_cost: float = 0.0
    """In the units of the losses that `learn` receives."""
    features: Floats | None = None
    """One row an arm."""
    reveals: Sequence[Positions] = ()
    """For each arm, the sorted arms whose losses it shows, itself included."""
    axes: tuple[Axis, ...] = ()
    """For a `PointLearner`: one for each parameter."""


class Layout(Struct, frozen=True):
    """How to arrange several chosen arms on a page. It suits any probabilities."""

    ranking: Positions
    """Places among the eligible arms, the best first."""
    slots: Positions
    """The slot that matters most comes first."""
    shuffled: float
    """The least chance that a page is in random order. The share of all pages is up to twice it."""


class Plan(Struct, frozen=True):
    """How to choose among the eligible arms."""

    probabilities: Floats
    """One for each eligible arm, summing to `Setup.choose`."""
    block: int | None = None
    """Decisions with the same block share one random draw."""
    layout: Layout | None = None
    points: tuple[Floats, Floats] | None = None
    """From a `PointLearner`: its candidates, one a row, and the probability of each."""


class Note(Struct, frozen=True):
    """What a learner will need from decision time. It is stored with each decision."""

    numbers: tuple[float, ...] = ()
    by_arm: Floats | None = None
    """One for each eligible arm. Arms removed before the feedback are dropped from it."""


class Round(Struct, frozen=True):
    """A decision and its outcome, less any arms removed in between."""

    eligible: Positions
    """Sorted, and never empty. An arm added since the decision is not among them."""
    chosen: Sequence[int]
    probabilities: Sequence[float] | None
    """Of the chosen arms, as really played. None for history that did not record them."""
    observed: Sequence[int]
    """Never empty, unless there is a `gradient`."""
    losses: Sequence[float]
    """Of the observed arms. If there is an `actual`, these are their predictions of it."""
    note: Note = Note()
    context: Context | None = None
    actual: float | None = None
    """The true value, where the arms are forecasters."""
    count: int = 1
    """How many identical rounds it stands for. Above 1 only in history with no probabilities."""
    slots: Sequence[tuple[int, float]] = ()
    """If known: each chosen arm's slot on the page, and its chance of being in that slot."""
    time: int = 0
    """Of the decision. A learner only keeps it, to say when a change began."""
    point: Floats | None = None
    """For a `PointLearner`: what was really tried."""
    gradient: Floats | None = None
    """Under gradient feedback: the loss's slope along each axis, at `point`."""


class State(Struct, frozen=True, forbid_unknown_fields=True):
    """Base of every learner's state, and of each part of one.

    It holds numbers, strings, tuples, dicts, float arrays and other `State`s. No field has a
    default, so that a field which is missing from a stored state is an error and not a reset.
    """


S = TypeVar("S", bound=State)
O = TypeVar("O", bound=Options)  # noqa: E741


class Learner(ABC, Generic[S, O]):
    """An algorithm, bound to one set of arms. No method changes its arguments or `self`."""

    name: ClassVar[str]
    kind: ClassVar[str]
    """The kind of problem that it serves. No two learners have the same name and kind."""
    options_type: type[O]
    state_type: type[S]
    state_version: ClassVar[int] = 1
    """Stored with each state. Raise it whenever a field, or a field's meaning, changes."""
    upgrades: ClassVar[tuple[Upgrade, ...]] = ()
    """One for each earlier version: the first turns version 1 into 2, the second 2 into 3."""
    scale_free: ClassVar[bool] = False
    """Takes any finite loss. Otherwise `core` maps the problem's range onto [0, 1]."""
    takes_notes: ClassVar[bool] = False
    """`note` is called only when this is set."""
    needs_own_note: ClassVar[bool] = False
    """No note can be made up for a restored decision that comes without one."""
    takes_history: ClassVar[bool] = True
    """Learns from rounds that it did not choose."""
    takes_counts: ClassVar[bool] = False
    """Honours `Round.count`. Other learners' problems refuse a count."""
    uses_context: ClassVar[bool] = False
    """Its plan depends on the request's context. Other learners' problems refuse a context."""
    uses_features: ClassVar[bool] = False
    """Every arm must have features. Other learners' problems refuse them."""
    is_randomised: ClassVar[bool] = True
    """Otherwise a report warns that weighting by the probabilities corrects nothing."""
    purpose: ClassVar[str] = ""
    """If it does a job that its kind's default does not: that job, as the dashboard offers it."""
    how_to_read: ClassVar[str] = ""
    """A note for its reports, in place of its kind's."""

    def __init__(self, options: O, setup: Setup) -> None:
        """Raise ValueError, in words for the user, if the setup cannot work."""
        self.options = options
        self.setup = setup

    @abstractmethod
    def start(self) -> S:
        """The state that has learned nothing."""

    @abstractmethod
    def adapt(self, state: S, origin: Positions) -> S:
        """Carry a state over to this learner's arms.

        `origin[i]` is arm i's position in `state`, or NEW_ARM. At least one arm is not new.
        """

    @abstractmethod
    def plan(self, state: S, eligible: Positions, context: Context | None) -> Plan:
        """Solve over the eligible arms, which are sorted and at least `Setup.choose` in number."""

    def note(
        self,
        state: S,
        eligible: Positions,
        played: Floats,
        chosen: Sequence[int],
        context: Context | None,
    ) -> Note:
        """`played` is the plan after share limits: one probability for each eligible arm."""
        return Note()

    def can_read(self, note: Note) -> bool:
        """Whether `learn` can use a note that comes from outside, with a restored decision."""
        return True

    @abstractmethod
    def learn(self, state: S, round: Round) -> S:
        """The state after one more outcome, which may come late and in any order."""

    def estimates(
        self, state: S, eligible: Positions, context: Context | None
    ) -> tuple[Floats, Floats] | None:
        """Each eligible arm's expected loss, less any constant, and the outcomes behind it.

        Under a limit on a metric, they say in which segments and contexts it is best spent.
        """
        return None

    def state_bytes(self, state: S) -> int:
        """Roughly what the state takes to store, by which the engine bounds a transaction."""
        return 120 * len(self.setup.prior)

    def extra_work(self, state: S) -> float:
        """How many ordinary rounds' time it took besides to reach this state, as a refit may."""
        return 0.0

    def changes(self, state: S) -> tuple[int, int]:
        """How often the learner has found the world changed, and the time the last change began."""
        return 0, 0
