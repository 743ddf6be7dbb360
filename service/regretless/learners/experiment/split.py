"""The sample-ratio check: do the outcomes come from the arms in the shares that were logged?"""

from statistics import NormalDist

import numpy as np

from regretless.learners.experiment.boundary import boundary
from regretless.learners.experiment.evidence import Evidence
from regretless.learners.interface import Positions

FALSE_ALARMS = 1e-5
"""The chance that a sound experiment is ever flagged, however long it runs."""
PRIOR_VARIANCE = 25.0
FALSE_SUSPICIONS = 0.02
"""The chance that a sound experiment is under suspicion at any one look."""


def underreported_arms(evidence: Evidence) -> list[int]:
    """The arms that have too few outcomes for their probabilities."""
    alpha = FALSE_ALARMS / len(evidence.surpluses)
    limits = boundary(evidence.surplus_variances, PRIOR_VARIANCE, 1.0, alpha)
    return np.flatnonzero(evidence.surpluses < -limits).tolist()


def suspect_arms(evidence: Evidence, among: Positions) -> list[int]:
    """Those of these arms that may be underreported.

    Lost feedback can fake a winner long before the loss is certain. A false suspicion only delays
    the verdict, so this asks for far less than the warning does.
    """
    z = NormalDist().inv_cdf(FALSE_SUSPICIONS / len(among))
    limits = z * np.sqrt(evidence.surplus_variances[among] + 1)
    suspects: list[int] = among[evidence.surpluses[among] < limits].tolist()
    return suspects
