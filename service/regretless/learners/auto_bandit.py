"""The default for bandit feedback: FTRL with Tsallis entropy and a log barrier, with no scale.

It learns from surprises (a loss less the running `Baseline`), summed in `Evidence`. The entropy's
strength follows their deviation, as Tsallis-INF's follows the range. The barrier's follows the size
of the pleasant ones, since it is there to keep one lucky draw of a rare arm from taking over.
If regret outgrows the entropy, as late feedback can make it, the entropy grows with the regret.
`Recovery` forgets the evidence when the best arm changes.
"""

import math

from msgspec.structs import replace

from regretless.learners.auto_options import AutoOptions
from regretless.learners.baseline import Baseline
from regretless.learners.estimators import importance_weight
from regretless.learners.evidence import DOUBT, Evidence
from regretless.learners.history import head_start
from regretless.learners.interface import (
    NEW_ARM,
    Context,
    Floats,
    Learner,
    Plan,
    Positions,
    Round,
)
from regretless.learners.opening import Gauged, check_opening
from regretless.learners.recovery import MEMORY, Recovery
from regretless.learners.solvers import normalised, tsallis, tsallis_level
from regretless.learners.tally import Tally

# Measured, not derived. Regret is flat for some way around each of them.
ENTROPY = 0.45  # times deviation · √rounds
CAUTION = 0.25  # times regret / √arms
BARRIER = 0.4  # times deviation, on top of the luck
PACE = 0.035  # at which the baseline follows the losses


class AutoBanditState(Gauged, frozen=True):
    evidence: Evidence
    recovery: Recovery
    history: Tally | None = None


class AutoBandit(Learner[AutoBanditState, AutoOptions]):
    name = "auto"
    kind = "bandit"
    options_type = AutoOptions
    state_type = AutoBanditState
    scale_free = True

    def start(self) -> AutoBanditState:
        arms = len(self.setup.prior)
        return AutoBanditState(Evidence.empty(arms), Recovery.start(arms))

    def adapt(self, state: AutoBanditState, origin: Positions) -> AutoBanditState:
        losses, beta, barrier = _objective(state)
        kept, level = origin != NEW_ARM, 0.0
        if barrier:
            level = tsallis_level(losses[origin[kept]], beta, self.setup.prior[kept], barrier)
        return replace(
            state,
            evidence=state.evidence.carried(origin, level),
            recovery=state.recovery.carried(origin),
            history=state.history and state.history.carried(origin),
        )

    def plan(self, state: AutoBanditState, eligible: Positions, context: Context | None) -> Plan:
        losses, beta, barrier = _objective(state)
        prior = self.setup.prior[eligible]
        if not barrier:
            return Plan(normalised(prior))
        return Plan(tsallis(losses[eligible], beta, prior, barrier))

    def learn(self, state: AutoBanditState, round: Round) -> AutoBanditState:
        arm, loss = round.observed[0], round.losses[0]
        state = check_opening(state, loss, lambda _: self.start())
        surprise, baseline = state.baseline.surprise(loss), state.baseline.after(loss, PACE)
        if state.baseline.count:
            loss = state.baseline.level + surprise  # Limited, if it was an outlier.
        if round.probabilities is None:
            so_far = state.history or Tally.empty(len(self.setup.prior))
            return replace(state, baseline=baseline, history=so_far.after(arm, loss))

        probability = round.probabilities[0]
        weight = self._weight(state.evidence, baseline, arm, probability)
        evidence = state.evidence.after(round.eligible, arm, surprise, weight)
        recovery = state.recovery
        if recovery.restarts and weight < 1 / probability:
            # The budget for forgetting needs the true regret, which a limited weight would hide.
            whole = importance_weight(probability, len(self.setup.prior), recovery.rounds)
            recovery = recovery.set_aside(arm, surprise * (whole - weight))
        if self.options.recover:
            recovery, evidence = recovery.after(evidence, arm, loss, baseline.deviation)
        history = state.history
        if recovery.restarts > state.recovery.restarts:
            baseline, history = baseline.faded(MEMORY), None
        return AutoBanditState(
            evidence, recovery, history, baseline=baseline, opening=state.opening
        )

    def changes(self, state: AutoBanditState) -> int:
        return state.recovery.restarts

    def _weight(
        self, evidence: Evidence, baseline: Baseline, arm: int, probability: float
    ) -> float:
        """1/probability, but not above what the learner itself could give the arm today.

        A probability from another policy, or from before a change, can be far smaller than that,
        and the regularisers would not hold against it.
        """
        share = self.setup.prior.item(arm)
        beta, barrier = _strengths(baseline, evidence, 1)
        if probability >= share or not (beta and barrier):
            return 1 / max(probability, share)
        behind = evidence.weighted.item(arm) + evidence.regret()
        doubt = DOUBT * baseline.deviation * math.sqrt(len(self.setup.prior) * evidence.rounds)
        slope = behind + doubt + beta / math.sqrt(share) + barrier / share
        return 1 / max(probability, barrier / slope, (beta / slope) ** 2)


def _objective(state: AutoBanditState) -> tuple[Floats, float, float]:
    """The cumulative losses, and the strengths of the entropy and of the barrier."""
    deviation = state.baseline.deviation
    losses, rounds = head_start(state.history, deviation)
    strengths = _strengths(state.baseline, state.evidence, rounds)
    return state.evidence.losses(deviation) + losses, *strengths


def _strengths(baseline: Baseline, evidence: Evidence, more_rounds: float) -> tuple[float, float]:
    """Both are 0 until two losses have differed."""
    deviation = baseline.deviation
    beta = ENTROPY * deviation * math.sqrt(evidence.rounds + more_rounds)
    cautious = CAUTION * evidence.regret() / math.sqrt(len(evidence.weighted))
    return max(beta, cautious), baseline.luck + BARRIER * deviation
