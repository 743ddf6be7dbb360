"""The small simplex solver, against SciPy's."""

import numpy as np
import pytest
from scipy.optimize import linprog

from regretless.learners.constraints.programme import PENALTY, Programme


@pytest.mark.parametrize("seed", range(60))
def test_it_finds_the_least_loss_with_and_without_shares_ties_and_overdrafts(seed):
    rng = np.random.default_rng(seed)
    arms, count = rng.integers(2, 12), rng.integers(1, 5)
    losses, rows = rng.normal(size=arms), rng.normal(0.2, 1, (count, arms))
    if seed % 3 == 0:
        losses, rows = losses.round(), rows.round()
    lowest, highest = np.zeros(arms), np.ones(arms)
    if seed % 2:
        lowest, highest = rng.random(arms) / arms, rng.uniform(1 / arms, 0.7, arms)

    programme = Programme(losses, list(rows), *((lowest, highest) if seed % 2 else ()))
    shares = programme.shares()
    expected = linprog(
        [*losses, *[PENALTY] * count],
        A_ub=np.hstack([rows, -np.eye(count)]),
        b_ub=np.zeros(count),
        A_eq=[[1] * arms + [0] * count],
        b_eq=[1],
        bounds=[*zip(lowest, highest, strict=True), *[(0, None)] * count],
    )
    assert shares.sum() == pytest.approx(1)
    assert (lowest - 1e-9 <= shares).all()
    assert (shares <= highest + 1e-9).all()
    value = losses @ shares + PENALTY * np.maximum(rows @ shares, 0).sum()
    assert value == pytest.approx(expected.fun, abs=1e-4)
    if expected.x[arms:].sum() > 1e-6:
        assert programme.is_overdrawn


def test_prices_and_gaps_are_those_of_the_best_mixture():
    programme = Programme(np.array([0.0, 1.0, 3.0]), [np.array([4.0, 1.0, -1.0])])
    assert programme.shares() == pytest.approx([0, 0.5, 0.5])
    assert programme.prices == pytest.approx([1])
    assert programme.gaps == pytest.approx([2, 0, 0])

    programme.reserve(np.array([0.1, 0, 0]))
    assert programme.shares() == pytest.approx([0.1, 0.25, 0.65])
