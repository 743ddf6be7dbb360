"""The sample-ratio check: do the outcomes come from the arms in the shares that were logged?"""

import numpy as np

from regretless.learners.experiment.boundary import boundary
from regretless.learners.experiment.evidence import Evidence

FALSE_ALARMS = 1e-5
"""The chance that a sound experiment is ever flagged, however long it runs."""
PRIOR_VARIANCE = 25.0


def underreported_arms(evidence: Evidence) -> list[int]:
    """The arms that have too few outcomes for their probabilities."""
    alpha = FALSE_ALARMS / len(evidence.surpluses)
    limits = boundary(evidence.surplus_variances, PRIOR_VARIANCE, 1.0, alpha)
    return np.flatnonzero(evidence.surpluses < -limits).tolist()


def is_split_mismatched(evidence: Evidence) -> bool:
    return bool(underreported_arms(evidence))
