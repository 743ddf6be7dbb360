"""What `regretless-client simulate` does with its options."""

import argparse
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from regretless_client import Client
from regretless_client.sim import report
from regretless_client.sim.algorithms import parse_algorithms
from regretless_client.sim.catalogue import ENVIRONMENTS
from regretless_client.sim.defaults import DEFAULT_ROUNDS
from regretless_client.sim.environment import Environment
from regretless_client.sim.failure import SimulationError
from regretless_client.sim.reactive import Corruption
from regretless_client.sim.recorded import recorded
from regretless_client.sim.runner import Schedule
from regretless_client.sim.simulation import Result, Simulation
from regretless_client.sim.throwaway import throwaway_server
from regretless_client.tables import Options, options_from, read

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
STANDARD_OUTPUT = Path("-")


def execute(arguments: argparse.Namespace) -> None:
    if arguments.list:
        Console().print(_catalogue())
        return
    _check_destinations(arguments)
    simulation = _simulation(arguments)
    results = _play(simulation, arguments)
    Console(stderr=arguments.json == STANDARD_OUTPUT).print(report.as_text(simulation, results))
    if arguments.json:
        text = json.dumps(report.as_json(simulation, results))
        if arguments.json == STANDARD_OUTPUT:
            print(text)
        else:
            arguments.json.write_text(f"{text}\n")
    if arguments.plot:
        from regretless_client.sim.plots import save_figure  # Matplotlib is slow to import.

        save_figure(simulation, results, arguments.plot)


def _catalogue() -> Table:
    table = Table("Name", "Feedback", "World", box=None, pad_edge=False)
    for name, environment in ENVIRONMENTS.items():
        table.add_row(name, ", ".join(environment.feedbacks), environment.summary)
    return table


def _check_destinations(arguments: argparse.Namespace) -> None:
    if not arguments.url and (arguments.keep or arguments.api_key):
        raise SimulationError("--keep and --api-key are for a running server. Pass its --url.")
    if arguments.plot and arguments.plot.suffix.lower() not in PLOT_SUFFIXES:
        raise SimulationError(f"--plot needs a name that ends in {' or '.join(PLOT_SUFFIXES)}.")
    if arguments.json and arguments.json.resolve() == Path(arguments.environment).resolve():
        raise SimulationError("--json names the table itself. Choose another file.")


def _simulation(arguments: argparse.Namespace) -> Simulation:
    name, environment = _environment(arguments)
    if arguments.budget is not None:
        if not isinstance(environment, Corruption):
            raise SimulationError("--budget applies only to the `corruption` environment.")
        environment = replace(environment, budget=arguments.budget)
    if isinstance(environment, Corruption):
        name = f"{name}-{environment.budget:g}"
    rounds = arguments.rounds or environment.length or DEFAULT_ROUNDS
    if environment.length and rounds > environment.length:
        raise SimulationError(f"--rounds is {rounds}, but the table has {environment.length}.")
    delay = environment.delay if arguments.delay is None else arguments.delay
    return Simulation(
        name,
        environment,
        parse_algorithms(arguments.algorithms, environment, rounds, arguments.feedback),
        range(arguments.seed, arguments.seed + arguments.seeds),
        Schedule(rounds, delay, arguments.drop, arguments.batch),
    )


def _environment(arguments: argparse.Namespace) -> tuple[str, Environment]:
    name = arguments.environment
    if name in ENVIRONMENTS:
        if options_from(arguments) != Options():
            raise SimulationError("Options such as --metric and --arm apply only to a CSV file.")
        return name, ENVIRONMENTS[name]
    if not Path(name).exists():
        raise SimulationError(
            f"{name!r} is neither a file nor an environment. There are: {', '.join(ENVIRONMENTS)}."
        )
    return Path(name).stem, recorded(read(name, options_from(arguments)))


def _play(simulation: Simulation, arguments: argparse.Namespace) -> list[Result]:
    console = Console(stderr=True)
    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    advance = partial(
        progress.advance, progress.add_task("Playing", total=simulation.schedule.rounds)
    )
    with _unwinding_on_signals(), progress:
        if arguments.url:
            with Client(arguments.url, arguments.api_key) as client:
                return simulation.run(client, arguments.prefix if arguments.keep else None, advance)
        with throwaway_server() as client:
            # Keep the problems, since the whole database is discarded. Deleting them would hang
            # after Ctrl-C, which stops the server too.
            results = simulation.run(client, arguments.prefix, advance)
        return [replace(result, problems=()) for result in results]


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Run the clean-up on SIGTERM and SIGHUP, which would leave a server or problems behind."""
    fatal = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in fatal:
        signal.signal(number, lambda received, frame: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
