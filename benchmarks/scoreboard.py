"""The regret of `auto` beside its rivals, as Markdown: `python -m benchmarks.scoreboard --help`."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contestants import Entry, SquareCb, Thompson, play
from benchmarks.ours import Ours
from regretless_client.sim.losses import LossEpisode, LossSequence, Oblivious, coin_flips
from regretless_client.sim.recorded import recorded
from regretless_client.sim.regret import Floats
from regretless_client.sim.suite import OBLIVIOUS, SUITE
from regretless_client.tables import LossTable

PHASE = 5000
OUTLIER = 1e9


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


@dataclass(frozen=True)
class Race:
    world: Oblivious
    rounds: int = 50_000
    delay: int = 0
    score: Callable[[LossEpisode], float] = dynamic_regret

    def run(self, entry: Entry, feedback: str, seed: int) -> float:
        episode = LossEpisode(self.world.arms, self.world.draw(self.rounds, seed), feedback)
        play(entry(self.world, episode, seed), episode, self.rounds, self.delay)
        return self.score(episode)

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


def _taking_turns(rounds: int, rng: np.random.Generator) -> LossSequence:
    """Five arms, of which a different one is better by 0.2 in each phase."""
    return coin_flips(0.5 - 0.2 * np.eye(5)[np.arange(rounds) // PHASE % 5], rng)


def _with_outlier(at: int, rounds: int, rng: np.random.Generator) -> LossSequence:
    """One wild loss in bern8: for whichever arm is played, and the wildest for the best arm."""
    sequence = SUITE["bern8"].generate(rounds, rng)
    sequence.losses[at] = OUTLIER
    sequence.losses[at, 0] *= 2
    return sequence


def boards(tables: Sequence[Path]) -> dict[str, Board]:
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
    worlds = {path.stem: recorded(LossTable(path)) for path in tables}
    real = {
        name: Race(world, world.length or 0, score=percent_of_even_split)
        for name, world in worlds.items()
    }
    late = {name: replace(race, delay=100) for name, race in suite.items()}
    return {
        "suite": Board(suite, "bandit", ("Thompson", "SquareCB"), with_geometric_mean=True),
        "late": Board(late, "bandit", ("Thompson",), with_geometric_mean=True),
        "tables": Board(real, "bandit", ("Thompson", "SquareCB")),
        "stress": Board(stress, "bandit"),
        "full": Board(full, "full", ("cbms",)),
        "full-tables": Board(real, "full", ("cbms",)),
        "full-stress": Board(stress, "full"),
    }


RIVALS: Mapping[str, Entry] = {
    "Thompson": Thompson,
    "SquareCB": SquareCb,
    "cbms": partial(Ours, name="cbms", kind="full"),
}


def _cell(scores: Floats) -> str:
    """The mean and its standard error."""
    digits = 0 if abs(scores.mean()) >= 100 else 1
    cell = f"{scores.mean():,.{digits}f}"
    if len(scores) > 1:
        cell += f" ± {scores.std(ddof=1) / len(scores) ** 0.5:,.{digits}f}"
    return cell


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def show(board: Board, seeds: range, rival_seeds: range) -> None:
    auto: Entry = partial(Ours, name="auto", kind="full" if board.feedback == "full" else "bandit")
    entries = [(auto, seeds), *((RIVALS[name], rival_seeds) for name in board.rivals)]
    _print_row("", "auto", *board.rivals)
    _print_row(*["---"] * (len(entries) + 1))
    means = []
    for name, race in board.races.items():
        needed = 1 if race.is_certain(board.feedback) else None
        scores = [
            np.array([race.run(entry, board.feedback, seed) for seed in its_seeds[:needed]])
            for entry, its_seeds in entries
        ]
        means.append([column.mean() for column in scores])
        _print_row(name, *map(_cell, scores))
    if board.with_geometric_mean:
        _print_row("Geometric mean", *(f"{mean:.0f}" for mean in np.exp(np.log(means).mean(0))))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scoreboard", description=__doc__)
    names = ", ".join(boards([]))
    parser.add_argument("boards", nargs="*", help=f"any of {names} (default: all)")
    parser.add_argument("--tables", type=Path, help="a folder of CSV loss tables")
    parser.add_argument("--seeds", type=int, default=32)
    parser.add_argument("--rival-seeds", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    tables = sorted(options.tables.glob("*.csv")) if options.tables else []
    every = boards(tables)
    if options.tables and not tables:
        parser.error(f"{options.tables} holds no .csv file")
    if unknown := set(options.boards) - set(every):
        parser.error(f"no board is called {unknown.pop()}: choose from {names}")
    if min(options.seeds, options.rival_seeds) < 1:
        parser.error("each player needs at least one seed")
    first = options.first_seed
    for name in options.boards or every:
        print(f"\n## {name}\n")
        if not every[name].races:
            print("Needs --tables.")
            continue
        show(
            every[name],
            range(first, first + options.seeds),
            range(first, first + options.rival_seeds),
        )


if __name__ == "__main__":
    main()
