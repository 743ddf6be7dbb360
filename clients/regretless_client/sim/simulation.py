"""A whole simulation: several algorithms on several seeds, and what came of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from regretless_client import Client, new_id
from regretless_client.sim.baselines import baseline_team
from regretless_client.sim.entrants import BASELINES, Entrant
from regretless_client.sim.environment import Environment
from regretless_client.sim.intervals import Estimate
from regretless_client.sim.players import Seat
from regretless_client.sim.published import worst_case_bound
from regretless_client.sim.regret import Floats, Regret
from regretless_client.sim.runner import Schedule, play
from regretless_client.sim.served import served_team

CURVE_POINTS = 200
REGRETS = tuple(field.name for field in fields(Regret))


@dataclass(frozen=True)
class Result:
    """One algorithm over all seeds. Curves have one point for each checkpoint."""

    entrant: Entrant
    regrets: dict[str, Estimate]
    """By the names in REGRETS."""
    bound: Floats | None
    shares: Floats
    """Of the traffic: one row a period and one column an arm."""
    problems: Sequence[str]
    """Those kept on the server."""


@dataclass(frozen=True)
class Simulation:
    name: str
    environment: Environment
    entrants: Sequence[Entrant]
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
        """Play it on a server. Its problems stay there if `keep_as` gives their names' start."""
        environment, rounds = self.environment, self.schedule.rounds
        seats = [
            Seat(entrant, seed, environment.start(rounds, seed, entrant.feedback))
            for seed in self.seeds
            for entrant in self.entrants
        ]
        local = baseline_team([s for s in seats if s.entrant.name in BASELINES], environment)
        remote = [seat for seat in seats if seat.entrant.name not in BASELINES]
        keep = keep_as is not None
        prefix = f"{keep_as if keep else f'sim-{new_id()[-8:]}'}-{self.name}"
        with served_team(client, environment, remote, prefix, keep=keep) as served:
            traffic = play([served, local], environment, self.schedule, advance)
        kept = served.problems if keep else {}
        return [self._result(entrant, traffic, kept) for entrant in self.entrants]

    def _result(
        self, entrant: Entrant, traffic: dict[Seat, Floats], kept: dict[Seat, str]
    ) -> Result:
        seats = [seat for seat in traffic if seat.entrant is entrant]
        runs = [seat.episode.regret() for seat in seats]
        regrets = {
            name: Estimate(np.array([getattr(run, name)[self.checkpoints - 1] for run in runs]))
            for name in REGRETS
        }
        counts = np.sum([traffic[seat] for seat in seats], axis=0)
        shares = counts / counts.sum(axis=1, keepdims=True)
        problems = [kept[seat] for seat in seats if seat in kept]
        return Result(entrant, regrets, self._bound(entrant), shares, problems)

    def _bound(self, entrant: Entrant) -> Floats | None:
        if not (self.environment.bounds_apply and self.schedule.prompt):
            return None
        low, high = self.environment.loss_range
        arms, rounds = len(self.environment.arms), self.checkpoints.astype(np.float64)
        bound = worst_case_bound(entrant.name, entrant.options, arms, rounds)
        return None if bound is None else (high - low) * bound
