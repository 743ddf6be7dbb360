"""Random landscapes: each seed draws a shape, its parameters, where it is best, and its noise."""

import math
from dataclasses import replace

import numpy as np

from regretless_client.sim.landscapes import UNIT, Landscape, lognormal, normal

SIZES = 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 8, 10, 16


# A shape takes the best point, and gives a function of the offsets from it, which is 0 there.
def _bowl(best, rng):
    weights = rng.lognormal(0, 1, len(best))
    return lambda offsets: offsets**2 @ weights


def _ridge(best, rng):
    turn = np.linalg.qr(rng.normal(size=(len(best), len(best))))[0]
    weights = np.geomspace(30, 1, len(best))
    return lambda offsets: np.log1p((offsets @ turn) ** 2 @ weights)


def _banana(best, rng):
    bend = rng.uniform(1, 3)
    return lambda offsets: np.sqrt(
        10 * (offsets[..., 1:] - bend * offsets[..., :-1] ** 2) ** 2 @ np.ones(len(best) - 1)
        + (offsets**2).sum(axis=-1)
    )


def _plateau(best, rng):
    used = rng.permutation(len(best)) < 3
    width = rng.uniform(0.08, 0.2) * math.sqrt(used.sum())
    return lambda offsets: -np.expm1(-(offsets**2 @ used) / (2 * width**2))


def _steps(best, rng):
    widths = rng.uniform(0.07, 0.2, len(best))
    return lambda offsets: np.floor(abs(offsets) / widths) @ widths


def _dips(best, rng):
    centres = np.vstack([np.zeros(len(best)), rng.random((4, len(best))) - best])
    depths = np.array([1.0, *rng.uniform(0.4, 0.85, 4)])
    widths = rng.uniform(0.04, 0.1, 5) * len(best) ** 0.8

    def shape(offsets):
        squares = ((offsets[..., None, :] - centres) ** 2).sum(axis=-1)
        return 1 - (depths * np.exp(-squares / (2 * widths**2))).max(axis=-1)

    return shape


def _ripples(best, rng):
    waves = rng.uniform(2, 5)
    return lambda offsets: (offsets**2 + 0.1 * np.sin(np.pi * waves * offsets) ** 2).sum(axis=-1)


def _wall(best, rng):
    """Gentle on one side and steep on the other, as a learning rate is."""
    slopes = rng.choice([-1, 1], len(best)) * rng.uniform(3, 10, len(best))
    return lambda offsets: np.minimum(np.expm1(slopes * offsets) - slopes * offsets, 30).sum(-1)


def _corner(best, rng):
    weights = rng.lognormal(0, 0.7, len(best))
    return lambda offsets: abs(offsets) @ weights


SHAPES = {
    shape.__name__.strip("_"): shape
    for shape in (_bowl, _ridge, _banana, _plateau, _steps, _dips, _ripples, _wall, _corner)
}


def _range(best, rng):
    """A parameter, the map from its values onto [0, 1], and the place there of its best value."""
    sort = rng.random()
    if sort < 0.2:
        return {"low": 1e-4, "high": 1.0, "log": True}, lambda x: np.log10(x) / 4 + 1, best
    if sort < 0.35:
        top = int(rng.choice([3, 8, 30]))
        return {"low": 0, "high": top, "integer": True}, lambda x: x / top, round(best * top) / top
    return UNIT, lambda x: x, best


def random_landscape(seed, shape=None, size=None, plain=False):
    """A `plain` one has only ranges from 0 to 1."""
    rng = np.random.default_rng([seed, 7])
    shape, size = shape or [*SHAPES][seed % len(SHAPES)], size or int(rng.choice(SIZES))
    choices = int(rng.integers(2, 7)) if not plain and size > 1 and rng.random() < 0.3 else 0
    numbers = size - bool(choices)
    on_edge = rng.random(numbers) < (0.8 if shape == "corner" else 0.1)
    places = np.where(on_edge, rng.integers(2, size=numbers), rng.uniform(0.05, 0.95, numbers))
    ranges = [(UNIT, lambda x: x, at) if plain else _range(at, rng) for at in places.tolist()]
    declared, scales, best = zip(*ranges, strict=True)
    best = np.array(best)
    parameters = {f"x{place}": each for place, each in enumerate(declared)}
    function = SHAPES[shape](best, rng)
    usual = function(rng.random((1000, numbers)) - best).mean()
    if choices:
        parameters["choice"] = {"choices": list(range(choices))}
        # Each choice but the best costs more, and has its own best point.
        costs = rng.permutation([0.0, *rng.uniform(0.1, 1.0, choices - 1)])
        shifts = (costs > 0)[:, None] * rng.normal(0, rng.uniform(0, 0.25), (choices, numbers))

    def excess(values):
        offsets = np.array([scale(values[f"x{at}"]) for at, scale in enumerate(scales)]).T - best
        if not choices:
            return function(offsets) / usual
        return function(offsets + shifts[values["choice"]]) / usual + costs[values["choice"]]

    return _with_noise(Landscape(f"{shape} of {size}", parameters, excess, 0.0), rng)


def _with_noise(landscape, rng):
    excess, sort = landscape.surface, rng.choice(["normal", "normal", "clicks", "latency"])
    landscape = replace(landscape, summary=f"{landscape.summary}, {sort}")
    if sort == "clicks":
        rate = rng.uniform(0.1, 0.8)
        return replace(
            landscape,
            surface=lambda values: -rate * np.exp(-excess(values)),
            least=-rate,
            sale=lambda _: -1.0,
        )
    if sort == "latency":
        return replace(
            landscape,
            surface=lambda values: 100 + 100 * excess(values),
            least=100.0,
            noise=lognormal(rng.uniform(0.2, 1.2)),
        )
    return replace(landscape, noise=normal(rng.choice([0.02, 0.1, 0.3, 1.0])))
