"""How far a sum of zero-mean terms may ever stray.

This is Robbins's normal mixture boundary: with variance V, the sum stays within

    B = √((V + ρ) · (ln(1 + V/ρ) − 2 ln α))

at all times but for a chance of α. The prior variance ρ only sets where the boundary is tightest,
at V of about 8ρ. Howard, Ramdas, McAuliffe and Sekhon (2021), "Time-uniform, nonparametric,
nonasymptotic confidence sequences".
"""

import math

import numpy as np

from regretless.learners.interface import Floats

ALPHA = 0.05
TINY = 1e-300
"""Stands in for a divisor of 0, where what is divided is 0 too."""


def boundary(variance: Floats, prior: Floats | float, jump: Floats | float, alpha: float) -> Floats:
    """`jump` is the size of the rare terms that pull the sum back.

    A sum that strays has missed some of those, and so has the variance measured with it. As in
    Bernstein's inequality, the variance is taken to be greater by ⅔ · jump · B.
    """
    log_odds = np.log(variance + prior + TINY) - np.log(prior + TINY) - 2 * math.log(alpha)
    skew = jump * log_odds / 3
    bound: Floats = skew + np.sqrt(skew**2 + (variance + prior) * log_odds)
    return bound
