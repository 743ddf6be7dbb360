"""Whatever has been heard, the result is a distribution within the shares."""

import numpy as np
import pytest

from regretless.learners.constraints import (
    Bounds,
    Offer,
    TrackedMeans,
    Usage,
    constrained,
    is_infeasible,
)


def odd_values(rng, arms):
    """A function from an arm to its next value. They may be huge, tiny, equal or nearly equal."""
    scale = 10.0 ** rng.choice([-100, -6, 0, 0, 9, 90])
    means = 1 + rng.choice([0, 1e-15, 1, 1, 1e6]) * rng.normal(size=arms)
    noise = rng.choice([0, 1e-15, 0.3])
    return scale, lambda arm: float(scale * (means[arm] + noise * rng.standard_cauchy()))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(80))
def test_odd_values_give_a_distribution(seed):
    rng = np.random.default_rng(seed)
    arms = int(rng.integers(2, 7))
    everyone, objective, (_, loss) = (
        np.arange(arms),
        TrackedMeans.empty(arms),
        odd_values(rng, arms),
    )
    sources = [odd_values(rng, arms) for _ in range(rng.integers(1, 4))]
    sides = [(None, 1), (1, None), (None, 0), (0.5, 0.5), (-1, 2)]
    limits = [
        (Usage.empty(arms), Bounds(*(each and each * scale for each in sides[rng.integers(5)])))
        for scale, _ in sources
    ]
    lowest, highest = np.zeros(arms), np.ones(arms)
    if seed % 2:
        lowest, highest = rng.random(arms) / arms, rng.uniform(1 / arms, 1, arms)
    shares, plan = (lowest, highest) if seed % 2 else (), np.full(arms, 1 / arms)
    local = (np.zeros(arms), np.ones(arms)) if seed % 5 == 0 else None

    for round in range(110):
        arm = int(rng.integers(arms - (seed % 3 == 0)))
        objective = objective.after(arm, loss(arm))
        limits = [
            (usage.after(arm, value(arm), bounds, Offer(everyone, everyone, objective)), bounds)
            for (usage, bounds), (_, value) in zip(limits, sources, strict=True)
        ]
        if round % 10 == 0:
            played = constrained(plan, everyone, limits, *shares, objective=objective, local=local)
            assert played.sum() == pytest.approx(1, abs=1e-8)
            assert played == pytest.approx(np.clip(played, lowest, highest), abs=1e-12)
    assert len(is_infeasible(limits, everyone, *shares)) == len(limits)
