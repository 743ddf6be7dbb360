"""The learners of parameters. Regret is a percentage of random play's."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.parameters_play import Ours, descend, play, run
from benchmarks.parameters_rivals import Grid
from benchmarks.parameters_shapes import SHAPES, random_landscape
from benchmarks.parameters_troubles import sliding, spoiled, with_start
from regretless.learners.codec import encode_state
from regretless.learners.interface import Axis
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.kernel import Kernel
from regretless.learners.parameters.sites import Sites
from regretless_client.sim.landscapes import LANDSCAPES, NOISY_LANDSCAPES, UNIT, Landscape, normal
from tests.support.in_process import LocalProblem

pytestmark = pytest.mark.filterwarnings("error")
BOWL = LANDSCAPES["bowl"]
WORLDS = [*LANDSCAPES.values(), *NOISY_LANDSCAPES.values()]


def played(landscape, rounds, seed=0, options=None, **conditions):
    """The regrets, and the player."""
    rng = np.random.default_rng(seed)
    player = Ours(landscape.parameters, rng, **options or {})
    return play(player, landscape, rounds, rng, **conditions), player


def mean_regret(landscapes, rounds, **conditions):
    return np.mean([run(each, rounds, seed, **conditions) for seed, each in enumerate(landscapes)])


@pytest.mark.parametrize(
    ("rounds", "delay", "most"),
    [
        (200, 0, 26),
        pytest.param(2000, 0, 14, marks=pytest.mark.slow),
        pytest.param(2000, 50, 19, marks=pytest.mark.slow),
        pytest.param(20_000, 0, 9, marks=pytest.mark.slow),
    ],
)
def test_regret_on_the_simulators_worlds(rounds, delay, most):
    assert mean_regret(WORLDS, rounds, delay=delay) < most


def test_it_learns_random_shapes():
    drawn = [random_landscape(seed, shape, 3) for seed, shape in enumerate(SHAPES)]
    landscapes = [replace(each, noise=normal(0.1), sale=None) for each in drawn]
    assert mean_regret(landscapes, 400) < 20


def test_one_parameter_with_several_dips_goes_as_well_as_on_a_grid():
    landscapes = [random_landscape(seed, "dips", 1, plain=True) for seed in range(10)]
    assert mean_regret(landscapes, 800) < mean_regret(landscapes, 800, make=Grid)


def test_a_sale_at_a_higher_price_than_any_before_counts_in_full_unless_it_is_absurd():
    box, losses = Box([Axis()]), np.array([0.0] * 55 + [-10.0] * 5 + [-60.0, -1e9])
    sites = Sites.none(box).with_trials(np.zeros((62, 1)), losses, Kernel.usual(box), box)
    sale, absurd = sites.clipped_means()[-2:]
    assert sale == -60
    assert absurd > -1000


@pytest.mark.slow
def test_rare_sales_do_not_hold_the_price_down():
    def surface(x):
        return -x["price"] * 0.1 * np.exp(-x["price"] / 40)

    parameters = {"price": {"low": 1, "high": 200, "log": True}}
    landscape = Landscape("", parameters, surface, -4 / np.e, sale=lambda x: -x["price"])
    assert np.mean([run(landscape, 3000, seed)[2000:].mean() for seed in range(12)]) < 45


def test_a_choice_that_needs_other_numbers_is_found():
    # The second best choice has a regret of 23.
    assert np.mean([run(LANDSCAPES["mixed"], 400, seed)[300:].mean() for seed in range(8)]) < 6


@pytest.mark.parametrize("name", ["branin", "cliff"])
def test_late_feedback_with_no_noise_is_not_taken_for_a_change(name):
    for seed in range(3):
        regrets, player = played(replace(LANDSCAPES[name], noise=normal(0)), 500, seed, delay=20)
        assert player.state.changes == 0
        assert (regrets[300:] > 100).mean() < 0.05


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e14, 0), (1, -1e9)])
def test_any_scale_of_loss_works(scale, offset):
    assert run(BOWL, 300, 0, spoil=lambda _, __, loss: loss * scale + offset)[100:].mean() < 4


def test_losses_that_all_rise_and_fall_together_do_little_harm():
    assert run(LANDSCAPES["tide"], 1000, 0).mean() < 6


def test_it_follows_a_best_point_that_jumps_unless_told_not_to():
    landscape = replace(BOWL, mirrored=range(500, 1000))
    regrets, player = played(landscape, 800)
    assert regrets[600:].mean() < 4
    assert player.learner.changes(player.state)[0] == 1
    assert played(landscape, 600, options={"recover": False})[1].state.changes == 0


def test_it_follows_a_best_point_that_slides():
    # Staying put would have a regret of 75 by the end.
    assert run(rounds=3000, seed=0, **sliding(BOWL))[2000:].mean() < 15


@pytest.mark.parametrize("delay", [0, 50])
@pytest.mark.parametrize("failing", [40, np.inf], ids=["good points", "all points"])
def test_it_comes_back_after_an_outage(failing, delay):
    outage = spoiled(range(300, 700), 10, lambda regret: regret < failing)
    regrets = np.array(
        [run(rounds=1300, seed=seed, delay=delay, **outage(BOWL)) for seed in (0, 1)]
    )
    assert regrets[:, 1100:].mean() < 4
    if failing < np.inf:
        assert (regrets[:, 450:700] < failing).mean() < 0.3


@pytest.mark.parametrize(
    ("rounds", "stakes"),
    [
        ([0], 1e12),
        ([0], -1e12),
        (range(10), 1000),
        (range(2, 12), 1000),
        (range(30, 50), 1000),
        (range(200, 240), 1000),
        (range(0, 60, 2), 1000),
        (range(150, 210, 2), 1000),
        (range(99, 500, 50), 1000),
    ],
    ids=str,
)
def test_wild_losses_do_no_lasting_harm(rounds, stakes):
    regrets = run(rounds=500, seed=0, **spoiled(rounds, stakes)(BOWL))
    assert regrets[400:].mean() < 5
    if len(rounds) == 1:
        assert regrets[20:200].mean() < 6


def test_failures_that_belong_to_a_place_are_avoided():
    """But for them, the higher the better."""
    rng = np.random.default_rng(0)
    landscape = Landscape("", {"a": UNIT}, lambda x: 1 - x["a"], 0.0)
    regrets = run(
        landscape, 1500, 0, spoil=lambda _, r, loss: loss + 50 * (r < 60 and rng.random() < 0.2)
    )
    assert (regrets[1000:] < 60).mean() < 0.15


@pytest.mark.parametrize("delay", [0, 50])
def test_from_a_good_start_the_first_trials_stay_good(delay):
    landscape = with_start(LANDSCAPES["valley"], 0.002)
    regrets = np.array([run(landscape, 50, seed, delay=delay) for seed in range(5)])
    assert regrets.mean() < 0.7 * mean_regret([LANDSCAPES["valley"]] * 5, 50, delay=delay)
    assert regrets.max() < 100, "A trial was worse than a random one"


def test_a_bad_start_is_left():
    assert run(with_start(BOWL, 0.95), 300, 0)[200:].mean() < 4


@pytest.mark.parametrize("ends", [{"low": -3, "high": 4}, {"low": 0.2, "high": 0.5}])
def test_a_range_that_moves_keeps_what_was_learned(ends):
    problem, rng = LocalProblem(parameters=BOWL.parameters, seed=1), np.random.default_rng(0)

    def regret():
        made = problem.select()
        problem.feedback(made, loss=BOWL.loss(made["value"], 0, rng))
        return 100 * BOWL.regret(made["value"], 0) / BOWL.stake

    for _ in range(200):
        regret()
    problem.patch(parameters={"a": ends})
    assert problem.recommended() == pytest.approx({"a": 0.3, "b": 0.65}, abs=0.1)
    assert np.median([regret() for _ in range(50)]) < 5


def test_an_imported_sweep_of_a_grid_is_learned_whole():
    problem, rng = LocalProblem(parameters=BOWL.parameters, seed=1), np.random.default_rng(0)
    for number, (a, b) in enumerate(itertools.product(np.linspace(0, 1, 20).tolist(), repeat=2)):
        value = {"a": a, "b": b}
        problem.feedback(round_id=str(number), value=value, loss=BOWL.loss(value, 0, rng))
    assert problem.recommended() == pytest.approx({"a": 0.3, "b": 0.65}, abs=0.08)
    assert (problem.state.changes, problem.state.model.level.now) == (0, 0)


def test_odd_losses_and_moves_leave_a_sound_plan():
    rng = np.random.default_rng(0)
    declared = {"a": UNIT, "n": {"low": 1, "high": 9, "integer": True}, "c": {"choices": [1, 2, 3]}}
    problem = LocalProblem(parameters=declared, seed=1)
    for _ in range(30):
        scale, share = 10.0 ** rng.choice([-300, -90, 0, 14]), rng.choice([0, 0.05, 1])
        for made in [problem.select() for _ in range(rng.integers(1, 80))]:
            problem.feedback(made, loss=float(scale * rng.normal() * (rng.random() < share)))
        if rng.random() < 0.3:
            low, choices = float(rng.normal(0, 2)), rng.permutation(4)[:2].tolist()
            problem.patch(
                parameters={"a": {"low": low, "high": low + 1}, "c": {"choices": choices}}
            )
        points, probabilities = problem.learner.propose(problem.state)
        assert np.isfinite(points).all()
        assert probabilities.min() >= 0
        assert probabilities.sum() == pytest.approx(1)


def test_the_largest_state_is_under_100_kb():
    parameters = {f"x{place}": UNIT for place in range(15)} | {"c": {"choices": list(range(100))}}
    landscape = Landscape("", parameters, lambda x: x["x0"], 0.0)
    _, player = played(landscape, 1200, spoil=lambda at, _, loss: loss + 100 * (at // 300))
    assert len(player.state.earlier) == 2
    size = len(encode_state(player.state))
    assert size < 100_000
    assert player.learner.state_bytes(player.state) == pytest.approx(size, rel=0.2)


def test_the_kernel_steps_along_the_likelihoods_gradient():
    box, rng = Box([Axis(), Axis(), Axis(choices=3)]), np.random.default_rng(0)
    kernel, points, pull = Kernel.usual(box), box.uniform(rng, 12), rng.normal(0, 0.01, (12, 12))
    pull += pull.T
    assert kernel.covariances(box, points, points).diagonal() == pytest.approx(
        kernel.variances(box, points)
    )

    def height(log_lengths):
        moved = Kernel(log_lengths, kernel.log_signal, kernel.log_noise)
        return np.vdot(pull, moved.covariances(box, points, points))

    at = kernel.log_lengths
    slopes = np.array([height(at + step) - height(at - step) for step in 1e-4 * np.eye(3)])
    steps = kernel.stepped(box, points, pull, 0.0).log_lengths - at
    assert steps / np.linalg.norm(steps) == pytest.approx(slopes / np.linalg.norm(slopes), abs=1e-4)


@pytest.mark.parametrize(
    ("case", "most"),
    [
        ({}, 4),
        ({"delay": 50}, 5),
        ({"spoil": lambda at, slopes: slopes * 1e9 ** (at == 0)}, 4),
        ({"jump": 1000}, 7),
    ],
    ids=["on time", "late", "a wild first one", "a jump"],
)
def test_gradients(case, most):
    assert descend(2000, 0, **case).mean() < most


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_scale_of_gradients_changes_nothing(scale):
    assert descend(300, 0, delay=5, scale=scale) == pytest.approx(descend(300, 0, delay=5))
