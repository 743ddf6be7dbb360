"""The options of `regretless-client simulate`. Importable without the "sim" extra."""

import argparse

from regretless_client.sim.arguments import labels, new_file, require_extra, within
from regretless_client.sim.defaults import DEFAULT_ENVIRONMENT, DEFAULT_ROUNDS
from regretless_client.sim.failure import SimulationError
from regretless_client.tables import add_file_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "environment",
        nargs="?",
        default=DEFAULT_ENVIRONMENT,
        help="a name from --list, or a CSV file with a column for each arm (default: %(default)s)",
    )
    parser.add_argument("--list", action="store_true", help="show the built-in environments")

    play = parser.add_argument_group("what is played").add_argument
    play(
        "-a",
        "--algorithms",
        action="extend",
        type=labels,
        default=[],
        metavar="A,B",
        help="the server's learners, with any options (hedge:rate=0.1), and the local baselines "
        "thompson, gaussian-thompson, forgetting-thompson and uniform "
        "(default: a line-up that suits the environment)",
    )
    play(
        "--rounds",
        type=within(int, 1, 10**7),
        metavar="T",
        help=f"default: {DEFAULT_ROUNDS}, or all of a table",
    )
    play(
        "--seeds",
        type=within(int, 1, 1000),
        default=5,
        metavar="N",
        help="runs of each algorithm (default: %(default)s)",
    )
    play(
        "--seed",
        type=within(int, 0, 2**62),
        default=1,
        help="the first run's seed (default: %(default)s)",
    )
    play("--feedback", metavar="KIND", help="bandit or full, for learners that take either")
    play(
        "--budget",
        type=within(float, 0, float("inf")),
        metavar="C",
        help="what the `corruption` environment may spend; inf for no limit",
    )

    timing = parser.add_argument_group("when feedback arrives (default: before the next select)")
    timing.add_argument(
        "--delay", type=within(int, 0, 10**7), metavar="N", help="send it N rounds late"
    )
    timing.add_argument(
        "--drop", type=within(float, 0, 1), default=0.0, metavar="P", help="lose this share of it"
    )
    timing.add_argument(
        "--batch",
        type=within(int, 1, 10_000),
        default=1,
        metavar="N",
        help="decide N rounds at a time: quicker, but nothing is learned in between",
    )

    output = parser.add_argument_group("output").add_argument
    output("--json", type=new_file, metavar="FILE", help="write the results; - for stdout")
    output("--plot", type=new_file, metavar="FILE", help="draw regret and traffic (.png, .svg)")

    server = parser.add_argument_group("the server (default: a throwaway one)").add_argument
    server("--url", help="play against this server, with the admin key in REGRETLESS_API_KEY")
    server("--api-key", metavar="KEY", help="in place of REGRETLESS_API_KEY")
    server("--keep", action="store_true", help="leave the new problems on that server")
    server("--prefix", default="sim", help="starts the kept problems' names (default: %(default)s)")

    add_file_arguments(parser)
    parser.add_argument(
        "--rewards", dest="metric", action="store_const", const="reward", help="--metric reward"
    )


def run(arguments: argparse.Namespace) -> int:
    require_extra("The simulator")
    from regretless_client.sim.execution import execute

    try:
        execute(arguments)
    except MemoryError as error:
        raise SimulationError("Out of memory. Use fewer --rounds or --seeds.") from error
    return 0
