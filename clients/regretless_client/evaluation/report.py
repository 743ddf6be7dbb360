"""An evaluation as a table for people and as JSON for programs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from regretless_client.evaluation.findings import (
    EVEN_SPLIT,
    LOGGED_POLICY,
    Estimate,
    Evaluation,
    Finding,
    Note,
)
from regretless_client.evaluation.policies import FEWEST_EFFECTIVE_ROWS, MOST_UNSEEN
from regretless_client.evaluation.replay import FEWEST_ROUNDS
from regretless_client.sim.environment import Fields
from regretless_client.sim.report import printable

MOST_ARMS_SHOWN = 40
_REFUSALS = {
    "too_few_rows": "it has few rows, or a few with tiny probabilities outweigh the rest, so that "
    f"they are worth under {FEWEST_EFFECTIVE_ROWS}. More exploration would measure it.",
    "not_covered": f"for over {MOST_UNSEEN:.0%} of the rows, the log has nothing like its choice. "
    "An arm was not yet or no longer on offer (try --from and --to), had almost no chance, or lost "
    "its outcomes. Or the probabilities are too high.",
    "replay_too_short": f"the log can supply under {FEWEST_ROUNDS} of a learner's own choices. "
    "That number is about the rows times the smallest probability.",
}
_STARTS = {
    "fresh": "starts from nothing and learns only from its own choices. The log, and --rounds, "
    "allow just the rows shown. So this is its mean on that much traffic, exploring included. "
    "With all the traffic, it would learn sooner.",
    "taught": "learns from the logged decisions, as in an import, and is scored on each row before "
    "it learns it. The logged policy did its exploring, so it may earn less or more live.",
}


def headline(name: str, evaluation: Evaluation) -> str:
    if not evaluation.measure:
        return printable(name)
    measure = f"mean {evaluation.measure}, {_better(evaluation)} is better"
    return f"{printable(name)}: {evaluation.rows:,} rows; {measure}"


def _better(evaluation: Evaluation) -> str:
    return "higher" if evaluation.higher_is_better else "lower"


def verdict(evaluation: Evaluation) -> str:
    if refusal := evaluation.refusal:
        return f"This log cannot say what another policy would have earned. {refusal.detail}"
    arms = [arm for arm in evaluation.ranked_arms() if arm.mean]
    if evaluation.is_exact:
        best = next((f" The best arm is {arm.name!r}." for arm in arms if arm.difference), "")
        return f"Every arm's outcome is known, so the figures are exact for these rows.{best}"
    findings = [*evaluation.policies(), *arms]
    if ahead := [repr(each.label) for each in findings if evaluation.is_clearly_better(each)]:
        more = f" and {len(ahead) - 5} more" if len(ahead) > 5 else ""
        luck = f" With {len(arms):,} arms, some may look so by chance." if len(arms) > 9 else ""
        return f"Clearly better than the logged policy: {', '.join(ahead[:5])}{more}.{luck}"
    if all(low <= 0 <= high for low, high in _differences(arms)):
        return "This log cannot tell any arm from the logged policy: the intervals are too wide."
    return "Nothing is clearly better than the logged policy."


def _differences(findings: list[Finding]) -> list[tuple[float, float]]:
    return [
        each.difference.interval
        for each in findings
        if each.difference and each.difference.interval
    ]


def as_text(name: str, evaluation: Evaluation) -> Group:
    return Group(
        Text(headline(name, evaluation), style="bold"),
        Text(printable(verdict(evaluation))),
        *([_table(evaluation)] if evaluation.findings else []),
        *(Text(f"Note: {printable(note.detail)}") for note in evaluation.notes),
        *(Text(line, style="dim") for line in _legend(evaluation)),
    )


def _table(evaluation: Evaluation) -> Table:
    number = _number_format(evaluation)
    baseline = EVEN_SPLIT if evaluation.is_exact else LOGGED_POLICY

    def interval(estimate: Estimate | None, sign: str = "") -> str:
        return " to ".join(number(end, sign) for end in (estimate and estimate.interval) or ())

    def against(finding: Finding) -> str:
        difference = finding.difference
        return interval(difference, "+") or (number(difference.value, "+") if difference else "")

    cells: dict[str, Callable[[Finding], str]] = {
        "Rows": lambda each: f"{each.rows:,}",
        "Worth": _worth,
        "Mean": lambda each: number(each.mean.value, "") if each.mean else "",
        "95% interval": lambda each: each.refusal.detail if each.refusal else interval(each.mean),
        f"Less {baseline}": against,
    }
    if not _has_uneven_weights(evaluation):
        del cells["Worth"]
    if evaluation.is_exact:
        del cells["95% interval"]
    cells = {title: cell for title, cell in cells.items() if any(map(cell, evaluation.findings))}
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Policy or arm", overflow="fold", min_width=13)
    for title in cells:
        table.add_column(title, justify="right", overflow="fold")
    arms = evaluation.ranked_arms()
    for section in (evaluation.policies(), arms[:MOST_ARMS_SHOWN]):
        for finding in section:
            table.add_row(
                Text(printable(finding.label, 60)), *(cell(finding) for cell in cells.values())
            )
        table.add_section()
    if len(arms) > MOST_ARMS_SHOWN:
        table.caption = f"--json has the other {len(arms) - MOST_ARMS_SHOWN:,} arms."
    return table


def _worth(finding: Finding) -> str:
    return "" if finding.effective_rows is None else f"{finding.effective_rows:,.0f}"


def _has_uneven_weights(evaluation: Evaluation) -> bool:
    return any(0 < (arm.effective_rows or 0) < 0.9 * arm.rows for arm in evaluation.ranked_arms())


def _number_format(evaluation: Evaluation) -> Callable[[float, str], str]:
    """Decimals enough for three digits of a typical mean, and two of the narrowest interval."""
    means = [finding.mean for finding in evaluation.findings if finding.mean]
    sizes = [
        float(np.median([abs(mean.value) for mean in means] or [1]))
        / (100 if evaluation.is_exact else 10)
    ]
    sizes += [mean.interval[1] - mean.interval[0] for mean in means if mean.interval]
    decimals = 1 - math.floor(math.log10(min(filter(None, sizes), default=1)))
    style = ".2e" if decimals > 8 else f",.{max(decimals, 0)}f"
    return lambda value, sign: f"{value:{sign}z{style}}"


def _legend(evaluation: Evaluation) -> Iterator[str]:
    if _has_uneven_weights(evaluation):
        yield "Worth is the effective sample size: how many rows of even weight would say as much."
    for start in dict.fromkeys(each.start for each in evaluation.findings if each.mean):
        if start:
            yield f"A {start} learner {_STARTS[start]}"
    for code, words in dict.fromkeys(each.refusal for each in evaluation.findings if each.refusal):
        if code in _REFUSALS:
            yield f"{words.capitalize()}: {_REFUSALS[code]}"


def as_json(name: str, evaluation: Evaluation) -> Fields:
    return {
        "log": name,
        "rows": evaluation.rows,
        "measure": evaluation.measure,
        "better": evaluation.measure and _better(evaluation),
        "exact": evaluation.is_exact,
        "refusal": _plain(evaluation.refusal),
        "notes": [_plain(note) for note in evaluation.notes],
        "policies": [_finding(each) for each in evaluation.policies()],
        "arms": [_finding(each) for each in evaluation.ranked_arms()],
    }


def _finding(finding: Finding) -> Fields:
    return {field.name: _plain(getattr(finding, field.name)) for field in fields(finding)}


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return [None if math.isnan(each) else each for each in value.tolist()]
    return value._asdict() if isinstance(value, Note | Estimate) else value
