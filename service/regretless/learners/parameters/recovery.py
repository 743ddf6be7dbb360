"""Following change: an optimum that moves, and an outage that ends.

A lasting shift in the losses may mean that every point has moved together, or that the best one is
now elsewhere. Only exploring can tell. So an *alarm* sets the model aside and starts a new one,
and in the *contest* that follows, the new model and the earlier ones predict each outcome. An
earlier one that wins is restored. If that is the one just set aside, nothing had changed but the
level, and the next alarm needs a larger shift.

The end of an outage does not show where the new model plays. So while an earlier model's
recommendation used to be better than today's, it is *probed* now and then.
"""

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.recovery.evidence import NO_RUN, Cusum
from regretless.learners.interface import State
from regretless.learners.parameters.alarms import LEAST_SHIFT, Probe, Watch
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.contest import Contest, Earlier
from regretless.learners.parameters.kernel import Metric
from regretless.learners.parameters.model import Batch, Model
from regretless.learners.parameters.search import Proposal

WATCHED_AGE = 50
UNCLEAR = 3.0
"""A lead of less than this is no reason to say that anything has changed."""
SAME_PLACE = 0.02
"""A squared distance, in length scales."""


class Recovery(State, frozen=True):
    watch: Watch
    earlier: tuple[Earlier, ...]
    """At most two. In a contest, the first is the one that the alarm set aside."""
    contest: Contest | None
    probe: Probe | None
    changes: int
    last_change: int

    @staticmethod
    def quiet(level: float = 0.0, changes: int = 0, last_change: int = 0) -> "Recovery":
        return Recovery(Watch.at(level), (), None, None, changes, last_change)

    @property
    def set_aside(self) -> Earlier | None:
        """Until a contest is over, this is trusted more than the new model."""
        return self.earlier[0] if self.contest else None

    def after(self, box: Box, model: Model, proposal: Proposal, batch: Batch) -> "Recovery":
        """`model` has not yet learned the batch."""
        watch, earlier, contest, probe = self.watch, self.earlier, self.contest, None
        if contest:
            contest, earlier = contest.after(box, earlier, batch)
        if model.age >= WATCHED_AGE:
            watch = watch.after(batch.errors, batch.times, model.deviation, proposal.stake)
            if earlier and not contest:
                probe = self._probed(box, model, proposal, batch)
        return Recovery(watch, earlier, contest, probe, self.changes, self.last_change)

    def alarm(self) -> Cusum | None:
        return self.watch.alarm() or (self.probe.alarm() if self.probe else None)

    def restarted(self, box: Box, model: Model, proposal: Proposal, began: int) -> "Recovery":
        """Begin a contest. A model that was itself in one is dropped."""
        earlier = self.earlier
        if not self.contest:
            loss = model.expected(box, proposal.best[None]).item() + self.watch.usual
            last = Earlier(model, proposal.best, loss, proposal.stake, self.watch, np.zeros(1), 0.0)
            earlier = (last, *sorted(earlier, key=lambda each: -each.model.sites.trials)[:1])
        earlier = tuple(replace(each, lead=0.0) for each in earlier)
        contest = Contest(began, 0, 0.0)
        return replace(self, watch=Watch.at(0.0), earlier=earlier, contest=contest, probe=None)

    def judged(self) -> tuple["Recovery", Earlier | None]:
        """End the contest if it is decided, and give the earlier model that won it, if one did."""
        if self.contest is None:
            return self, None
        winner = max(self.earlier, key=lambda each: each.lead)
        if not self.contest.is_over(winner.lead):
            return self, None
        changed = replace(
            self, contest=None, changes=self.changes + 1, last_change=self.contest.began
        )
        if winner.lead < -UNCLEAR:
            return changed, None
        if winner.lead < self.earlier[0].lead + UNCLEAR:
            winner, changed = self.earlier[0], replace(self, contest=None)
        others = tuple(each for each in self.earlier if each is not winner)
        winner = winner.restored()
        return replace(changed, watch=winner.watch, earlier=others), winner

    def _probed(self, box: Box, model: Model, proposal: Proposal, batch: Batch) -> Probe | None:
        former = min(self.earlier, key=lambda each: each.loss)
        now, there = model.expected(box, np.array([proposal.best, former.best])) + model.level.now
        if now - former.loss <= LEAST_SHIFT * former.stake:
            return None
        run = self.probe.run if self.probe else NO_RUN
        probe = Probe(former.best, float(now - former.loss), float(there - now), run)
        distances = Metric(model.kernel, box).squared_distances(batch.points, former.best[None])
        is_probe = distances[:, 0] < SAME_PLACE
        return probe.after(now - batch.losses[is_probe], batch.times[is_probe], model.deviation)
