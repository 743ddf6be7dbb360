"""Regret and use under limits on other metrics, as Markdown: `python -m benchmarks.budgets -h`."""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchmarks.budget_rivals import DualAscent, ThompsonProgramme
from benchmarks.parallel import on_every_core
from regretless_client.sim.budgets import BUDGETS, MEAN_USE, WINDOW, Budgeted
from regretless_client.sim.regret import Floats
from tests.support.limited import LimitedPlayer, play_limited

PLAYERS: dict[str, Any] = {
    "Regretless": LimitedPlayer,
    "Dual ascent": DualAscent,
    "Thompson LP": ThompsonProgramme,
}


@dataclass(frozen=True)
class Race:
    world: Budgeted
    delays: Mapping[str, int] = field(default_factory=dict)


RACES = {name: Race(world) for name, world in BUDGETS.items()} | {
    "late": Race(BUDGETS["guardrail"], {"loss": 2000, "cost": 100, "miss": 500}),
    "late-costs": Race(BUDGETS["budget"], {"cost": 2000}),
}


def _score(rounds: int, name: str, player: str, seed: int) -> tuple[float, float, Floats]:
    """The regret, the use of the most used limit, and the first limit's use in each window."""
    race = RACES[name]
    episode = race.world.start(rounds, seed, "bandit")
    play_limited(PLAYERS[player](race.world, seed), episode, range(rounds), race.delays)
    windows = episode.use(next(iter(race.world.limits)), WINDOW)
    return episode.regret().pseudo[-1], episode.figures({})[MEAN_USE], windows


def _cell(scores: list[tuple[float, float, Floats]]) -> str:
    regrets, uses, windows = map(np.array, zip(*scores, strict=True))
    error = regrets.std(ddof=1) / len(regrets) ** 0.5
    use = f"{uses.mean():.3f}, {np.percentile(windows, 95):.2f}"
    return f"{regrets.mean():,.0f} ± {error:,.0f} ({use})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.budgets", description=__doc__)
    parser.add_argument("worlds", nargs="*", help=f"any of {', '.join(RACES)}")
    parser.add_argument("--players", nargs="+", choices=PLAYERS, default=list(PLAYERS))
    parser.add_argument("--rounds", type=int, default=50_000)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    if unknown := set(options.worlds) - set(RACES):
        parser.error(f"no world is called {unknown.pop()}: choose from {', '.join(RACES)}")
    if options.seeds < 2 or options.rounds < WINDOW:
        parser.error(f"it needs at least 2 seeds and {WINDOW:,} rounds")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("Regret (mean use of the limit, 95th percentile of its use in 1,000 decisions)\n")
    print("| World |", " | ".join(options.players), "|\n|" + " --- |" * (len(options.players) + 1))
    for name in options.worlds or RACES:
        cells = [
            _cell(on_every_core(_score, [(options.rounds, name, player, seed) for seed in seeds]))
            for player in options.players
        ]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
