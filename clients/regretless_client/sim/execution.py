"""What `regretless-client simulate` does with its options."""

import argparse
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.table import Table

from regretless_client import Client
from regretless_client.sim import report
from regretless_client.sim.algorithms import parse_algorithms
from regretless_client.sim.catalogue import ENVIRONMENTS
from regretless_client.sim.defaults import DEFAULT_ROUNDS
from regretless_client.sim.environment import Environment
from regretless_client.sim.failure import SimulationError
from regretless_client.sim.reactive import Corruption
from regretless_client.sim.recorded import NOT_A_TABLE, recorded
from regretless_client.sim.runner import Schedule
from regretless_client.sim.simulation import Result, Simulation
from regretless_client.sim.terminal import check_outputs, long_run, show
from regretless_client.sim.throwaway import throwaway_server
from regretless_client.tables import Options, UnclearFileError, options_from, read


def execute(arguments: argparse.Namespace) -> None:
    if arguments.list:
        Console().print(_catalogue())
        return
    _check_destinations(arguments)
    simulation = _simulation(arguments)
    results = _play(simulation, arguments)
    show(report.as_text(simulation, results), report.as_json(simulation, results), arguments.json)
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
    check_outputs(arguments, Path(arguments.environment))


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
    try:
        return Path(name).stem, recorded(read(name, options_from(arguments)))
    except UnclearFileError as error:
        if error.shapes.isdisjoint({"log", "totals"}):
            raise
        raise SimulationError(f"{error}\n\n{NOT_A_TABLE}") from error


def _play(simulation: Simulation, arguments: argparse.Namespace) -> list[Result]:
    with long_run("Playing", simulation.schedule.rounds) as advance:
        if arguments.url:
            with Client(arguments.url, arguments.api_key) as client:
                return simulation.run(client, arguments.prefix if arguments.keep else None, advance)
        with throwaway_server() as client:
            # Keep the problems, since the whole database is discarded. Deleting them would hang
            # after Ctrl-C, which stops the server too.
            results = simulation.run(client, arguments.prefix, advance)
        return [replace(result, problems=()) for result in results]
