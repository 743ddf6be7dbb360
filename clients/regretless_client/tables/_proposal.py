"""One way in which a file might be read."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from regretless_client.tables._reading import Reading, Shape


@dataclass(frozen=True)
class Proposal:
    shape: Shape
    description: str
    options: Iterable[tuple[str, str]]
    """Those that select it, besides --kind."""
    open: Callable[[], Reading]
    doubt: str | None = None
    """Why it cannot be taken without asking. Completes the sentence "…, but …"."""
    has_metric: bool = True

    def __str__(self) -> str:
        options = [("kind", self.shape), *self.options]
        typed = " ".join(
            f"--{option}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
            for option, value in options
        )
        doubt = f" (but {self.doubt})" if self.doubt else ""
        metric = "" if self.has_metric else "\n    with --metric loss or --metric reward"
        return f"  {self.description}{doubt}:\n    {typed}{metric}"
