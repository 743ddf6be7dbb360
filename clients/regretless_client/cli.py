"""The `regretless-client` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from regretless_client import RegretlessError
from regretless_client.evaluation import command as evaluate_command
from regretless_client.history import export_command, import_command
from regretless_client.sim import command as simulate_command

_COMMANDS = {
    "simulate": (simulate_command, "Play an environment against the service, and show the regret."),
    "evaluate": (
        evaluate_command,
        "Estimate what each arm and learner would have earned on a log.",
    ),
    "import": (import_command, "Teach a problem from a CSV file or an export. Safe to run again."),
    "export": (export_command, "Write a problem's log as JSON Lines or CSV."),
}


def main(argv: Sequence[str] | None = None) -> int:
    # Escape what the terminal's encoding lacks, so that any arm's name can be printed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="regretless-client", description="Tools for the Regretless decision service."
    )
    parser.add_argument("--version", action="version", version=version("regretless-client"))
    commands = parser.add_subparsers(required=True, dest="command")
    for name, (module, summary) in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    arguments = parser.parse_args(argv)
    try:
        status: int = _COMMANDS[arguments.command][0].run(arguments)
    except BrokenPipeError:  # Piped into `head`. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (RegretlessError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return status
