"""UCB1: play the arm whose mean loss could be the lowest.

    play the arm a with the least  mean[a] − √(2 ln t / count[a])

Each arm is first played once. Regret is logarithmic in a stable world, and linear against an
adversary.

Auer, Cesa-Bianchi and Fischer (2002), "Finite-time analysis of the multiarmed bandit problem".
"""

import math

import numpy as np

from regretless.learners.common.arm_changes import carry
from regretless.learners.common.solvers import leaders
from regretless.learners.interface import (
    Context,
    Floats,
    Learner,
    Options,
    Plan,
    Positions,
    Round,
    State,
)


class Ucb1State(State, frozen=True):
    counts: Floats
    sums: Floats
    rounds: int


class Ucb1(Learner[Ucb1State, Options]):
    name = "ucb1"
    kind = "bandit"
    options_type = Options
    state_type = Ucb1State
    takes_counts = True
    is_randomised = False

    def start(self) -> Ucb1State:
        return Ucb1State(np.zeros_like(self.setup.prior), np.zeros_like(self.setup.prior), 0)

    def adapt(self, state: Ucb1State, origin: Positions) -> Ucb1State:
        return Ucb1State(carry(state.counts, origin), carry(state.sums, origin), state.rounds)

    def plan(self, state: Ucb1State, eligible: Positions, context: Context | None) -> Plan:
        counts, prior = state.counts[eligible], self.setup.prior[eligible]
        if not counts.all():
            return Plan(leaders(counts, prior))
        radii = np.sqrt(2 * math.log(state.rounds + 1) / counts)
        return Plan(leaders(state.sums[eligible] / counts - radii, prior))

    def learn(self, state: Ucb1State, round: Round) -> Ucb1State:
        counts, sums = state.counts.copy(), state.sums.copy()
        counts[round.observed[0]] += round.count
        sums[round.observed[0]] += round.count * round.losses[0]
        return Ucb1State(counts, sums, state.rounds + round.count)
