"""The regret of `auto` beside its rivals, as Markdown: `python -m benchmarks.scoreboard --help`."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.families import FAMILIES
from benchmarks.parallel import on_every_core
from benchmarks.rivals import SquareCb, Thompson
from regretless_client.sim.baselines import ForgettingThompson, GaussianThompson
from regretless_client.sim.losses import LossEpisode, LossSequence, Oblivious, coin_flips
from regretless_client.sim.production import PRODUCTION, outage_rounds
from regretless_client.sim.recorded import recorded
from regretless_client.sim.regret import Floats
from regretless_client.sim.suite import OBLIVIOUS, SUITE
from regretless_client.tables import Options, read
from tests.support.play import ServicePlayer, play, problem_for

PHASE = 5000
OUTLIER = 1e9
LIBRARIES: dict[str, Any] = {
    "Thompson": Thompson,
    "SquareCB": SquareCb,
    "Gaussian Thompson": GaussianThompson,
    "Forgetting Thompson": ForgettingThompson,
}
"""The rivals. Any other name is one of the service's algorithms."""


def dynamic_regret(episode: LossEpisode) -> float:
    return float(episode.regret().dynamic[-1])


def fixed_regret(episode: LossEpisode) -> float:
    return float(episode.regret().pseudo[-1])


def percent_of_even_split(episode: LossEpisode) -> float:
    even = np.nanmean(episode.sequence.losses, axis=1)
    return 100 * fixed_regret(episode) / float(episode.sequence.regret(even, even).pseudo[-1])


def regret_in_last_phase(episode: LossEpisode) -> float:
    regret = episode.regret().dynamic
    return float(regret[-1] - regret[-1 - PHASE])


def rounds_to_return(episode: LossEpisode) -> float:
    """From the end of the outage to the middle of the first 50 rounds that the best arm leads."""
    dynamic = episode.regret().dynamic
    is_best = np.diff(dynamic)[outage_rounds(len(dynamic)).stop - 1 :] == 0
    leads = np.convolve(is_best, np.ones(50), "valid") >= 25
    return float(leads.argmax() + 25 if leads.any() else len(is_best))


@dataclass(frozen=True)
class Race:
    world: Oblivious
    rounds: int = 50_000
    delay: int = 0
    score: Callable[[LossEpisode], float] = dynamic_regret
    batch: int = 1

    def run(self, name: str, feedback: str, seed: int) -> float:
        episode = LossEpisode(self.world.arms, self.world.draw(self.rounds, seed), feedback)
        if name in LIBRARIES:
            player = LIBRARIES[name](self.world, episode, seed)
        else:
            player = ServicePlayer(problem_for(self.world, seed, feedback, name), episode)
        play(player, episode, self.rounds, self.delay, self.batch)
        return self.score(episode)

    def cut_to(self, max_rounds: int | None) -> "Race":
        return replace(self, rounds=min(self.rounds, max_rounds or self.rounds))

    def is_certain(self, feedback: str) -> bool:
        """With full feedback the score does not depend on the draws, only on the losses."""
        one, other = (self.world.draw(self.rounds, seed).losses for seed in (0, 1))
        return feedback == "full" and np.array_equal(one, other, equal_nan=True)


@dataclass(frozen=True)
class Board:
    races: Mapping[str, Race]
    feedback: str
    rivals: Sequence[str] = ()
    with_geometric_mean: bool = False
    in_percentiles: bool = False


