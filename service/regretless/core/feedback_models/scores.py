"""A result as reports see it: each arm's outcome and weight, and the service's own outcome."""

from collections.abc import Mapping

from msgspec import Struct

from regretless.core.decisions.records import Choice
from regretless.core.problems.arm_sets import ArmSet


class Observation(Struct, gc=False):
    arm: int
    outcome: float
    weight: float = 0.0
    """One over the chance of observing it. 0 keeps it out of the estimates."""
    share: float = 0.0
    """The arm's part in a mixture."""


class Score(Struct, gc=False):
    """What one result adds to the comparison of the service with its arms."""

    observations: list[Observation]
    eligible: ArmSet = ()
    """The arms that the service is compared with. Empty if the round allows no comparison."""
    own: float = 0.0
    """The service's outcome, averaged over its `places`."""
    places: int = 1
    """How many arms the service's play was made of."""
    even_share: float = 0.0
    """The chance that an even split would have played any one eligible arm."""
    even_outcome: float | None = None
    """The even split's outcome, if that is not simply the mean of the arms'."""
    is_mixture: bool = False
    """The play was a mixture, so the arms' shares in it take the place of any drawn arm."""
    is_single_arm: bool = False
    """Several arms could have been compared, but only one had an outcome."""


def chosen_arm_score(choice: Choice, outcome: float, even_share: float = 0.0) -> Score:
    """Of a decision that shows the outcome of its one arm."""
    if not choice.probabilities:  # An imported round may have none, and then has no weight.
        return Score([Observation(choice.arms[0], outcome)])
    observed = Observation(choice.arms[0], outcome, weight=1 / choice.probabilities[0])
    return Score([observed], choice.eligible, own=outcome, even_share=even_share)


def weighted(outcomes: Mapping[int, float], chances: Mapping[int, float]) -> list[Observation]:
    """An outcome whose chance of being observed is not known gets no weight."""
    return [
        Observation(arm, outcome, 1 / chance if (chance := chances.get(arm)) else 0.0)
        for arm, outcome in outcomes.items()
    ]
