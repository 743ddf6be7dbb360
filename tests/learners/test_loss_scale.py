import numpy as np
import pytest

from regretless.learners.common.loss_scale import (
    UNKNOWN_SCALE,
    UNKNOWN_SPREAD,
    check_first_losses,
    clip_errors,
    to_losses,
)


@pytest.mark.parametrize(
    ("is_reward", "bounds", "expected"),
    [
        (False, None, [2, 4, 10]),
        (True, None, [-2, -4, -10]),
        (False, (2, 10), [0, 0.25, 1]),
        (True, (2, 10), [1, 0.75, 0]),
    ],
)
def test_outcomes_become_losses(is_reward, bounds, expected):
    assert to_losses([2, 4, 10], is_reward, bounds) == expected


def test_a_residual_is_at_most_four_times_the_largest_before_it():
    scale = UNKNOWN_SCALE.after(10, 0.01).after(12, 0.01)
    assert [scale.residual(loss) for loss in (-1e9, 12, 1e9)] == [-8, 1, 8]
    assert scale.clipped(1e9) == 19


@pytest.mark.parametrize("first", [[], [1e9], [-1e9, 1e9], [5e3] * 7])
def test_outliers_among_the_first_losses_are_found_in_hindsight(first):
    extremes, scale = (), UNKNOWN_SCALE
    for loss in [*first, *[1.0, 3.0] * 16][:32]:
        extremes, corrected = check_first_losses(extremes, loss, 1, scale)
        scale = scale.after(loss, 0.01)
    assert extremes is None
    assert (corrected and corrected.level) == (2 if first else None)


def test_a_wide_round_is_shrunk_and_a_wide_first_round_in_hindsight():
    _, scale, factor = UNKNOWN_SPREAD.limit(np.array([0.0, 8.0]))
    assert factor is None
    _, scale, factor = scale.limit(np.array([5.0, 6.0]))
    assert factor == 0.25
    excess, _, factor = scale.limit(np.array([100.0, 150.0, 200.0]))
    assert (excess.tolist(), factor) == ([0, 2, 4], None)


def test_a_first_error_only_sets_its_limit():
    errors, limits = clip_errors(np.array([-2.0, 100.0]), np.array([0.0, 1.0]))
    assert (errors.tolist(), limits.tolist()) == ([0, 1], [6, 3])
