"""How far segments depart from the parent: a hierarchical model with a spike and slabs.

In deviations of one loss, a segment's mean for arm a is

    the parent's mean θ[a] + the segment's level + δ[a]

Levels are normal with spread λ. A share π of the segments differ, and have δ[a] normal with spread
τ, around a value that cancels part of θ[a]. The others have δ = 0. All three of λ, π and τ are
learned from all segments together, exactly, on a grid.

Where levels are alike, a segment that does badly on the parent's best arm is thus suspected at
once. Where they are not, only its trials of the other arms count.
"""

import math

import numpy as np
from msgspec import Struct

from regretless.learners.common.solvers import normalised
from regretless.learners.interface import Floats, Positions, State
from regretless.learners.pooling.effects import Effects

# These were tuned in simulation. Regret is flat for some way around each of them.
LEVEL_SPREADS = np.array([0.07, 0.25, 1.0, 30.0])
"""λ."""
SPREADS = np.array([0.0, 0.02, 0.056, 0.16, 0.44, 1.2, 3.5])
"""τ. The first stands for a segment that does not differ."""
SHARES = np.array([1e-9, 0.05, 0.1, 0.22, 0.45, 0.95])
"""π."""
CANCELLED = np.array([0.0, 0.0, 0.6, 0.6, 0.6, 0.6, 0.6])[:, None]
"""For each τ, the part of θ that a segment is expected not to share."""
LEAST_CHANCE = 0.0005
"""Of each τ, however alike the segments have been so far."""
CAUTION = 2.2, 0.5
"""An arm that is z standard errors behind has odds exp(−2.2 z − 0.5 z²) of being played."""
FARTHEST = 1e3
"""In deviations. Larger differences count as this."""
FARTHEST_LEVEL = 10.0

_PRIOR = np.log(np.outer(0.7 ** np.arange(6), [25.0, 1, 1, 1, 1, 1]))
"""Over τ and π. Most of it is on no segment differing."""
_VARIANCES = SPREADS[:, None] ** 2


class Census(State, frozen=True):
    """What all segments together say about λ, τ and π."""

    log_likelihoods: Floats
    segments: int

    @staticmethod
    def empty() -> "Census":
        return Census(np.zeros((len(LEVEL_SPREADS), *_PRIOR.shape)), 0)

    def updated(self, old: Floats | None, new: Floats) -> "Census":
        """With one segment's `Comparison.evidence` in place of what it last gave."""
        added = _mixed(new) if old is None else _mixed(new) - _mixed(old)
        return Census(self.log_likelihoods + added, self.segments + (old is None))

    def beliefs(self) -> tuple[Floats, float]:
        """The log of the chance that a segment has each τ, and the likely λ."""
        logs = self.log_likelihoods + _PRIOR
        posterior = normalised(np.exp(logs - logs.max()))
        differing = posterior.sum(axis=0) @ SHARES
        chances = np.append(1 - differing.sum(), differing + LEAST_CHANCE)
        level_spread = np.exp(posterior.sum(axis=(1, 2)) @ np.log(LEVEL_SPREADS))
        return np.log(chances), float(level_spread)


def _mixed(evidence: Floats) -> Floats:
    same, differs = evidence[:, :1, None], evidence[:, 1:, None]
    mixed: Floats = np.logaddexp(same + np.log1p(-SHARES), differs + np.log(SHARES))
    return mixed


class Expectation(State, frozen=True):
    """What is expected of a segment before its own outcomes, in units of `unit`."""

    deviation: float
    unit: float
    means: Floats
    """θ, which is 0 for the best arm and for one that has not been seen."""
    variances: Floats
    """Of each θ."""
    log_chances: Floats
    """Of each τ."""
    level_spread: float

    @staticmethod
    def of(parent: Effects, census: Census) -> "Expectation":
        unit, arms = parent.unit(), parent.arms
        gaps = (arms.means - arms.means.item(arms.surest_best(unit))) * (arms.counts > 0)
        means = _in_units(gaps, unit or 1.0)
        return Expectation(parent.deviation, unit, means, 1 / (arms.counts + 1), *census.beliefs())


class Comparison(Struct, frozen=True):
    """A segment's outcomes against the expectation. The tables have a row for each τ."""

    expected: Expectation
    counts: Floats
    means: Floats
    """Before the segment's own outcomes."""
    variances: Floats
    errors: Floats
    """The segment's means less `means`."""
    inflations: Floats
    """The variance of each error, over the part of it that is noise."""
    weights: Floats
    """The precision of each error."""
    level_noise: float
    """The variance that an ill-measured level adds."""

    @staticmethod
    def of(
        expected: Expectation, own: Effects, stretch: float, level: float, level_count: float
    ) -> "Comparison":
        """`level` is by how much the segment's last `level_count` losses exceeded the parent's."""
        counts, theirs, unit = own.arms.counts, expected.means, expected.unit
        errors = _in_units(own.arms.means / stretch, unit) - theirs
        level = max(-FARTHEST_LEVEL, min(level / unit, FARTHEST_LEVEL))
        errors += level - float(counts @ errors) / (own.count or 1)
        # The median, so that one failing arm does not make the others look alike.
        cancelled = CANCELLED * (theirs - sorted(theirs.tolist())[(len(theirs) - 1) // 2])
        variances = _VARIANCES + expected.variances
        inflations = 1 + counts * variances
        noise = max(0.0, 1 / level_count - 1 / (own.count or 1)) if level_count else FARTHEST
        return Comparison(
            expected,
            counts,
            theirs - cancelled,
            variances,
            errors + cancelled,
            inflations,
            counts / inflations,
            noise,
        )

    def evidence(self) -> Floats:
        """The log-likelihood of the segment's outcomes, for each λ and τ."""
        return self._fit(LEVEL_SPREADS[:, None])[0]

    def departures(self, eligible: Positions, suspicion: float) -> Floats:
        """Roughly, each eligible arm's chance that the segment differs and has it as its best.

        `suspicion` multiplies the odds that it differs.
        """
        expected = self.expected
        logs, levels, precisions = self._fit(expected.level_spread)
        logs += expected.log_chances
        logs[0] -= math.log(suspicion)
        chances = normalised(np.exp(logs - logs.max()))

        trust = self.weights * self.variances
        means = (self.means + trust * (self.errors - levels[:, None]))[:, eligible]
        variances, trust = (self.variances / self.inflations)[:, eligible], trust[:, eligible]
        best = np.arange(len(means))[:, None], means.argmin(axis=1)[:, None]
        from_level = (trust - trust[best]) ** 2 / precisions[:, None]
        behind = (means - means[best]) / np.sqrt(variances + variances[best] + from_level)
        odds = np.exp(behind * (-CAUTION[0] - CAUTION[1] * behind))

        shares: Floats = (chances / odds.sum(axis=1))[1:] @ odds[1:]
        return shares

    def _fit(self, level_spread: Floats | float) -> tuple[Floats, Floats, Floats]:
        """For each τ: the log-likelihood, the segment's likely level, and the precision of that."""
        variance = level_spread**2 + self.level_noise
        weighted = self.weights * self.errors
        total, precisions = weighted.sum(axis=1), self.weights.sum(axis=1) + 1 / variance
        levels = total / precisions
        misfit = (weighted * self.errors + np.log(self.inflations)).sum(axis=1)
        return (levels * total - misfit - np.log(precisions * variance)) / 2, levels, precisions


def _in_units(values: Floats, unit: float) -> Floats:
    limited: Floats = np.minimum(np.maximum(values, -FARTHEST * unit), FARTHEST * unit)
    return limited / unit
