"""The evaluation's random numbers."""

import numpy as np

# A simulated log may have been drawn from a seed such as 0. Reusing that stream to keep or drop its
# rows would tie the choice to their arms and outcomes.
_UNCOMMON_SEED = 0x5EED_0F_E7A1


def generator(purpose: str, seed: int = 0) -> np.random.Generator:
    """Always the same for one purpose and seed, so that a log always gives the same figures."""
    return np.random.default_rng([_UNCOMMON_SEED, seed, *purpose.encode()])
