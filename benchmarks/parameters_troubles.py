"""What goes wrong on live traffic. A trouble turns a landscape into arguments for `run`."""

import math
from dataclasses import dataclass, replace

import numpy as np

from regretless_client.sim.landscapes import Landscape


def spoiled(rounds, stakes, where=lambda regret: True):
    """In these rounds, the loss is so many stakes above the least."""

    def trouble(landscape):
        wild = landscape.least + stakes * landscape.stake

        def spoil(round, regret, loss):
            return wild if round in rounds and where(regret) else loss

        return {"landscape": landscape, "spoil": spoil}

    return trouble


def mirrored(rounds):
    return lambda landscape: {"landscape": replace(landscape, mirrored=rounds)}


@dataclass(frozen=True)
class _Sliding(Landscape):
    """The surface slides along every axis, by 0.4 in 4,000 rounds, towards the furthest corner."""

    heading: tuple[float, ...] = ()

    def regret(self, values, round):
        pairs = zip(values.items(), self.heading, strict=True)
        return super().regret({name: x - way * round / 10_000 for (name, x), way in pairs}, round)


def sliding(landscape):
    heading = tuple(math.copysign(1, 0.5 - x) for x in good_point(landscape, 0).values())
    fields = {name: getattr(landscape, name) for name in landscape.__dataclass_fields__}
    return {"landscape": _Sliding(**fields, heading=heading)}


def good_point(landscape, quantile):
    """A point that is better than all but this share of random ones."""
    points = landscape.random_points(np.random.default_rng(1), 2000)
    place = np.argsort(landscape.surface(points))[round(2000 * quantile)]
    return {name: values[place].item() for name, values in points.items()}


def with_start(landscape, quantile):
    start = good_point(landscape, quantile)
    declared = landscape.parameters.items()
    parameters = {name: {**each, "start": start[name]} for name, each in declared}
    return replace(landscape, parameters=parameters)


_OUTAGE = range(1000, 1500)
EARLY, LATE = slice(0, 400), slice(2000, 3000)

TROUBLES = {
    "None, rounds 0 to 400": (spoiled((), 0), EARLY),
    "The first loss is 10⁹": (spoiled([0], 1e9), EARLY),
    "The first loss is −10⁹": (spoiled([0], -1e9), EARLY),
    "The first 10 trials time out": (spoiled(range(10), 1000), EARLY),
    "Trials 30 to 49 time out": (spoiled(range(30, 50), 1000), EARLY),
    "None, rounds 2,000 to 3,000": (spoiled((), 0), LATE),
    "Trials 1,980 to 1,999 time out": (spoiled(range(1980, 2000), 1000), LATE),
    "All points fail from 1,000 to 1,500": (spoiled(_OUTAGE, 10), LATE),
    "Good points fail from 1,000 to 1,500": (spoiled(_OUTAGE, 10, lambda r: r < 40), LATE),
    "The best point jumps at 1,000": (mirrored(range(1000, 3000)), LATE),
    "It jumps at 1,000, and back at 1,500": (mirrored(_OUTAGE), LATE),
    "It slides all the time": (sliding, LATE),
}
"""Each with the rounds that it is scored on."""
