"""The map between the values that users see and the coordinates that a learner sees.

A point has three forms: its *values* by name; its *numbers*, which are those values in a row, with
a choice as its index; and its *coordinates*, in which each range is [0, 1].
"""

import math
from collections.abc import Callable, Mapping

import msgspec
import numpy as np

from regretless.core.problems.definition import Parameter
from regretless.core.schemas.parameters import Point, Scalar
from regretless.learners.interface import Axis, Floats
from regretless.learners.points import NEW_AXIS, REACH, Move

# Values are rounded to this many digits of their range, so that 5 is not 4.999999999999999.
_DIGITS = 12
_TINY = 5e-324


class Space:
    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        self.parameters = parameters
        every = parameters.values()
        self._origin, self._width = np.array([span_of(each) for each in every]).T
        self._lowest, self._highest = np.array([ends_of(each) for each in every]).T
        self._is_log = np.array([each.log for each in every])
        self._is_choice = np.array([each.choices is not None for each in every])
        self._is_whole = np.array([each.integer for each in every]) | self._is_choice
        self._top = np.where(self._is_choice, self._highest, 1.0)
        starts = [math.nan if each.start is None else _number(each, each.start) for each in every]
        self._starts = np.array(starts)
        self._start_coordinates = self._coordinates(self._starts)
        self._usual = np.where(
            np.isnan(starts), self.numbers(np.where(self._is_choice, 0, 0.5)), starts
        )
        """What a parameter is taken to have been before it was added."""
        self._renderers = {name: _renderer(each) for name, each in parameters.items()}
        self.axes = tuple(map(_axis, every, self._start_coordinates.tolist()))

    def numbers(self, coordinates: Floats) -> Floats:
        """Of one point or of rows of them: within the ranges, and with integers rounded."""
        numbers = self._unrounded(np.minimum(np.maximum(coordinates, 0.0), self._top))
        np.floor(numbers + 0.5, out=numbers, where=self._is_whole)
        np.copyto(numbers, self._starts, where=coordinates == self._start_coordinates)
        return np.minimum(np.maximum(numbers, self._lowest), self._highest)

    def values(self, numbers: Floats) -> Point:
        rows = zip(self._renderers.items(), numbers.tolist(), strict=True)
        return {name: render(number) for (name, render), number in rows}

    def coordinates(self, point: Point) -> Floats | None:
        """Of a point that may have been tried under other parameters. None if it has no place."""
        if self.parameters.keys().isdisjoint(point):
            return None
        numbers = [
            _number(parameter, point[name]) if name in point else self._usual.item(place)
            for place, (name, parameter) in enumerate(self.parameters.items())
        ]
        return None if math.isnan(sum(numbers)) else self._coordinates(np.array(numbers))

    def rates(self, coordinates: Floats) -> Floats:
        """How fast each value grows with its coordinate there: the factor of the chain rule."""
        numbers = self._unrounded(np.minimum(np.maximum(coordinates, 0.0), self._top))
        rates: Floats = self._width * np.where(self._is_log, numbers, 1.0)
        return rates

    def holds(self, point: Point) -> bool:
        return point.keys() == self.parameters.keys() and not any(
            fault_in(parameter, point[name]) for name, parameter in self.parameters.items()
        )

    def move_from(self, earlier: "Space") -> Move | None:
        """None if the two have no parameter in common."""
        was_at = {
            (name, each.choices is None): at
            for at, (name, each) in enumerate(earlier.parameters.items())
        }
        keys = [(name, each.choices is None) for name, each in self.parameters.items()]
        origin = np.array([was_at.get(key, NEW_AXIS) for key in keys], np.intp)
        if (origin == NEW_AXIS).all():
            return None

        def points(coordinates: Floats) -> Floats:
            numbers = earlier._unrounded(coordinates)[..., origin]
            for place, (name, parameter) in enumerate(self.parameters.items()):
                if origin[place] == NEW_AXIS:
                    numbers[..., place] = self._usual[place]
                elif choices := earlier.parameters[name].choices:
                    indices = np.array([_number(parameter, choice) for choice in choices])
                    numbers[..., place] = indices[numbers[..., place].round().astype(np.intp)]
            return self._coordinates(numbers)

        # By the rates at the middle of today's ranges, which matters only if `log` has changed.
        middle = self._unrounded(np.full(len(keys), 0.5))
        rates = earlier._width[origin] * np.where(earlier._is_log[origin], np.abs(middle), 1.0)
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            stretch = np.nan_to_num(rates / self.rates(np.full(len(keys), 0.5)), nan=1.0)
        is_kept = (origin != NEW_AXIS) & ~self._is_choice
        return Move(origin, np.where(is_kept, stretch.clip(1e-12, 1e12), 1.0), points)

    def _unrounded(self, coordinates: Floats) -> Floats:
        numbers: Floats = self._origin + self._width * coordinates
        # A state may hold places far above a wide range, where the power would overflow.
        np.exp(np.minimum(numbers, 700.0), out=numbers, where=self._is_log)
        return numbers

    def _coordinates(self, numbers: Floats) -> Floats:
        scaled = numbers.astype(np.float64)
        np.log(np.maximum(scaled, _TINY), out=scaled, where=self._is_log)
        # Bounded before the division, which could otherwise overflow.
        offsets = np.maximum(scaled - self._origin, -REACH * self._width)
        coordinates: Floats = np.minimum(offsets, (self._top + REACH) * self._width) / self._width
        return coordinates


