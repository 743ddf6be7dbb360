"""A new model against earlier ones: which predicts the outcomes best?"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.alarms import Watch
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.level import Level
from regretless.learners.parameters.model import AGE_AFTER_DOUBT, Batch, Model

UNJUDGED, SHORTEST_CONTEST, LONGEST_CONTEST = 16, 36, 200
DECISIVE = 7.0
"""A log likelihood ratio."""
RECENT = 16
RESTORED_COUNT = 20
"""A restored model's sites count for at most this many outcomes each."""


class Earlier(State, frozen=True):
    """A model that was set aside."""

    model: Model
    best: Floats
    """Its recommendation."""
    loss: float
    """What that lost."""
    stake: float
    watch: Watch
    errors: Floats
    """Its latest, in a contest."""
    lead: float
    """In a contest: the log likelihood ratio of its predictions to the new model's."""

    def judged(self, errors: Floats, rival_errors: Floats, is_counted: bool) -> "Earlier":
        """`rival_errors` begin with the one before `errors`."""
        errors = np.concatenate([self.errors, errors])
        lead = self.lead
        if is_counted:
            # Differences of consecutive errors are free of the level. Their likelihood is Student's
            # with four degrees of freedom, so that no one outcome decides.
            own, rival = np.diff(errors[-len(rival_errors) :]), np.diff(rival_errors)
            width = math.sqrt(8) * self.model.deviation + 1e-150
            ratios = 5 * np.log(np.hypot(width, rival) / np.hypot(width, own))
            lead += float(ratios.clip(-2.0, 2.0).sum())
        return replace(self, errors=errors[-RECENT:], lead=lead)

    def restored(self) -> "Earlier":
        """At today's level, and ready to explore again in case the contest missed something."""
        model, deviation = self.model, self.model.deviation
        median = np.median(self.errors)
        level = float(self.errors.clip(median - 6 * deviation, median + 6 * deviation).mean())
        averages = Level.at(level).averages
        tolerance = self.watch.tolerance
        harmless = min(2 * abs(level - self.watch.usual), 3 * tolerance + self.stake)
        model = replace(
            model,
            sites=model.sites.doubted(RESTORED_COUNT),
            level=replace(model.level, averages=averages),
            age=min(model.age, AGE_AFTER_DOUBT),
        )
        return replace(self, model=model, watch=Watch.at(level, max(tolerance, harmless)))


class Contest(State, frozen=True):
    began: int
    """The time of the shift."""
    outcomes: int
    last_error: float
    """The new model's."""

    def after(
        self, box: Box, earlier: tuple[Earlier, ...], batch: Batch
    ) -> tuple["Contest", tuple[Earlier, ...]]:
        errors = np.concatenate([[self.last_error], batch.errors])
        is_counted = self.outcomes >= UNJUDGED
        judged = tuple(
            each.judged(batch.losses - each.model.expected(box, batch.points), errors, is_counted)
            for each in earlier
        )
        return Contest(self.began, self.outcomes + len(batch.losses), errors.item(-1)), judged

    def is_over(self, lead: float) -> bool:
        """`lead` is that of the earlier model that has done best."""
        is_decided = abs(lead) > DECISIVE and self.outcomes >= SHORTEST_CONTEST
        return is_decided or self.outcomes >= LONGEST_CONTEST
