"""Players that are problems on a server. All of them share each batch request."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import numpy as np

from regretless_client import (
    Client,
    Decision,
    FeedbackRequest,
    SelectRequest,
)
from regretless_client.sim.environment import Environment, Fields, Move
from regretless_client.sim.players import Run, RunRound
from regretless_client.sim.published import PUBLISHED_FEEDBACK
from regretless_client.sim.scratch import scratch_problems


class ServerPlayers:
    def __init__(self, client: Client, arms: Sequence[str], problems: dict[Run, str]) -> None:
        self.runs = list(problems)
        self.problems = problems
        self._client = client
        self._arms = arms
        self._positions = {arm: position for position, arm in enumerate(arms)}

    def choose(self, run_rounds: Sequence[RunRound]) -> Sequence[Move]:
        decisions = self._client.select_batch(
            [self._select(*run_round) for run_round in run_rounds]
        )
        return [self._move(decision) for decision in decisions]

    def learn(self, outcomes: Sequence[tuple[RunRound, Fields]]) -> None:
        self._client.feedback_batch(
            self._feedback(*run_round, outcome) for run_round, outcome in outcomes
        )

    def _feedback(self, run: Run, round: int, outcome: Fields) -> FeedbackRequest:
        request = self._address(run, round) | outcome
        if run.algorithm.ignores_structure:  # Its problem was declared with none.
            request.pop("metrics", None)
        return cast(FeedbackRequest, request)

    def _address(self, run: Run, round: int) -> Fields:
        # The draw depends on the id, so a fixed one makes the run repeatable.
        return {"problem": self.problems[run], "decision_id": f"round-{round + 1:09}"}

    def _select(self, run: Run, round: int) -> SelectRequest:
        request = cast(SelectRequest, self._address(run, round))
        if not run.algorithm.ignores_structure:
            request["context"] = run.episode.context(round)
            request["segment"] = run.episode.segment(round)
        if (eligible := run.episode.eligible(round)) is not None:
            request["eligible"] = [self._arms[arm] for arm in eligible]
        if run.episode.needs_distribution:
            request["include_distribution"] = True
        return request

    def _move(self, decision: Decision) -> Move:
        if not self._arms:
            return Move([], value=decision.value)
        chosen = [choice.arm for choice in decision.choices] or [decision.arm]
        shares = decision.distribution
        return Move(
            [self._positions[arm] for arm in chosen],
            None if shares is None else np.array([shares.get(arm, 0.0) for arm in self._arms]),
        )


@contextmanager
def server_players(
    client: Client, environment: Environment, runs: Sequence[Run], prefix: str, *, keep: bool
) -> Iterator[ServerPlayers]:
    """Create a new problem for each run. Unless kept, they are deleted however the run ends."""
    several_seeds = len({run.seed for run in runs}) > 1
    with scratch_problems(client) as scratch:
        problems = {}
        for run in runs:
            label, seed = run.algorithm.label, f"-seed{run.seed}" if several_seeds else ""
            problems[run] = scratch.create(
                f"{prefix}-{label}{seed}", label, _settings(environment, run)
            )
        if keep:
            scratch.keep()
        yield ServerPlayers(client, environment.arms, problems)


def _settings(environment: Environment, run: Run) -> Fields:
    algorithm = run.algorithm
    describe = Environment.settings if algorithm.ignores_structure else type(environment).settings
    settings = describe(environment, algorithm.feedback) | {
        "algorithm": {"name": algorithm.name, **algorithm.options},
        "seed": run.seed,
    }
    if algorithm.name in PUBLISHED_FEEDBACK:
        settings["range"] = environment.loss_range
    return settings
