"""The rivals that users would otherwise run: Thompson sampling and an even split."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from regretless_client.sim.environment import Environment, Episode, Fields, Move
from regretless_client.sim.landscapes import value_at
from regretless_client.sim.players import LocalPlayers, Run
from regretless_client.sim.regret import Floats

POSTERIOR_DRAWS = 32
DISCOUNT = 0.9995


class _Baseline:
    def __init__(self, environment: Environment, episode: Episode, seed: int) -> None:
        self._episode = episode
        self._environment = environment
        # Its own random numbers, independent of the environment's.
        self._rng = np.random.default_rng([seed, 1])

    def _eligible(self, round: int) -> list[int]:
        return list(self._episode.eligible(round) or range(len(self._environment.arms)))


class Uniform(_Baseline):
    def choose(self, round: int) -> Move:
        if parameters := self._environment.parameters:
            value = {name: value_at(each, self._rng.random()) for name, each in parameters.items()}
            return Move([], value=value)
        eligible, picks = self._eligible(round), self._environment.picks
        distribution = np.zeros(len(self._environment.arms))
        distribution[eligible] = picks / len(eligible)
        return Move(self._rng.permutation(eligible)[:picks].tolist(), distribution)

    def learn(self, round: int, outcome: Fields) -> None:
        """An even split learns nothing."""


class _Sampling(_Baseline, ABC):
    """Plays the arm whose mean loss is lowest in one draw from the posteriors."""

    def __init__(self, environment: Environment, episode: Episode, seed: int) -> None:
        super().__init__(environment, episode, seed)
        self._chosen: dict[int, int] = {}
        self._sums = np.zeros((3, len(environment.arms)))
        """For each arm: its outcomes, and the sums of their losses and of their squares."""

    @abstractmethod
    def _beliefs(self, eligible: list[int], draws: int) -> Floats:
        """One row a draw, and one column an eligible arm."""

    def choose(self, round: int) -> Move:
        arm = self._chosen[round] = self._winners(round, 1)[0]
        if not self._episode.needs_distribution:
            return Move([arm])
        # Thompson's distribution has no closed form, so estimate it. Fresh draws are used, so that
        # an adversary learns nothing of the arm that was really drawn.
        counts = np.bincount(self._winners(round, POSTERIOR_DRAWS), minlength=self._sums.shape[1])
        return Move([arm], counts / POSTERIOR_DRAWS)

    def learn(self, round: int, outcome: Fields) -> None:
        loss = outcome["loss"]
        self._sums[:, self._chosen.pop(round)] += 1, loss, loss * loss

    def _winners(self, round: int, draws: int) -> list[int]:
        eligible = self._eligible(round)
        return [eligible[place] for place in self._beliefs(eligible, draws).argmin(axis=1)]


class Thompson(_Sampling):
    """Beta posteriors. A loss inside the environment's range becomes a weighted coin flip."""

    def learn(self, round: int, outcome: Fields) -> None:
        lost = self._rng.uniform(*self._environment.loss_range) < outcome["loss"]
        super().learn(round, {"loss": float(lost)})

    def _beliefs(self, eligible: list[int], draws: int) -> Floats:
        counts, lost, _ = self._sums[:, eligible]
        return self._rng.beta(1 + lost, 1 + counts - lost, (draws, len(eligible)))


class GaussianThompson(_Sampling):
    """Gaussian posteriors. Each arm starts with one outcome of all arms' mean and variance."""

    def _beliefs(self, eligible: list[int], draws: int) -> Floats:
        pooled = self._sums.sum(axis=1, keepdims=True)
        counts, totals, squares = self._sums[:, eligible] + pooled / (pooled[0] or 1)
        counts = np.maximum(counts, 1)
        means = totals / counts
        # While all losses have been equal, a trace of noise still splits the traffic evenly.
        variances = np.maximum(squares / counts - means**2, (1e-6 * means.max()) ** 2 + 1e-200)
        noise = self._rng.standard_normal((draws, len(eligible)))
        beliefs: Floats = means + noise * np.sqrt(variances / counts)
        return beliefs


class ForgettingThompson(GaussianThompson):
    """The same, with a memory of about 2,000 rounds."""

    def learn(self, round: int, outcome: Fields) -> None:
        self._sums *= DISCOUNT
        super().learn(round, outcome)


SAMPLERS: dict[str, type[_Sampling]] = {
    "thompson": Thompson,
    "gaussian-thompson": GaussianThompson,
    "forgetting-thompson": ForgettingThompson,
}


def baseline_players(runs: Sequence[Run], environment: Environment) -> LocalPlayers:
    kinds: dict[str, type[_Sampling | Uniform]] = {**SAMPLERS, "uniform": Uniform}
    return LocalPlayers(
        {run: kinds[run.algorithm.name](environment, run.episode, run.seed) for run in runs}
    )
