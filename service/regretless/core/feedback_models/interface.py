"""What every feedback model is. The defaults suit outcomes that are losses or rewards."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import Refusal, invalid, invalid_settings
from regretless.core.feedback_models.scores import Score
from regretless.core.problems.arms import Arms
from regretless.core.problems.definition import Deadline, Settings
from regretless.core.schemas.requests import FeedbackRequest, Outcomes
from regretless.learners.interface import Learner

Columns: TypeAlias = dict[str, Literal["number", "by_arm", "by_parameter", "arm", "flag"]]
"""The fields that carry an outcome, in a feedback and in the log, with what each holds."""
Shares: TypeAlias = Callable[[], dict[int, float]]
"""Works out what the learner would play now, by arm id. It is a function because that is costly."""


class Measure(NamedTuple):
    """What an outcome's number means."""

    name: str
    higher_is_better: bool
    range: tuple[float, float] | None


class FeedbackModel(ABC):
    has_metric: ClassVar[bool] = True
    """Users set its `metric` and `range`. Otherwise they are refused: override `measure_of`."""
    rewards_need_deadline: ClassVar[bool] = False
    """Callers often report only successes, so a reward problem must say what silence means."""
    silence: ClassVar[float | None] = None
    """What silence always stands for, if that is not the deadline's `default`."""
    defaults_each_arm: ClassVar[bool] = False
    """Under a deadline, an expected arm that is left out gets the default and does not sit out."""
    hears_one_number: ClassVar[bool] = False
    """A result is the outcome of the chosen arm, and nothing else. An experiment needs that."""
    has_foregone_rounds: ClassVar[bool] = False
    """`is_foregone` can be true."""
    notes_distribution: ClassVar[bool] = False
    """What its learners note for each arm is the probability that it had."""
    arm_setting: ClassVar[str | None] = None
    """A setting of the arms that only this model reads."""

    # What reports need to know.
    is_exact: ClassVar[bool] = False
    """Every eligible arm's outcome is heard, so gain and regret are not estimates."""
    weights_are_inverse_chances: ClassVar[bool] = True
    """An outcome's weight is one over its chance of being observed, so 1 means it was certain."""
    own_outcome_is_constant: ClassVar[bool] = False
    """The service's own mean outcome is fixed by construction, and not worth showing."""

    def __init__(self, settings: Settings, arms: Arms, learner: Learner[Any, Any]) -> None:
        self.settings = settings
        self.arms = arms
        self.learner = learner
        self.fields = tuple(self.columns(settings))
        self.measure = self.measure_of(settings)
        self.reported_measure = self.measure
        """Of the outcomes in a `Score`, if `score` converts them to something else."""

    @classmethod
    def measure_of(cls, settings: Settings) -> Measure:
        """Of the values that `read` gives, and of a deadline's default.

        The rules keep values within its range, and turn them into the learner's losses by it.
        """
        return Measure(settings.metric, settings.metric == "reward", settings.range)

    @classmethod
    @abstractmethod
    def columns(cls, settings: Settings) -> Columns: ...

    @classmethod  # noqa: B027
    def check(cls, settings: Settings) -> None:
        """Raise a Refusal if the settings do not suit this model."""

    @classmethod
    def check_deadline(cls, deadline: Deadline, settings: Settings) -> None:
        name, _, bounds = cls.measure_of(settings)
        if deadline.default is None:
            raise invalid_settings(f"deadline.default: give the {name} that silence stands for.")
        if bounds and not bounds[0] <= deadline.default <= bounds[1]:
            raise invalid_settings(f"deadline.default: must be inside the range {list(bounds)}.")

    @abstractmethod
    def read(self, request: Outcomes, sent: set[str], choice: Choice) -> Result:
        """The outcome in a feedback, as values of `measure`. `sent` names its outcome fields."""

    def wrong_fields(self, sent: set[str], wanted: str) -> Refusal:
        got = " and ".join(sorted(sent)) or "no outcome (null is not one)"
        return invalid(
            "wrong_outcome", f"{self.arms.problem!r} takes {wanted}, but this has {got}."
        )

    def expected_arms(self, choice: Choice) -> list[int]:
        """The arms whose outcomes the decision was to show."""
        return choice.arms

    def unobserved_arms(self, choice: Choice, reported: list[int]) -> list[int]:
        """Those that the decision cannot have shown. Their outcomes would bias the learner."""
        return []

    def is_foregone(self, choice: Choice) -> bool:
        """Whether the outcome is known without feedback. Such a decision is settled at once."""
        return False

    def imported_choice(self, request: FeedbackRequest) -> tuple[list[int], list[float] | None]:
        """The arms that were played in a round with no select, and their probabilities."""
        if request.arm is None:
            detail = "arm: name the arm that this round_id's outcome is for."
            raise invalid("invalid_request", detail)
        probabilities = None if request.probability is None else [request.probability]
        return self.arms.ids_of([request.arm], "arm"), probabilities

    def own_outcome(self, choice: Choice, result: Result, shares_now: Shares) -> float | None:
        """The service's outcome, if `score` cannot work that out later. It is stored."""
        return None

    @abstractmethod
    def score(self, choice: Choice, result: Result, own: float | None) -> Score:
        """What reports count. `own` is what `own_outcome` gave."""

    @abstractmethod
    def render(self, result: Result) -> dict[str, Any]:
        """The outcome as the log shows it, under the names in `columns`."""

    @property
    def outcomes_per_round(self) -> int:
        """The most arms that one result can have."""
        return 1
