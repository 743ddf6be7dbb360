"""The learners' promises, checked through a real server."""

import math

import numpy as np
import pytest

from regretless_client import Client, UnavailableError
from regretless_client.sim.algorithms import parse_algorithms
from regretless_client.sim.catalogue import ENVIRONMENTS
from regretless_client.sim.environment import numbered_arms
from regretless_client.sim.failure import SimulationError
from regretless_client.sim.losses import Oblivious, coin_flips, every_round
from regretless_client.sim.runner import Schedule
from regretless_client.sim.simulation import Simulation


@pytest.fixture
def client(server):
    with Client(server.url, server.key) as client:
        yield client


def simulate(client, world, labels, schedule, seeds=(1,), **options):
    algorithms = parse_algorithms(labels, world, schedule.rounds)
    return Simulation("test", world, algorithms, seeds, schedule).run(client, **options)


def final(result, regret="pseudo"):
    return result.regrets[regret].runs[:, -1]


def problem_names(client):
    return {problem["name"] for problem in client.list_problems()}


def test_ftl_suffers_half_the_rounds_while_hedge_and_cbms_keep_their_bounds(client):
    rounds = 300
    ftl, hedge, cbms = simulate(
        client, ENVIRONMENTS["ftl-worst"], ["ftl", "hedge", "cbms"], Schedule(rounds)
    )
    assert final(ftl, "realised") == pytest.approx([rounds / 2], abs=1)
    assert 0 < final(hedge) <= math.sqrt(rounds * math.log(2))
    assert 0 < final(cbms) <= 3 * math.sqrt(math.log(2) * (1 + rounds / 4))
    for result in (hedge, cbms):
        assert (result.regrets["pseudo"].runs <= result.bound).all()


def test_tsallis_inf_beats_exp3_on_a_stochastic_problem(client):
    world = Oblivious(
        summary="One arm better by 0.5",
        arms=numbered_arms(3),
        generate=lambda rounds, rng: coin_flips(every_round((0.1, 0.6, 0.6), rounds), rng),
    )
    tsallis, exp3 = simulate(client, world, ["tsallis-inf", "exp3"], Schedule(500), range(4))
    assert final(tsallis).max() < final(exp3).min()


def test_a_run_depends_on_its_seed_and_not_on_its_company(client):
    world, schedule = ENVIRONMENTS["orders"], Schedule(20, delay=2, drop=0.2)
    [alone] = simulate(client, world, ["exp3"], schedule, [2])
    _, together, _ = simulate(client, world, ["auto", "exp3", "thompson"], schedule, [1, 2])
    assert final(together, "realised")[1] == final(alone, "realised")[0]
    assert final(together, "realised")[0] != final(alone, "realised")[0]
    assert alone.bound is None


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_every_environment_plays_its_default_line_up(client, name):
    for result in simulate(client, ENVIRONMENTS[name], [], Schedule(6, batch=3)):
        assert all(np.isfinite(estimate.runs).all() for estimate in result.regrets.values())
        assert result.shares.sum(axis=1) == pytest.approx(1 if ENVIRONMENTS[name].arms else 0)


def test_tuning_costs_a_fraction_of_random_play_and_recommends_better_still(client):
    auto, uniform = simulate(client, ENVIRONMENTS["tune-mixed"], [], Schedule(200, batch=2))
    trials, _, recommended = np.concatenate(list(auto.figures.values()))
    assert uniform.figures["All trials, % of random"] == pytest.approx([100], abs=15)
    assert recommended < trials < 60
    assert final(auto, "dynamic") < 0.6 * final(uniform, "dynamic")


def test_kept_problems_get_readable_names_and_spare_existing_ones(client):
    before = client.put_problem("demo-test-auto", ["mine", "yours"])
    [result] = simulate(client, ENVIRONMENTS["bern2"], ["auto"], Schedule(5), keep_as="demo")
    assert result.problems == ["demo-test-auto.2"]
    assert client.get_problem("demo-test-auto.2").learned == 5
    assert client.get_problem("demo-test-auto") == before


def test_problems_are_removed_however_the_run_ends(client):
    def interrupt(rounds):
        raise KeyboardInterrupt

    world, before = ENVIRONMENTS["bern2"], problem_names(client)
    simulate(client, world, ["auto"], Schedule(2))
    with pytest.raises(KeyboardInterrupt):
        simulate(client, world, ["auto"], Schedule(2), advance=interrupt)
    with pytest.raises(SimulationError, match="refuses hegde"):
        simulate(client, world, ["auto", "hegde"], Schedule(2), keep_as="demo")
    assert problem_names(client) == before


def test_an_outage_names_the_problems_that_are_left(client, monkeypatch):
    def down(name):
        raise UnavailableError("The service is down.")

    before = problem_names(client)
    monkeypatch.setattr(client, "delete_problem", down)
    with pytest.raises(SimulationError, match="left to delete") as failure:
        simulate(client, ENVIRONMENTS["bern2"], ["auto", "exp3"], Schedule(1))
    assert set(str(failure.value).split(": ")[-1].split(", ")) == problem_names(client) - before
