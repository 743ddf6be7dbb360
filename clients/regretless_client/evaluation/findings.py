"""What an evaluation finds, before it is printed or drawn."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from regretless_client import RegretlessError
from regretless_client.sim.regret import Floats

CURVE_POINTS = 50
LOGGED_POLICY = "logged policy"
EVEN_SPLIT = "even split"

Start = Literal["fresh", "taught"]
"""Whether a learner learned from its own choices, or from the logged ones."""


class EvaluationError(RegretlessError):
    """The evaluation cannot be run as asked. The message is for the user."""


class Unsupported(Exception):
    """The log cannot support an answer. `code` is for programs, and `detail` for people."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.note = Note(code, detail)


class Note(NamedTuple):
    code: str
    detail: str


class Estimate(NamedTuple):
    """A value and its 95% interval. It has none if it is exact, or if none can be worked out."""

    value: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What one policy would have earned, or why the log cannot say."""

    name: str
    role: Literal["logged", "even", "learner", "arm"]
    start: Start | None = None
    rows: int
    """Those in which an arm was played, or from which a learner learned."""
    effective_rows: float | None = None
    mean: Estimate | None = None
    difference: Estimate | None = None
    """The mean less the logged policy's, over the same rows."""
    curve: Floats | None = None
    """The running mean at CURVE_POINTS even steps through the log."""
    refusal: Note | None = None

    @property
    def label(self) -> str:
        return f"{self.name}, {self.start}" if self.start else self.name


@dataclass(kw_only=True)
class Evaluation:
    rows: int = 0
    measure: str | None = None
    """None if the log was refused before it was read."""
    higher_is_better: bool = False
    is_exact: bool = False
    findings: list[Finding] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    refusal: Note | None = None
    """Why no other policy can be compared with the logged one."""

    def ranked_arms(self) -> list[Finding]:
        """The best first, and those with no estimate last."""
        sign = -1 if self.higher_is_better else 1
        arms = [finding for finding in self.findings if finding.role == "arm"]
        return sorted(
            arms, key=lambda arm: (0, sign * arm.mean.value) if arm.mean else (1, -arm.rows)
        )

    def is_clearly_better(self, finding: Finding) -> bool:
        if not (finding.difference and finding.difference.interval):
            return False
        low, high = finding.difference.interval
        return low > 0 if self.higher_is_better else high < 0

    def policies(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.role != "arm"]
