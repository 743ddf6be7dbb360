"""What `simulate` and `evaluate` both do at the terminal: show progress, and write results."""

import argparse
import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rich.console import Console, RenderableType
from rich.progress import Progress

from regretless_client.sim.environment import Fields
from regretless_client.sim.failure import SimulationError

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
STANDARD_OUTPUT = Path("-")


def check_outputs(arguments: argparse.Namespace, source: Path) -> None:
    if arguments.plot and arguments.plot.suffix.lower() not in PLOT_SUFFIXES:
        raise SimulationError(f"--plot needs a name that ends in {' or '.join(PLOT_SUFFIXES)}.")
    if arguments.json and arguments.json.resolve() == source.resolve():
        raise SimulationError("--json names the table itself. Choose another file.")


def show(text: RenderableType, fields: Fields, json_path: Path | None) -> None:
    """Print the text, and write the fields if asked. JSON on stdout moves the text to stderr."""
    Console(stderr=json_path == STANDARD_OUTPUT).print(text)
    if json_path == STANDARD_OUTPUT:
        print(json.dumps(fields))
    elif json_path:
        json_path.write_text(f"{json.dumps(fields)}\n")


@contextmanager
def long_run(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a progress bar."""
    console = Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with _unwinding_on_signals(), progress:
        yield partial(progress.advance, progress.add_task(title, total=total))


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
