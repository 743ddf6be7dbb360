"""A whole simulation: several algorithms on several seeds, and what came of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from regretless_client import Client, new_id
from regretless_client.sim.algorithms import BASELINES, AlgorithmSpec
from regretless_client.sim.baselines import baseline_players
from regretless_client.sim.environment import Environment, Fields
from regretless_client.sim.intervals import Estimate
from regretless_client.sim.players import Run
from regretless_client.sim.published import worst_case_bound
from regretless_client.sim.regret import Floats, Regret
from regretless_client.sim.runner import Schedule, play
from regretless_client.sim.served import server_players

CURVE_POINTS = 200
REGRETS = tuple(field.name for field in fields(Regret))


@dataclass(frozen=True)
class Result:
    """One algorithm over all seeds. Curves have one point for each checkpoint."""

    algorithm: AlgorithmSpec
    regrets: dict[str, Estimate]
    """By the names in REGRETS."""
    bound: Floats | None
    shares: Floats
    """Each arm's share of the traffic: one row for each period and one column for each arm."""
    problems: Sequence[str]
    """The names of its problems that were kept on the server."""
    figures: dict[str, Floats]
    """What else the world measures, for each seed."""


@dataclass(frozen=True)
class Simulation:
    name: str
    environment: Environment
    algorithms: Sequence[AlgorithmSpec]
    seeds: Sequence[int]
    schedule: Schedule

    @property
    def checkpoints(self) -> NDArray[np.int_]:
        """The numbers of rounds after which regret is kept. The last is the whole run."""
        rounds = self.schedule.rounds
        return np.linspace(rounds, 1, min(CURVE_POINTS, rounds)).round().astype(int)[::-1]

    def run(
        self,
        client: Client,
        keep_as: str | None = None,
        advance: Callable[[int], None] = lambda rounds: None,
    ) -> list[Result]:
        """Play it on a server. With `keep_as`, its problems stay there, under that name prefix."""
        environment, rounds = self.environment, self.schedule.rounds
        runs = [
            Run(algorithm, seed, environment.start(rounds, seed, algorithm.feedback))
            for seed in self.seeds
            for algorithm in self.algorithms
        ]
        local = baseline_players([s for s in runs if s.algorithm.name in BASELINES], environment)
        remote = [run for run in runs if run.algorithm.name not in BASELINES]
        keep = keep_as is not None
        prefix = f"{keep_as if keep else f'sim-{new_id()[-8:]}'}-{self.name}"
        with server_players(client, environment, remote, prefix, keep=keep) as served:
            traffic = play([served, local], environment, self.schedule, advance)
            described = {run: client.get_problem(served.problems[run]).details for run in remote}
        kept = served.problems if keep else {}
        return [self._result(each, traffic, kept, described) for each in self.algorithms]

    def _result(
        self,
        algorithm: AlgorithmSpec,
        traffic: dict[Run, Floats],
        kept: dict[Run, str],
        described: dict[Run, Fields],
    ) -> Result:
        runs = [run for run in traffic if run.algorithm is algorithm]
        scores = [run.episode.regret() for run in runs]
        regrets = {
            name: Estimate(np.array([getattr(each, name)[self.checkpoints - 1] for each in scores]))
            for name in REGRETS
        }
        counts = np.sum([traffic[run] for run in runs], axis=0)
        shares = counts / counts.sum(axis=1, keepdims=True)
        problems = [kept[run] for run in runs if run in kept]
        by_run = [run.episode.figures(described.get(run, {})) for run in runs]
        figures = {name: np.array([each[name] for each in by_run]) for name in by_run[0]}
        return Result(algorithm, regrets, self._bound(algorithm), shares, problems, figures)

    def _bound(self, algorithm: AlgorithmSpec) -> Floats | None:
        if not (self.environment.bounds_apply and self.schedule.is_immediate):
            return None
        low, high = self.environment.loss_range
        arms, rounds = len(self.environment.arms), self.checkpoints.astype(np.float64)
        bound = worst_case_bound(algorithm.name, algorithm.options, arms, rounds)
        return None if bound is None else (high - low) * bound
