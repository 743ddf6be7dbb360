"""The options of `regretless-client evaluate`. Importable without the "sim" extra."""

import argparse

from regretless_client.history.connection import add_connection_arguments
from regretless_client.history.period import moment
from regretless_client.sim.arguments import labels, new_file, require_extra, within
from regretless_client.tables import add_file_arguments

DEFAULT_ROUNDS = 20_000
DEFAULT_SEEDS = 4
UNSUPPORTED = 3
"""The exit status when the log cannot support an answer."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", help="a file, or the name of a problem on the service")

    parser.add_argument(
        "--randomised",
        action="store_true",
        help="for a log with no probabilities: its arms were drawn at random, in fixed shares",
    )
    parser.add_argument(
        "--blend", action="store_true", help="blend forecasts, rather than pick one"
    )

    part = parser.add_argument_group("which rows (default: all)").add_argument
    part("--from", dest="start", type=moment, metavar="TIME", help="such as 2024-03-01, in UTC")
    part("--to", dest="end", type=moment, metavar="TIME", help="up to but not including it")
    part("--segment", metavar="NAME")

    group = parser.add_argument_group("the learners")
    which = group.add_mutually_exclusive_group().add_argument
    which(
        "-a",
        "--algorithms",
        action="extend",
        type=labels,
        default=[],
        metavar="A,B",
        help="with any options, as in exp3:horizon=1000 (default: a line-up that suits the log)",
    )
    which("--no-learners", action="store_true", help="only fixed policies, which need no server")
    group.add_argument(
        "--rounds",
        type=within(int, 100, 10**7),
        default=DEFAULT_ROUNDS,
        metavar="T",
        help="the most rows of a log that a learner learns from (default: %(default)s)",
    )
    group.add_argument(
        "--seeds",
        type=within(int, 2, 100),
        default=DEFAULT_SEEDS,
        metavar="N",
        help="runs of each fresh learner (default: %(default)s)",
    )
    group.add_argument(
        "--on-service",
        action="store_true",
        help="run them in temporary problems on the service, with an admin key (default: on a "
        "throwaway server, or at the --url given with a file)",
    )

    output = parser.add_argument_group("output").add_argument
    output("--json", type=new_file, metavar="FILE", help="write the results; - for stdout")
    output("--plot", type=new_file, metavar="FILE", help="draw them (.png, .svg, .pdf)")
    add_connection_arguments(parser)
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    require_extra("An evaluation")
    from regretless_client.evaluation.execution import execute

    return UNSUPPORTED if execute(arguments).refusal else 0
