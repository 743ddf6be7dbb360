"""A point: one value for each of the problem's parameters.

Its roster holds one arm, which stands for every point, so that decisions, deadlines and totals work
as they do for any other problem.
"""

from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from regretless.core.action_spaces.interface import ActionSpace, Draw, Drawn
from regretless.core.action_spaces.randomness import Randomness
from regretless.core.decisions.records import Choice, Result
from regretless.core.errors import invalid, invalid_settings, listed
from regretless.core.parameters.space import Space, fault_in
from regretless.core.problems.arm_values import version_of
from regretless.core.problems.arms import Arms
from regretless.core.problems.definition import Arm, Parameter, Roster, Settings
from regretless.core.problems.segment import StateLayout
from regretless.core.schemas.parameters import Point
from regretless.core.schemas.requests import SelectRequest
from regretless.learners.interface import Learner, Plan, Positions, Round, State
from regretless.learners.points import PointLearner
from regretless.learners.sampling import Sampler

_ROSTER = Roster((Arm(0, "point"),))
_read_parameters = msgspec.json.Decoder(dict[str, Parameter]).decode


class PointInRanges(ActionSpace):
    setting = "parameters"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        assert settings.parameters
        self.space = Space(settings.parameters)
        self.axes = self.space.axes
        self._layout = msgspec.json.encode(settings.parameters).decode()
        self._version = version_of(self._layout)
        self._sign = -1.0 if settings.metric == "reward" else 1.0

    @classmethod
    def roster(cls, declared: Roster) -> Roster:
        if declared not in (Roster(), _ROSTER):
            raise invalid_settings("arms: a problem has either arms or parameters, and not both.")
        return _ROSTER

    @classmethod
    def check_settings(cls, settings: Settings) -> None:
        if settings.experiment:
            raise invalid_settings(
                "experiment: it compares arms, and this problem has parameters. To test the "
                "recommendation, give it to an arm of another problem, as that arm's value."
            )
        for name, metric in settings.metrics.items():
            if metric.is_limited:
                raise invalid_settings(
                    f"metrics: the limit on {name!r} would be kept by mixing arms, and this "
                    "problem has parameters. Leave the limit out, and add a penalty to the loss."
                )

    def check_select(self, request: SelectRequest) -> None:
        if request.eligible is not None or request.include_distribution:
            field = "include_distribution" if request.eligible is None else "eligible"
            detail = f"{field}: {request.problem!r} has parameters, and no arms to list."
            raise invalid("invalid_request", f"{detail} Leave it out.")

    def drawing(self, plan: Plan, ids: Positions, randomness: Randomness) -> Draw:
        assert plan.points is not None
        points, probabilities = plan.points
        sampler, numbers = Sampler(probabilities), self.space.numbers(points)

        def draw(_: str, subject: str) -> Drawn:
            drawn = numbers[sampler.draw(randomness.uniforms(subject)[0])[0]]
            # Rounding can make one point of several candidates.
            probability = probabilities.dot((numbers == drawn).all(axis=1))
            return Drawn([0], point=(self.space.values(drawn), min(float(probability), 1.0)))

        return draw

    def complete(self, choice: Choice, drawn: Drawn) -> None:
        assert drawn.point
        choice.value, choice.probabilities = drawn.point[0], [drawn.point[1]]
        choice.value_versions = [self._version]

    def still_offers(self, choice: Choice) -> bool:
        return choice.value is not None and self.space.holds(choice.value)

    def tried(self, value: Point | None, is_restored: bool = False) -> Point:
        parameters = self.space.parameters
        if not value:
            detail = f"value: give what was tried, as an object with {listed(parameters, 16)}."
            raise invalid("invalid_request", detail)
        if is_restored:  # It may be from before the parameters were changed.
            return value
        if unknown := [name for name in value if name not in parameters]:
            detail = f"there is no such parameter. They are {listed(parameters, 16)}"
            raise invalid("invalid_request", f"value.{unknown[0]}: {detail}.")
        for name, parameter in parameters.items():
            fault = fault_in(parameter, value[name]) if name in value else "it is missing"
            if fault:
                raise invalid("invalid_request", f"value.{name}: {fault}.")
        return value

    def placed(self, round: Round, choice: Choice, result: Result) -> Round | None:
        point = self.space.coordinates(choice.value or {})
        if point is None:
            return None
        gradient = None
        if result.gradient is not None:
            slopes = np.array([result.gradient.get(name, 0.0) for name in self.space.parameters])
            gradient = self._sign * slopes * self.space.rates(point)
        return replace(round, point=point, gradient=gradient)

    def layout(self, arms: Arms) -> StateLayout:
        return self._layout

    def moved(self, learner: Learner[Any, Any], state: State, layout: str) -> State | None:
        assert isinstance(learner, PointLearner)
        move = self.space.move_from(Space(_read_parameters(layout)))
        return learner.move(state, move) if move else None

    def recommended(self, learner: Learner[Any, Any], state: State) -> Point:
        assert isinstance(learner, PointLearner)
        return self.space.values(self.space.numbers(learner.recommend(state)))
