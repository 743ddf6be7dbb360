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
from regretless.learners.parameters.level import Level
from regretless.learners.parameters.model import FIRST_FIT, SETTLED, YOUNG, Model
from regretless.learners.parameters.recovery import PROOF, Earlier, kept
from regretless.learners.parameters.search import Proposal, blind_proposal, next_proposal
from regretless.learners.parameters.watch import WILD, Alarm, Watch, may_be_a_burst, without_repeats
from regretless.learners.points import Estimates, Move, PointLearner, Trial

LARGEST_BATCH, AGE_PER_BATCH = 32, 16
LONGEST_WAIT = 32
"""The trials by which a batch may be held back, to see whether wild losses go on."""
NO_TIME = -1
"""Of an imported trial."""
FIT_WORK = 25.0
"""A fit takes about as long as so many rounds of a problem with arms."""


class TuningState(State, frozen=True):
    model: Model
    proposal: Proposal
    watch: Watch
    earlier: tuple[Earlier, ...]
    proof: float
    """What it took to restore the model, or 0 if it is new."""
    waiting: Floats
    """A row for each trial of the next batch: its point, its loss and its time."""
    seed: int
    """Of the next candidates."""
    changes: int
    last_change: int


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
        proposal = blind_proposal(box, box.start, 0, 0.0, np.random.default_rng(0))
        waiting = np.empty((0, box.size + 2))
        return TuningState(Model.blank(box), proposal, Watch.quiet(), (), 0.0, waiting, 1, 0, 0)

    def propose(self, state: TuningState) -> tuple[Floats, Floats]:
        model, proposal = state.model, state.proposal
        points, probabilities = proposal.points, proposal.probabilities
        for earlier in state.earlier:
            if share := earlier.share(model, proposal):
                points = np.concatenate([points, earlier.point[None]])
                probabilities = np.concatenate([probabilities * (1 - share), [share]])
        return points, probabilities

    def recommend(self, state: TuningState) -> Floats:
        return state.proposal.best

    def update(self, state: TuningState, trial: Trial) -> TuningState:
        time = NO_TIME if trial.is_imported else trial.time
        rows = np.concatenate([state.waiting, [[*trial.point.tolist(), trial.loss, time]]])
        size = min(1 + state.model.age // AGE_PER_BATCH, LARGEST_BATCH)
        if len(rows) < size and not _is_urgent(state, rows[:, -2]):
            return replace(state, waiting=rows)
        near = rows[self._box.is_near(rows[:, :-2])]
        state = replace(state, waiting=rows[:0])
        if not len(near):
            return state
        if near[:, -1].min() > NO_TIME:
            return self._watched(state, near, may_wait=len(rows) < size + LONGEST_WAIT)
        # A file may sweep a grid in order, which would look like a world that changes.
        level = state.model.level
        return self._learned(state, near[:, :-2], near[:, -2] - level.now, level)

    def move(self, state: TuningState, move: Move) -> TuningState:
        """Models that were set aside are dropped."""
        box = self._box
        best, points = box.moved(state.proposal.best, move), move.points(state.waiting[:, :-2])
        waiting = np.hstack([points, state.waiting[:, -2:]])[box.is_near(points)]
        state = replace(state, watch=Watch.quiet(), earlier=(), proof=0.0, waiting=waiting)
        return self._fitted(state, state.model.moved(box, move), best, best)

    def estimate(self, state: TuningState, points: Floats) -> Estimates | None:
        return state.model.estimate(self._box, points)

    def changes(self, state: TuningState) -> tuple[int, int]:
        return state.changes, state.last_change

    def extra_work(self, state: TuningState) -> float:
        return 0.0 if len(state.waiting) else FIT_WORK

    def state_bytes(self, state: TuningState) -> int:
        models = state.model, *(each.model for each in state.earlier)
        rows = sum(len(model.sites.means) for model in models) + len(state.waiting)
        return 8 * (self._box.size + 4) * (rows + len(state.proposal.points))

    def _watched(self, state: TuningState, rows: Floats, may_wait: bool) -> TuningState:
        """Learn a batch, unless it shows that the world has changed."""
        model, points, losses, times = state.model, rows[:, :-2], rows[:, -2], rows[:, -1]
        errors = losses - model.expected(self._box, points)
        level, levels = model.levels(errors)
        if self.options.recover and model.age >= FIRST_FIT:
            errors = (errors - levels) * model.trust(points)
            stake, is_calm = state.proposal.stake, model.overrates_noise(losses)
            watch = state.watch.after(errors, times, model.deviation, stake, is_calm)
            if isinstance(watch, Alarm):
                return self._restarted(state, watch, points, errors)
            sizes = abs(errors) / model.deviation
            if may_wait and may_be_a_burst(sizes):
                # Whether the recommendation fails too tells an outage from a cliff.
                return replace(state, waiting=rows, proposal=state.proposal.only_best())
            state, is_kept = replace(state, watch=watch), without_repeats(sizes)
            points, losses, levels = points[is_kept], losses[is_kept], levels[is_kept]
        state = replace(state, earlier=tuple(each.after(points, losses) for each in state.earlier))
        for earlier in state.earlier:
            if earlier.evidence >= earlier.proof:
                return self._restored(state, earlier, int(times[0]))
        return self._learned(state, points, losses - levels, level)

    def _learned(
        self, state: TuningState, points: Floats, losses: Floats, level: Level
    ) -> TuningState:
        model = state.model.learned(self._box, points, losses, level)
        return self._fitted(state, model, state.proposal.best, state.proposal.guess)

    def _restarted(
        self, state: TuningState, alarm: Alarm, points: Floats, errors: Floats
    ) -> TuningState:
        """The batch is not learned, because the change may have come in the middle of it."""
        box, earlier, best = self._box, state.earlier, state.proposal.best
        if alarm.is_rise and state.model.age >= SETTLED:
            proof = max(PROOF, 2 * state.proof * (state.watch.count < YOUNG))
            earlier = kept(Earlier.of(box, state.model, points, errors, proof), earlier)
        # A second calm would mean that the noise belongs to a place, which the search has left.
        watch = Watch.quiet(None if alarm.is_calm else 0)
        state = replace(state, watch=watch, earlier=earlier, proof=0.0)
        state = replace(state, changes=state.changes + 1, last_change=alarm.began)
        return self._fitted(state, Model.blank(box), best, best)

    def _restored(self, state: TuningState, earlier: Earlier, time: int) -> TuningState:
        # Soon after an alarm, this is the same event.
        if state.watch.count >= YOUNG:
            state = replace(state, changes=state.changes + 1, last_change=time)
        others = tuple(each for each in state.earlier if each is not earlier)
        state = replace(state, watch=Watch.quiet(), earlier=others, proof=earlier.proof)
        return self._fitted(state, earlier.model, earlier.point, earlier.point)

    def _fitted(self, state: TuningState, model: Model, best: Floats, guess: Floats) -> TuningState:
        rng = np.random.default_rng(state.seed)
        model, surface = model.fitted(self._box)
        if surface:
            proposal = next_proposal(surface, best, guess, model.level.is_moving, rng)
        else:
            loss = model.expected(self._box, best[None]).item()
            proposal = blind_proposal(self._box, best, model.age, loss, rng)
        return replace(state, model=model, proposal=proposal, seed=state.seed + 1)


def _is_urgent(state: TuningState, losses: Floats) -> bool:
    """Two wild losses end a batch early, so that the rest of it does not go over the same cliff."""
    model, proposal = state.model, state.proposal
    ceiling = proposal.loss + model.level.now + WILD * max(model.deviation, proposal.stake)
    return int(np.count_nonzero(losses > ceiling)) > 1
