"""What the simulator must know about the published learners: their feedback and their bounds."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless_client.sim.regret import Floats

PUBLISHED_FEEDBACK = {
    "ftl": "full",
    "hedge": "full",
    "cbms": "full",
    "ogd": "full",
    "ucb1": "bandit",
    "exp3": "bandit",
    "tsallis-inf": "bandit",
}
TAKE_A_HORIZON = ("hedge", "exp3")


def worst_case_bound(
    name: str, options: Mapping[str, Any], arms: int, rounds: Floats
) -> Floats | None:
    """The most pseudo-regret after each number of rounds, on any losses in [0, 1]."""
    if arms < 2:
        return None
    log_arms, horizon = math.log(arms), options.get("horizon") or 0
    root: Floats = np.sqrt(arms * rounds)
    match name:
        case "hedge" if horizon or options.get("rate"):
            rate: float = options.get("rate") or min(1.0, 2 * math.sqrt(log_arms / horizon))
            return log_arms / rate + rate * rounds / 4
        case "cbms":
            # A round adds at most 1/4 to the variance in the bound.
            return 3 * np.sqrt(log_arms * (1 + rounds / 4))
        case "ogd":
            return 1.5 * root
        case "exp3" if horizon:
            rate = math.sqrt(log_arms / (arms * horizon))
            return log_arms / rate + rate * arms * rounds
        case "tsallis-inf" if options.get("estimator") == "reduced-variance":
            log_rounds: Floats = np.log(rounds)
            return 2 * root + 10 * arms * log_rounds + 16
        case "tsallis-inf":
            return 4 * root + 1
    return None
