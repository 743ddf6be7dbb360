"""Worlds for problems with parameters: a mean loss at every point, and noise around it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

Values: TypeAlias = Mapping[str, Any]
"""A value for each parameter, by name. Arrays of values stand for many points."""
Noise: TypeAlias = Callable[[float, float, Generator], float]
"""Draws a loss, given its mean and the landscape's stake."""

UNIT = {"low": 0.0, "high": 1.0}


def normal(share: float) -> Noise:
    """With a deviation that is this share of the stake."""
    return lambda mean, stake, rng: mean + share * stake * rng.normal()


def lognormal(sigma: float) -> Noise:
    return lambda mean, _, rng: mean * rng.lognormal(-(sigma**2) / 2, sigma)


_LIGHT_NOISE = normal(0.1)


@dataclass(frozen=True)
class Landscape:
    summary: str
    parameters: Mapping[str, Mapping[str, Any]]
    """As a problem declares them."""
    surface: Callable[[Values], Any]
    """The mean loss, before any change."""
    least: float
    """The lowest that the surface goes."""
    noise: Noise = _LIGHT_NOISE
    sale: Callable[[Values], float] | None = None
    """If set, in place of noise: each loss is either this or 0."""
    swing: float = 0.0
    """In stakes: how far all losses rise and fall together, every 1,000 rounds."""
    mirrored: range = range(0)
    """The rounds in which the surface is taken at 1 − x for each value x."""

    @cached_property
    def stake(self) -> float:
        """The mean regret of a random point."""
        points = self.random_points(np.random.default_rng(0), 100_000)
        return float(np.mean(self.surface(points))) - self.least

    def regret(self, values: Values, round: int) -> float:
        """How much more than the best point this one loses on average."""
        if round in self.mirrored:
            values = {name: 1 - value for name, value in values.items()}
        return float(self.surface(values)) - self.least

    def loss(self, values: Values, round: int, rng: Generator) -> float:
        level = self.swing * self.stake * math.sin(2 * math.pi * round / 1000)
        mean = self.least + self.regret(values, round) + level
        if self.sale:
            sale = self.sale(values)
            return sale if rng.random() * abs(sale) < abs(mean) else 0.0
        return self.noise(mean, self.stake, rng)

    def random_points(self, rng: Generator, count: int) -> Values:
        return {name: value_at(each, rng.random(count)) for name, each in self.parameters.items()}


def value_at(parameter: Mapping[str, Any], share: Any) -> Any:
    """The value that is this share of the way through a parameter's range or choices."""
    if choices := parameter.get("choices"):
        return np.take(choices, np.multiply(share, len(choices)).astype(int), mode="clip")
    low, high, margin = parameter["low"], parameter["high"], parameter.get("integer", 0) / 2
    first, last = low - margin, high + margin
    is_log = parameter.get("log")
    value = first * (last / first) ** share if is_log else first + (last - first) * share
    return np.clip(np.rint(value) if margin else value, low, high)


def _units(names: str) -> dict[str, dict[str, float]]:
    return dict.fromkeys(names, UNIT)


def _bowl(x: Values) -> Any:
    return (x["a"] - 0.3) ** 2 + 2 * (x["b"] - 0.65) ** 2


def _valley(x: Values) -> Any:
    a, b, c = x["a"], x["b"], x["c"]
    return np.log1p(100 * (a - b - 0.15) ** 2 + 5 * (a + b - 0.7) ** 2 + 5 * (c - 0.7) ** 2)


def _cliff(x: Values) -> Any:
    return np.where(x["a"] > 0.7, 50.0, 4 * (x["a"] - 0.62) ** 2 + (x["b"] - 0.4) ** 2)


def _branin(x: Values) -> Any:
    a, b = x["a"], x["b"]
    trough = b - 5.1 * (a / (2 * math.pi)) ** 2 + 5 * a / math.pi - 6
    return trough**2 + 10 * (1 - 1 / (8 * math.pi)) * np.cos(a) + 10


_HARTMANN_DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
_HARTMANN_STEEPNESS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def _hartmann(x: Values) -> Any:
    offsets = np.array([x[name] for name in "abcdef"]).T[..., None, :] - _HARTMANN_CENTRES
    return -np.exp(-(_HARTMANN_STEEPNESS * offsets**2).sum(axis=-1)) @ _HARTMANN_DEPTHS


_MODES = {"w": (0.3, 0.2), "x": (0.0, 0.8), "y": (0.15, 0.4), "z": (0.5, 0.6)}
"""The least loss of each, and the `a` at which it has it."""


def _mixed(x: Values) -> Any:
    by_mode = sum(
        (x["mode"] == mode) * (least + 2 * (x["a"] - best) ** 2)
        for mode, (least, best) in _MODES.items()
    )
    return by_mode + 0.1 * np.log2(x["n"] / 5) ** 2


def _price(buyers: float) -> Landscape:
    def surface(x: Values) -> Any:
        return -x["price"] * buyers / (1 + np.exp((x["price"] - 40) / 8))

    least = float(surface({"price": np.linspace(0, 100, 10_001)}).min())
    summary = "A higher price earns more from each sale, and makes fewer"
    parameters = {"price": {"low": 0.0, "high": 100.0}}
    return Landscape(summary, parameters, surface, least, sale=lambda x: -float(x["price"]))


_BOWL = Landscape("A smooth bowl", _units("ab"), _bowl, 0.0)

LANDSCAPES: Mapping[str, Landscape] = {
    "bowl": _BOWL,
    "valley": Landscape("A narrow, slanting valley", _units("abc"), _valley, 0.0),
    "cliff": Landscape(
        "The best point is close to a cliff",
        _units("ab"),
        _cliff,
        0.0,
        lambda mean, _, rng: rng.normal(mean, 0.05),
    ),
    "branin": Landscape(
        "Branin's function, with three equal dips",
        {"a": {"low": -5.0, "high": 10.0}, "b": {"low": 0.0, "high": 15.0}},
        _branin,
        5 / (4 * math.pi),
    ),
    "hartmann": Landscape(
        "Hartmann's function of six parameters, which is flat but for a few dips",
        _units("abcdef"),
        _hartmann,
        -3.32237,
    ),
    "mixed": Landscape(
        "A number, an integer and a choice, on which the best number depends",
        {"a": UNIT, "n": {"low": 1, "high": 16, "integer": True}, "mode": {"choices": [*_MODES]}},
        _mixed,
        0.0,
    ),
    "idle": Landscape(
        "Four of six parameters do nothing", _units("abcdef"), lambda x: -np.expm1(-8 * _bowl(x)), 0
    ),
    "price": _price(0.9),
    "heavy": Landscape(
        "Latencies with a heavy tail",
        _units("abc"),
        lambda x: 1 + 4 * _bowl(x) + 4 * (x["c"] - 0.8) ** 2,
        1.0,
        lognormal(0.5),
    ),
    "tide": replace(_BOWL, summary="A bowl whose losses all rise and fall together", swing=3.0),
    "moves": replace(
        _BOWL,
        summary="The best point moves at round 1,000, and back at 10,000",
        mirrored=range(1000, 10_000),
    ),
}

NOISY_LANDSCAPES: Mapping[str, Landscape] = {
    **{name: replace(each, noise=normal(1.0)) for name, each in LANDSCAPES.items()},
    "cliff": replace(LANDSCAPES["cliff"], noise=lambda mean, _, rng: rng.normal(mean, 0.5)),
    "price": _price(0.1),
    "heavy": replace(LANDSCAPES["heavy"], noise=lognormal(1.5)),
}
"""The same worlds, with up to ten times the noise."""
