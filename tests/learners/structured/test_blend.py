import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.structured.play import blend_errors
from regretless.learners.interface import NEW_ARM
from regretless.learners.structured.blend import Blend, BlendOptions
from regretless_client.sim.structured import BLENDS
from tests.learners.structured.driver import build, noisy, run, shares


def test_matches_the_plain_mean_of_equal_forecasters():
    blend, mean, _ = blend_errors(BLENDS["blend"], 1000, seed=0)
    assert blend < 1.05 * mean


def test_beats_the_mean_and_the_best_of_unequal_forecasters():
    blend, mean, best = blend_errors(BLENDS["blend-uneven"], 1000, seed=0)
    assert blend < 0.8 * min(mean, best)


@pytest.mark.parametrize(
    "options", [{}, {"loss": "absolute"}, {"loss": "pinball", "quantile": 0.9}], ids=str
)
def test_finds_the_weights_that_minimise_the_chosen_loss(options):
    learner, forecasts = build(Blend, 2, options=options), np.array([0.0, 4.0])
    truths = np.random.default_rng(0).exponential(size=3000)
    _, rounds = run(learner, forecasts - truths[:, None])
    weights = np.mean([round.note.by_arm for round in rounds[1500:]], axis=0)
    candidates = np.linspace(0, 4, 401)
    best = candidates[sum(learner.losses(candidates, truth) for truth in truths).argmin()]
    assert weights @ forecasts == pytest.approx(best, abs=0.15)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [4, 0, 9]),
        ({"loss": "absolute"}, [2, 0, 3]),
        ({"loss": "pinball", "quantile": 0.9}, [1.8, 0, 0.3]),
    ],
)
def test_losses(options, expected):
    learner = build(Blend, 3, options=options)
    assert learner.losses(np.array([8.0, 10.0, 13.0]), 10.0) == pytest.approx(expected)


@pytest.mark.parametrize(
    "options", [{"loss": "pinball"}, {"quantile": 0.5}, {"loss": "pinball", "quantile": 1.0}]
)
def test_a_quantile_goes_with_pinball_only(options):
    with pytest.raises(ValidationError):
        BlendOptions(**options)


def test_a_forecaster_that_breaks_is_dropped():
    learner, errors = build(Blend, 4), noisy([0.0] * 4, 600)
    errors[500:, 0] = 1e6
    assert shares(learner, run(learner, errors)[0])[0] * 1e6 < 0.01


def test_a_perfect_forecaster_takes_the_weight():
    learner, errors = build(Blend, 3), noisy([0.0] * 3, 200)
    errors[:, 1] = 0
    assert shares(learner, run(learner, errors)[0])[1] > 0.99


def test_a_better_new_forecaster_soon_leads():
    state, _ = run(build(Blend, 3), noisy([0.0] * 3, 500))
    larger = build(Blend, 4)
    state = larger.adapt(state, np.array([0, 1, 2, NEW_ARM]))
    assert shares(larger, state)[3] == pytest.approx(0.25, abs=0.1)
    state, _ = run(larger, noisy([0.0] * 4, 100, deviation=[0.1, 0.1, 0.1, 0.01]), state)
    assert shares(larger, state)[3] > 0.8
