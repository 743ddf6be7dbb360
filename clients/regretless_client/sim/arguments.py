"""Option checks that `simulate` and `evaluate` share. Importable without the "sim" extra."""

import argparse
import importlib.util
from collections.abc import Callable
from pathlib import Path

from regretless_client.sim.failure import SimulationError

EXTRA_PACKAGES = ("numpy", "matplotlib", "rich")


def require_extra(tool: str) -> None:
    if missing := [name for name in EXTRA_PACKAGES if importlib.util.find_spec(name) is None]:
        raise SimulationError(
            f"{tool} needs {', '.join(missing)}. Install the client with its `sim` extra: "
            "pip install './clients[sim]' in the repository."
        )


def labels(text: str) -> list[str]:
    return [label.strip() for label in text.split(",") if label.strip()]


def within(kind: type[float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:,} and {high:,}")
        return kind(text)

    number.__name__ = kind.__name__  # argparse quotes it when the text is no number.
    return number


def new_file(text: str) -> Path:
    """An output path. It is checked now, so that a long run cannot end with nowhere to write."""
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} must name a file in a folder that exists")
    return path
