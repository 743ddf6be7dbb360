"""The figures in docs/tuning.md, as Markdown: `python -m benchmarks.parameters --help`."""

import argparse
import time

import numpy as np

from benchmarks.parameters_play import Ours, descend, run
from benchmarks.parameters_rivals import Cats, CmaEs, Grid, Tpe
from benchmarks.parameters_shapes import SHAPES, random_landscape
from benchmarks.parameters_troubles import TROUBLES, good_point, with_start
from regretless.learners.codec import encode_state
from regretless.learners.interface import Round, Setup
from regretless.learners.registry import LEARNERS
from regretless_client.sim.landscapes import LANDSCAPES, NOISY_LANDSCAPES

PLAYERS = {"auto": Ours, "cma": CmaEs, "grid": Grid, "tpe": Tpe, "cats": Cats}
FIRST_SEED = 1_000_000
"""Tuning used only lower ones."""


def _row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _head(*cells):
    _row(*cells)
    print("|---" * len(cells) + "|")


def _scores(landscapes, player, args):
    """A row for each round. Each landscape has a seed of its own."""
    seeds = enumerate(landscapes, FIRST_SEED)
    make = PLAYERS[player]
    return np.array(
        [run(each, args.rounds, seed, make, delay=args.delay) for seed, each in seeds]
    ).T


def _compare(groups, args):
    """The mean of each group of landscapes, and then that of them all at each horizon."""
    horizons = [rounds for rounds in (200, 2000) if rounds < args.rounds] + [args.rounds]
    _head("", *groups, *(f"All, {rounds:,}" for rounds in horizons))
    for player in args.players:
        scores = _scores([each for group in groups.values() for each in group], player, args)
        by_group = scores.mean(axis=0).reshape(len(groups), -1).mean(axis=1)
        overall = (f"{scores[:rounds].mean():.1f}" for rounds in horizons)
        _row(player, *(f"{score:.0f}" for score in by_group), *overall)


def worlds(args):
    """The simulator's worlds, each with low and with high noise."""
    names = args.only or LANDSCAPES
    _compare(
        {name: [LANDSCAPES[name], NOISY_LANDSCAPES[name]] * args.seeds for name in names}, args
    )


def shapes(args):
    """Random landscapes."""
    names = args.only or SHAPES
    seeds = FIRST_SEED + np.arange(len(names) * args.seeds).reshape(len(names), -1)
    groups = {
        name: [random_landscape(seed, name, args.size) for seed in row]
        for name, row in zip(names, seeds.tolist(), strict=True)
    }
    _compare(groups, args)


def _seeds(args):
    return range(FIRST_SEED, FIRST_SEED + args.seeds)


def troubles(args):
    """Random landscapes of one to four ranges, when something goes wrong."""
    _head("Trouble", "Mean", "Median")
    drawn = {seed: random_landscape(seed, size=1 + seed % 4, plain=True) for seed in _seeds(args)}
    for name, (trouble, scored) in TROUBLES.items():
        scores = [
            run(rounds=scored.stop, seed=seed, **trouble(landscape))[scored].mean()
            for seed, landscape in drawn.items()
        ]
        _row(name, f"{np.mean(scores):.0f}", f"{np.median(scores):.0f}")


def starts(args):
    """Random landscapes, from a `start` that is better than all but some share of points."""
    _head("Start", "Its own regret", "First 50", "Worst of those", "First 200", "All")
    for quantile in 0.01, 0.1, 0.5, 0.9, None:
        rows = []
        for seed in _seeds(args):
            landscape, own = random_landscape(seed, size=args.size), np.nan
            if quantile:
                own = 100 * landscape.regret(good_point(landscape, quantile), 0) / landscape.stake
                landscape = with_start(landscape, quantile)
            each = run(landscape, args.rounds, seed, delay=args.delay)
            rows.append([own, each[:50].mean(), each[:50].max(), each[:200].mean(), each.mean()])
        name = f"Beaten by {quantile:.0%}" if quantile else "None"
        _row(name, *(f"{score:.0f}" for score in np.mean(rows, axis=0)))


def gradients(args):
    cases = {
        "On time": {},
        "50 rounds late": {"delay": 50},
        "500 rounds late": {"delay": 500},
        "Scaled by 10⁻⁹": {"scale": 1e-9},
        "Scaled by 10⁹": {"scale": 1e9},
        "The first is 10⁹ times too large": {"spoil": lambda at, slopes: slopes * 1e9 ** (at == 0)},
        "The best point jumps halfway": {"jump": args.rounds // 2},
    }
    _head("Gradients", "Regret")
    for name, case in cases.items():
        _row(name, f"{np.mean([descend(args.rounds, seed, **case) for seed in _seeds(args)]):.1f}")


def costs(args):
    """CPU time beside that of `auto` with ten arms, and the size of the state."""
    rng, arms = np.random.default_rng(FIRST_SEED), np.arange(10)
    landscape = random_landscape(FIRST_SEED, "bowl", args.size or 10, plain=True)
    ours = Ours(landscape.parameters, rng)
    bandit_type = LEARNERS["auto", "bandit"]
    bandit = bandit_type(bandit_type.options_type(), Setup(np.full(10, 0.1)))
    state, seconds = bandit.start(), np.zeros(4)

    def timed(place, function, *arguments):
        began, result = time.process_time(), function(*arguments)
        seconds[place] += time.process_time() - began
        return result

    for number in range(args.rounds):
        timed(0, ours.learner.plan, ours.state, arms[:1], None)
        values, _ = ours.ask()
        loss, point = landscape.loss(values, number, rng), ours.space.coordinates(values)
        heard = Round(arms[:1], [0], [1.0], [0], [loss], point=point)
        ours.state = timed(1, ours.learner.learn, ours.state, heard)
        shares = timed(2, bandit.plan, state, arms, None).probabilities
        arm = int(rng.choice(arms, p=shares))
        note = bandit.note(state, arms, shares, [arm], None)
        heard = Round(arms, [arm], [shares[arm]], [arm], [rng.normal(arm / 10)], note)
        state = timed(3, bandit.learn, state, heard)
    microseconds = [f"{each:.0f}" for each in seconds * 1e6 / args.rounds]
    _head("", "Plan, µs", "Learn, µs", "State, kB")
    _row("Parameters", *microseconds[:2], len(encode_state(ours.state)) // 1000)
    _row("Arms", *microseconds[2:], len(encode_state(state)) // 1000)


def main():
    tables = {
        table.__name__: table for table in (worlds, shapes, troubles, starts, gradients, costs)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--players", nargs="+", choices=PLAYERS, default=["auto"])
    parser.add_argument("--only", nargs="+", help="these worlds or shapes")
    parser.add_argument("--size", type=int, help="the number of parameters of each shape")
    parser.add_argument("--rounds", type=int, default=2000)
    parser.add_argument("--delay", type=int, default=0, help="rounds by which feedback is late")
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    tables[args.table](args)


if __name__ == "__main__":
    main()