def _taking_turns(rounds: int, rng: np.random.Generator) -> LossSequence:
    """Five arms, of which a different one is better by 0.2 in each phase."""
    return coin_flips(0.5 - 0.2 * np.eye(5)[np.arange(rounds) // PHASE % 5], rng)


def _with_outlier(at: int, rounds: int, rng: np.random.Generator) -> LossSequence:
    """One wild loss in bern8: for whichever arm is played, and the wildest for the best arm."""
    sequence = SUITE["bern8"].generate(rounds, rng)
    sequence.losses[at] = OUTLIER
    sequence.losses[at, 0] *= 2
    return sequence


@cache
def boards(tables: tuple[Path, ...]) -> dict[str, Board]:
    suite = {name: Race(world) for name, world in SUITE.items()}
    full = {name: suite[name] for name in ("bern8", "corrupt", "degrade", "improve")}
    full["ftl-worst"] = Race(OBLIVIOUS["ftl-worst"], score=fixed_regret)
    turns = replace(SUITE["degrade"], generate=_taking_turns)
    stress = {
        f"{name}, {rounds:,} rounds": Race(world, rounds, world.delay, fixed_regret)
        for name, world in ((name, OBLIVIOUS[name]) for name in ("flicker", "swap"))
        for rounds in (50_000, 200_000)
    }
    for change in 1, 10:
        stress[f"change {change}"] = Race(turns, (change + 1) * PHASE, score=regret_in_last_phase)
    for at in 0, 1, 9, 999:
        wild = replace(SUITE["bern8"], generate=partial(_with_outlier, at))
        stress[f"bern8, outlier in round {at + 1}"] = Race(wild)
    worlds = {path.stem: recorded(read(path, Options(metric="loss"))) for path in tables}
    real = {
        name: Race(world, world.length or 0, score=percent_of_even_split)
        for name, world in worlds.items()
    }
    late = {name: replace(race, delay=100) for name, race in suite.items()}
    production = {name: Race(world, 20_000) for name, world in PRODUCTION.items()}
    production["busy"] = replace(production["busy"], rounds=30_000, batch=10)
    for name in "jackpot", "no-jackpot":
        production[name] = replace(production[name], rounds=50_000, batch=20)
    returns = {
        name: Race(PRODUCTION[name], 20_000, score=rounds_to_return)
        for name in ("outage", "timeout")
    }
    unseen = {name: Race(world, 15_000, batch=5) for name, world in FAMILIES.items()}
    samplers = "Gaussian Thompson", "Forgetting Thompson"
    return {
        "production": Board(production, "bandit", samplers, with_geometric_mean=True),
        "return": Board(returns, "bandit", in_percentiles=True),
        "families": Board(unseen, "bandit", samplers, with_geometric_mean=True),
        "suite": Board(
            suite, "bandit", ("Thompson", "SquareCB", *samplers), with_geometric_mean=True
        ),
        "late": Board(late, "bandit", ("Thompson",), with_geometric_mean=True),
        "tables": Board(real, "bandit", ("Thompson", "SquareCB")),
        "stress": Board(stress, "bandit"),
        "full": Board(full, "full", ("cbms",)),
        "full-tables": Board(real, "full", ("cbms",)),
        "full-stress": Board(stress, "full"),
    }


def _score(options: argparse.Namespace, board: str, race: str, player: str, seed: int) -> float:
    """A worker finds the race by its name, because a world cannot be pickled."""
    found = boards(options.tables)[board]
    return found.races[race].cut_to(options.max_rounds).run(player, found.feedback, seed)


def _cell(scores: Floats) -> str:
    """The mean and its standard error."""
    digits = 0 if abs(scores.mean()) >= 100 else 1
    cell = f"{scores.mean():,.{digits}f}"
    if len(scores) > 1:
        cell += f" ± {scores.std(ddof=1) / len(scores) ** 0.5:,.{digits}f}"
    return cell


def _percentiles(scores: Floats) -> str:
    return "median {:,.0f}; 95th percentile {:,.0f}".format(*np.percentile(scores, [50, 95]))


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def show(options: argparse.Namespace, board_name: str) -> None:
    board = boards(options.tables)[board_name]
    rivals = [name for name in board.rivals if not (options.only_ours and name in LIBRARIES)]
    seed_counts = {"auto": options.seeds} | dict.fromkeys(rivals, options.rival_seeds)
    _print_row("", *seed_counts)
    _print_row(*["---"] * (len(seed_counts) + 1))
    means = []
    for name, race in board.races.items():
        is_certain, scores = race.is_certain(board.feedback), []
        for player, count in seed_counts.items():
            seeds = range(options.first_seed, options.first_seed + (1 if is_certain else count))
            calls = ((options, board_name, name, player, seed) for seed in seeds)
            scores.append(np.array(on_every_core(_score, calls)))
        means.append([column.mean() for column in scores])
        _print_row(name, *map(_percentiles if board.in_percentiles else _cell, scores))
    if board.with_geometric_mean:
        _print_row("Geometric mean", *(f"{mean:.0f}" for mean in np.exp(np.log(means).mean(0))))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scoreboard", description=__doc__)
    names = ", ".join(boards(()))
    parser.add_argument("boards", nargs="*", help=f"any of {names} (default: all)")
    parser.add_argument("--tables", type=Path, help="a folder of CSV loss tables")
    parser.add_argument("--seeds", type=int, default=32)
    parser.add_argument("--rival-seeds", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only-ours", action="store_true", help="leave out the rivals")
    parser.add_argument("--max-rounds", type=int, help="cut every race short, for a quick look")
    options = parser.parse_args()
    tables = tuple(sorted(options.tables.glob("*.csv"))) if options.tables else ()
    every = boards(tables)
    if options.tables and not tables:
        parser.error(f"{options.tables} holds no .csv file")
    if unknown := set(options.boards) - set(every):
        parser.error(f"no board is called {unknown.pop()}: choose from {names}")
    if min(options.seeds, options.rival_seeds) < 1:
        parser.error("each player needs at least one seed")
    if options.max_rounds is not None and options.max_rounds <= PHASE:
        parser.error(f"--max-rounds must be over {PHASE:,}, the length of a phase")
    options.tables = tables
    for name in options.boards or every:
        print(f"\n## {name}\n")
        if every[name].races:
            show(options, name)
        else:
            print("Needs --tables.")


if __name__ == "__main__":
    main()
