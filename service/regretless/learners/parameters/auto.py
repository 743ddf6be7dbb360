"""Tuning parameters from one noisy outcome a trial.

A Gaussian process estimates the mean loss μ and its deviation σ at a list of candidates, which are
played by exponential weights on optimistic estimates:

    p ∝ exp(−(μ − βσ) / τσ*)

where σ* is the deviation at the recommendation, the candidate of least μ + σ. Outcomes are learned
in batches, which grow with the model's age. The package's docstring lists the parts.

Srinivas, Krause, Kakade and Seeger (2010), "Gaussian process optimization in the bandit setting",
for the optimism. No bound is proven for this learner.
"""

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.interface import Floats, Setup, State
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.model import Batch, Model, moved_point
from regretless.learners.parameters.recovery import Recovery
from regretless.learners.parameters.search import Proposal, blind_proposal, next_proposal
from regretless.learners.parameters.sites import CAPACITY
from regretless.learners.points import Estimates, Move, PointLearner, Trial

LARGEST_BATCH, AGE_PER_BATCH = 24, 20


class TuningState(State, frozen=True):
    model: Model
    proposal: Proposal
    recovery: Recovery
    waiting: Floats
    """A row for each trial of the next batch: its point, its loss and its time."""
    seed: int
    """Of the next candidates."""


class Tuning(PointLearner[TuningState, AutoOptions]):
    name = "auto"
    kind = "parameters"
    options_type = AutoOptions
    state_type = TuningState

    def __init__(self, options: AutoOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self._box = Box(setup.axes)

    def start(self) -> TuningState:
        box = self._box
        proposal = blind_proposal(box, box.start, 0, np.random.default_rng(0))
        waiting = np.empty((0, box.size + 2))
        return TuningState(Model.blank(box, box.start), proposal, Recovery.quiet(), waiting, 1)

    def propose(self, state: TuningState) -> tuple[Floats, Floats]:
        points, probabilities = state.proposal.points, state.proposal.probabilities
        if (probe := state.recovery.probe) is None:
            return points, probabilities
        share = probe.share(state.model.age)
        points = np.concatenate([points, probe.point[None]])
        return points, np.concatenate([probabilities * (1 - share), [share]])

    def recommend(self, state: TuningState) -> Floats:
        return (state.recovery.set_aside or state.proposal).best

    def update(self, state: TuningState, trial: Trial) -> TuningState:
        rows = np.concatenate([state.waiting, [[*trial.point.tolist(), trial.loss, trial.time]]])
        if len(rows) < min(1 + state.model.age // AGE_PER_BATCH, LARGEST_BATCH):
            return replace(state, waiting=rows)
        state, rows = replace(state, waiting=rows[:0]), rows[self._box.is_near(rows[:, :-2])]
        if not len(rows):
            return state
        points, losses, times = rows[:, :-2], rows[:, -2], rows[:, -1]
        errors = losses - state.model.expected(self._box, points)
        return self._learned(state, Batch(points, losses, times, errors))

    def move(self, state: TuningState, move: Move) -> TuningState:
        """Only the trusted model is kept."""
        box = self._box
        model = (state.recovery.set_aside or state).model.moved(box, move)
        best = moved_point(self.recommend(state), box, move)
        if not len(model.sites.means):
            model = Model.blank(box, box.start)
        points = move.points(state.waiting[:, :-2])
        waiting = np.hstack([points, state.waiting[:, -2:]])[box.is_near(points)]
        recovery = Recovery.quiet(model.level.now, *self.changes(state))
        return self._fitted(replace(state, recovery=recovery, waiting=waiting), model, best, best)

    def estimate(self, state: TuningState, points: Floats) -> Estimates | None:
        return (state.recovery.set_aside or state).model.estimate(self._box, points)

    def changes(self, state: TuningState) -> tuple[int, int]:
        return state.recovery.changes, state.recovery.last_change

    def state_bytes(self, state: TuningState) -> int:
        sites = len(state.model.sites.means) + CAPACITY * len(state.recovery.earlier)
        return 8 * (self._box.size + 4) * (sites + len(state.proposal.points) + len(state.waiting))

    def _learned(self, state: TuningState, batch: Batch) -> TuningState:
        box, model, proposal, recovery = self._box, state.model, state.proposal, state.recovery
        if self.options.recover:
            recovery = recovery.after(box, model, proposal, batch)
        if alarm := recovery.alarm():
            # The batch is dropped, because the change may have come in the middle of it.
            recovery = recovery.restarted(box, model, proposal, alarm.began)
            model = Model.blank(box, origin := proposal.best)
            return self._fitted(replace(state, recovery=recovery), model, origin, origin)
        recovery, winner = recovery.judged()
        state = replace(state, recovery=recovery)
        if winner:
            return self._fitted(state, winner.model, winner.best, winner.best)
        return self._fitted(state, model.learned(box, batch), proposal.best, proposal.guess)

    def _fitted(self, state: TuningState, model: Model, best: Floats, guess: Floats) -> TuningState:
        rng = np.random.default_rng(state.seed)
        model, surface = model.fitted(self._box)
        if surface:
            proposal = next_proposal(surface, best, guess, rng)
        else:
            proposal = blind_proposal(self._box, model.origin, model.age, rng)
        return replace(state, model=model, proposal=proposal, seed=state.seed + 1)
