"""Worlds whose traffic comes in segments, which may or may not agree on the best arm.

A segment's traffic is in proportion to 1/rank. Events fall at fixed fractions of the run.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from regretless_client.sim.environment import Environment, Episode, numbered_arms
from regretless_client.sim.losses import LossEpisode, LossSequence, coin_flips
from regretless_client.sim.production import lognormal, outage_rounds

Floats = NDArray[np.float64]
Ranks = NDArray[np.intp]
"""Each round's segment, counted from 0 for the busiest."""

LIFTS = (1.5, 1.25, 1.0, 1.0, 0.75)
"""Each arm's click rate, as a multiple of its segment's base."""
OUTAGE_ROUNDS = 4000


class SegmentedEpisode(LossEpisode):
    def __init__(self, arms: Sequence[str], sequence: LossSequence, ranks: Ranks) -> None:
        super().__init__(arms, sequence, "bandit")
        self.ranks = ranks

    def segment(self, round: int) -> str:
        return f"segment-{self.ranks[round] + 1}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Segmented(Environment):
    """Five arms, whose loss is 1 unless they are clicked."""

    arms: tuple[str, ...] = numbered_arms(len(LIFTS))
    feedbacks: tuple[str, ...] = ("bandit",)
    segments: int = 20
    bases: tuple[float, float] = (0.2, 0.4)
    """Each segment's base click rate is drawn evenly from this range."""
    differing: slice | None = None
    """The ranks in which the arms are shuffled. Unless that is all, they get another best arm."""
    event: Callable[[Floats, Ranks], None] | None = None
    """Changes the mean losses, which have a row for each round. NaN makes an arm ineligible."""
    scales: tuple[float, float] | None = None
    """If given, losses are lognormal, times a factor in this range for each segment."""

    def draw(self, rounds: int, seed: int) -> tuple[LossSequence, Ranks]:
        rng = np.random.default_rng(seed)
        lifts = np.tile(LIFTS, (self.segments, 1))
        differing = range(self.segments)[self.differing or slice(0)]
        for rank in differing:
            rng.shuffle(lifts[rank])
            while len(differing) < self.segments and lifts[rank].argmax() == 0:
                rng.shuffle(lifts[rank])
        traffic = 1 / np.arange(1, self.segments + 1)
        ranks = rng.choice(self.segments, rounds, p=traffic / traffic.sum())
        means = 1 - (rng.uniform(*self.bases, (self.segments, 1)) * lifts)[ranks]
        if self.event:
            self.event(means, ranks)
        if self.scales:
            means *= rng.permutation(np.geomspace(*self.scales, self.segments))[ranks, None]
            return LossSequence(means, lognormal(means, 0.5, rng).clip(*self.loss_range)), ranks
        return LossSequence(means, coin_flips(means, rng).losses + 0 * means), ranks

    def start(self, rounds: int, seed: int, feedback: str) -> Episode:
        return SegmentedEpisode(self.arms, *_shared_draw(self, rounds, seed))


_shared_draw = lru_cache(maxsize=1)(Segmented.draw)


def _outage(means: Floats, ranks: Ranks) -> None:
    means[outage_rounds(len(means), 0.4, OUTAGE_ROUNDS), 0] = 1.0


def _local_outage(means: Floats, ranks: Ranks) -> None:
    during = outage_rounds(len(means), 0.4, OUTAGE_ROUNDS)
    means[during][ranks[during] == 0, 0] = 1.0


def _reversal(means: Floats, ranks: Ranks) -> None:
    half = len(means) // 2
    means[half:] = means[half:, ::-1].copy()


def _swing(means: Floats, ranks: Ranks) -> None:
    wave = np.sin(2 * np.pi * np.arange(len(means)) / 10_000)
    means[:] = 1 - (1 - means) * (1 + 0.5 * wave[:, None])


def _catalogue(means: Floats, ranks: Ranks) -> None:
    means[: len(means) // 3, 0] = np.nan
    means[ranks % 3 == 1, 0] = np.nan
    means[2 * len(means) // 3 :, 1] = np.nan


_SAME = Segmented(summary="20 segments with the same best arm")
_FEW = replace(
    _SAME, summary="20 segments, of which two have another best arm", differing=slice(2, None, 10)
)

SEGMENTS: Mapping[str, Segmented] = {
    "segments-same": _SAME,
    "segments-few": _FEW,
    "segments-all": replace(
        _SAME, summary="20 segments, each with its own order of arms", differing=slice(None)
    ),
    "segments-outage": replace(
        _SAME,
        summary="The best arm fails for a while in all 200 segments",
        segments=200,
        event=_outage,
    ),
    "segments-local": replace(
        _SAME, summary="The best arm fails for a while in the busiest segment", event=_local_outage
    ),
    "segments-reversal": replace(
        _SAME, summary="The order of the arms reverses midway in all segments", event=_reversal
    ),
    "segments-swing": replace(
        _SAME, summary="All segments' click rates swing by half", event=_swing
    ),
    "segments-catalogue": replace(
        _SAME,
        summary="The best arm comes late and not to every segment, and the second goes",
        event=_catalogue,
    ),
    "segments-scales": replace(
        _FEW,
        summary="Latencies that differ a hundredfold between segments, two with another best arm",
        scales=(100.0, 10_000.0),
        loss_range=(0.0, 100_000.0),
    ),
}
