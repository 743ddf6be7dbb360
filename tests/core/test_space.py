"""The map between parameters' values and a learner's coordinates."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from regretless.core.errors import Refusal
from regretless.core.parameters.editing import declared
from regretless.core.parameters.space import Space
from regretless.core.problems.definition import Parameter
from regretless.core.schemas.parameters import ParameterSettings
from regretless.learners.points import NEW_AXIS, REACH

pytestmark = pytest.mark.filterwarnings("error")

ENDS = [-1e15, -3.5, -1e-200, 0, 5e-324, 1e-200, 0.1, 1, 1 + 1e-15, 2.5, 64, 1e15 - 1, 1e15]
PLACES = st.sampled_from([-REACH, 0, 1e-17, 0.5, 1, 1 + REACH]) | st.floats(0, 1)


@st.composite
def spaces(draw):
    low, high = sorted(draw(st.lists(st.sampled_from(ENDS), min_size=2, max_size=2, unique=True)))
    log, integer = low > 0 and draw(st.booleans()), draw(st.booleans())
    try:
        asked = ParameterSettings(low=low, high=high, log=log, integer=integer)
        return Space(declared(None, {"x": asked}))
    except Refusal:
        return assume(False)


def at(space, *coordinates):
    return space.values(space.numbers(np.array(coordinates, float)))


@given(spaces(), PLACES)
def test_any_coordinate_gives_a_value_in_range_which_maps_back_to_itself(space, place):
    value = at(space, place)
    assert space.holds(value)
    assert at(space, *space.coordinates(value)) == pytest.approx(value, rel=1e-9, abs=1e-9)


@given(spaces(), spaces(), PLACES)
def test_a_move_between_any_ranges_stays_finite_and_within_reach(before, after, place):
    move = after.move_from(before)
    for moved in (move.points(np.array([[place]])), after.coordinates(at(before, place))):
        assert -REACH - 1e-9 <= moved.item() <= 1 + REACH + 1e-9
    assert 0 < move.stretch.item() < math.inf


def test_every_integer_has_an_equal_cell():
    space = Space({"n": Parameter(-1.5, 2, integer=True)})
    assert [at(space, (k + 0.5) / 8)["n"] for k in range(8)] == [-1, -1, 0, 0, 1, 1, 2, 2]
    assert (space.axes[0].cells, space.coordinates({"n": 0}).item()) == (4, 0.375)


@pytest.mark.parametrize("start", [5, 1 / 3, 0.1, 30])
def test_a_start_comes_back_exactly(start):
    space = Space({"x": Parameter(0.1, 30, log=True, start=start)})
    assert at(space, space.axes[0].start) == {"x": start}


@pytest.mark.parametrize("log", [False, True])
def test_rates_are_the_derivatives_of_the_values(log):
    space = Space({"x": Parameter(0.01, 50, log=log)})
    slope = (at(space, 0.3001)["x"] - at(space, 0.2999)["x"]) / 0.0002
    assert space.rates(np.array([0.3])).item() == pytest.approx(slope, rel=1e-5)


def test_a_move_keeps_values_and_follows_names():
    before = Space(
        {"gone": Parameter(0, 1), "x": Parameter(0, 10), "c": Parameter(choices=("a", 1, True))}
    )
    after = Space(
        {
            "c": Parameter(choices=(True, "a")),
            "x": Parameter(5, 25),
            "new": Parameter(0, 4, start=1),
        }
    )
    move = after.move_from(before)
    assert (move.origin.tolist(), move.stretch.tolist()) == ([2, 1, NEW_AXIS], [1, 0.5, 1])
    moved = move.points(np.array([[0, 1, 0], [0, 0, 1], [0, 0.5, 2]]))
    np.testing.assert_equal(moved, [[1, 0.25, 0.25], [np.nan, -0.25, 0.25], [0, 0, 0.25]])
    assert after.coordinates({"gone": 0, "x": 10, "c": "a"}).tolist() == moved[0].tolist()
    assert after.coordinates({"x": 10, "c": 1}) is after.coordinates({"gone": 0}) is None
    assert after.move_from(Space({"c": Parameter(0, 1)})) is None