def ends_of(parameter: Parameter) -> tuple[float, float]:
    """Its least and its greatest number."""
    if parameter.choices is not None:
        return 0.0, len(parameter.choices) - 1.0
    assert parameter.low is not None and parameter.high is not None  # noqa: PT018
    if parameter.integer:
        return float(math.ceil(parameter.low)), float(math.floor(parameter.high))
    return parameter.low, parameter.high


def span_of(parameter: Parameter) -> tuple[float, float]:
    """Where coordinate 0 is, and how far it is from there to 1, on the parameter's own scale."""
    if parameter.choices is not None:
        return 0.0, 1.0
    low, high = ends_of(parameter)
    if parameter.integer:  # Each integer owns all that rounds to it.
        low, high = low - 0.5, high + 0.5
    if parameter.log:
        low, high = math.log(low), math.log(high)
    return low, high - low


def index_of(parameter: Parameter, value: Scalar) -> int | None:
    """Among its choices. As in JSON, 1 is 1.0 and is not true."""
    for index, choice in enumerate(parameter.choices or ()):
        if choice == value and (type(choice) is bool) == (type(value) is bool):
            return index
    return None


def fault_in(parameter: Parameter, value: Scalar) -> str | None:
    """Why the parameter cannot have this value, as the end of a sentence."""
    if parameter.choices is not None:
        if index_of(parameter, value) is not None:
            return None
        fault = "is not among its choices"
    elif isinstance(value, str | bool):
        fault = "is not a number"
    elif parameter.integer and value % 1:
        fault = "is not an integer"
    elif not (ends := ends_of(parameter))[0] <= value <= ends[1]:
        fault = f"is outside its range, {parameter.low:.15g} to {parameter.high:.15g}"
    else:
        return None
    return f"{msgspec.json.encode(value).decode()} {fault}"


def _number(parameter: Parameter, value: Scalar) -> float:
    """NaN for a value of the wrong sort, and for a choice that the parameter does not have."""
    if parameter.choices is None:
        return math.nan if isinstance(value, (str, bool)) else value
    index = index_of(parameter, value)
    return math.nan if index is None else index


def _renderer(parameter: Parameter) -> Callable[[float], Scalar]:
    """From a number to its value. Every select runs it, so the rest is worked out beforehand."""
    if choices := parameter.choices:
        return lambda number: choices[int(number)]
    if parameter.integer:
        return int
    low, high = ends_of(parameter)
    exact, size = (parameter.start, low, high), math.log10(span_of(parameter)[1])

    def rounded(number: float) -> float:
        if number in exact:
            return number
        near = round(number, _DIGITS - int(size + math.log10(number) if parameter.log else size))
        return near if low <= near <= high else number

    return rounded


def _axis(parameter: Parameter, start: float) -> Axis:
    is_even = parameter.integer and not parameter.log
    return Axis(
        cells=round(span_of(parameter)[1]) if is_even else 0,
        choices=len(parameter.choices or ()),
        start=None if math.isnan(start) else start,
    )
