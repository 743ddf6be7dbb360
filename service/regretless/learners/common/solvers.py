"""The FTRL step for each regulariser: p = argmin ⟨L, p⟩ + D(p, prior) over the simplex.

D is the regulariser's Bregman divergence, so equal losses give the prior, and an even prior gives
the textbook formula. A prior need not sum to 1: pass the eligible arms' part of it.

Each `*_entry_loss` function returns the cumulative loss at which a new arm would get exactly its
prior share. There the prior is the present arms' part of a larger prior that sums to 1.
"""

import math

import numpy as np

from regretless.learners.interface import Floats

TOLERANCE = 1e-10
MAX_STEPS = 100


def normalised(weights: Floats) -> Floats:
    return weights / float(weights.sum())


def leaders(losses: Floats, prior: Floats) -> Floats:
    """No regulariser: the smallest losses share everything."""
    return normalised(prior * (losses == losses.min()))


def softmin(losses: Floats, rate: float, prior: Floats) -> Floats:
    """Shannon entropy: p ∝ prior · exp(−rate · L). The rate may be infinite."""
    if rate == math.inf:
        return leaders(losses, prior)
    return normalised(prior * np.exp((losses.min() - losses) * rate))


def softmin_entry_loss(losses: Floats, rate: float, prior: Floats) -> float:
    """−ln⟨prior, exp(−rate · L)⟩ / rate, which is also known as the mix loss."""
    least = float(losses.min())
    if rate in (0, math.inf):
        return least
    return least - math.log(prior @ np.exp((least - losses) * rate) / prior.sum()) / rate


def projection(losses: Floats, rate: float, prior: Floats) -> Floats:
    """Half the squared norm: the point of the simplex nearest to prior − rate · L."""
    point = normalised(prior) - rate * (losses - losses.min())
    return normalised(np.maximum(point - _projection_threshold(point, 1.0), 0.0))


def projection_entry_loss(losses: Floats, rate: float, prior: Floats) -> float:
    least = float(losses.min())
    return least - _projection_threshold(prior - rate * (losses - least), float(prior.sum())) / rate


def _projection_threshold(point: Floats, mass: float) -> float:
    """The θ for which Σ max(point − θ, 0) = mass."""
    excess = np.sort(point)[::-1].cumsum() - mass
    return float((excess / np.arange(1, len(point) + 1)).max())


def tsallis(losses: Floats, beta: float, prior: Floats, barrier: float = 0.0) -> Floats:
    """½-Tsallis entropy and a log barrier: β/√p + barrier/p = L − ν for an even prior."""
    return normalised(_solve_tsallis(losses, beta, normalised(prior), barrier)[0])


def tsallis_entry_loss(losses: Floats, beta: float, prior: Floats, barrier: float = 0.0) -> float:
    return _solve_tsallis(losses, beta, prior, barrier)[1]


def _solve_tsallis(
    losses: Floats, beta: float, prior: Floats, barrier: float
) -> tuple[Floats, float]:
    """Find ν and p with g(p) − g(prior) = L − ν and Σp = Σprior, for g(p) = β/√p + barrier/p."""
    # In these units nothing overflows or vanishes, whatever the scale of the losses.
    unit, least, mass = beta + barrier, float(losses.min()), float(prior.sum())
    beta, barrier = beta / unit, barrier / unit
    slopes = (losses - least) / unit + (beta / np.sqrt(prior) + barrier / prior)
    lowest = float(slopes.min())
    slopes -= lowest
    shift = beta / math.sqrt(mass) + barrier / mass  # Where the leader alone holds all the mass.
    half = beta / 2
    for _ in range(MAX_STEPS):
        slope = slopes + shift
        root = np.sqrt(half * half + barrier * slope)
        sqrt_p = (half + root) / slope
        p, total = sqrt_p * sqrt_p, float(sqrt_p.dot(sqrt_p))
        if abs(total - mass) < TOLERANCE * mass:
            return p, least + (lowest - shift) * unit
        # Newton's method on total^−½, which is concave in the shift, so it never overshoots.
        shift += 2 * total * (math.sqrt(total / mass) - 1) / float(p.dot(sqrt_p / root))
    raise ArithmeticError(f"the Tsallis solver left a residual of {total - mass}")
