"""From one round's feedback to a loss for every arm.

An arm that had no part in a round is charged what the learner itself lost, so that sitting out
neither helps nor harms it.
"""

import numpy as np

from regretless.learners.interface import Floats, Round


def played_shares(round: Round, prior: Floats) -> Floats:
    """Full feedback: the decision's probabilities, rescaled to sum to 1 over the observed arms."""
    shares = np.zeros(len(prior))
    if round.note.by_arm is not None:
        shares[round.eligible] = round.note.by_arm
    shares = shares.take(round.observed)
    if not shares.any():
        shares = prior.take(round.observed)
    return shares / float(shares.sum())


def completed_losses(round: Round, shares: Floats, arms: int) -> Floats:
    """Full feedback: the observed losses, and their mean under `shares` for the other arms."""
    observed = np.array(round.losses, dtype=np.float64)
    least = observed.min()  # Averaging the excess keeps equal losses exactly equal.
    losses = np.full(arms, least + shares @ (observed - least))
    losses.put(round.observed, observed)
    return losses


def importance_weight(probability: float, arms: int, rounds: float) -> float:
    """1/probability, short of a size from which the arm could never come back."""
    return 1 / max(probability, min(1e-3, 0.01 / (arms + rounds)))


def importance_weighted(
    round: Round, weight: float, arms: int, baseline: Floats | None = None
) -> Floats:
    """Bandit feedback: baseline + weight · (loss − baseline) for the played arm.

    `baseline` has one value for each eligible arm. Any that was fixed before the draw is unbiased.
    """
    arm, loss = round.observed[0], round.losses[0]
    losses = np.full(arms, loss, dtype=np.float64)
    losses[round.eligible] = 0.0 if baseline is None else baseline
    losses[arm] += weight * (loss - losses[arm])
    return losses


def centred_baseline(probabilities: Floats, beta: float) -> Floats:
    """½ for the arms likely enough that a negative estimate cannot upset Tsallis-INF, else 0."""
    return np.where(probabilities >= 4 / beta**2, 0.5, 0.0)
