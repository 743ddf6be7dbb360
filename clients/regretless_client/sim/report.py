"""Results as a table for people and as JSON for programs."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from regretless_client.sim.environment import Fields
from regretless_client.sim.intervals import Estimate
from regretless_client.sim.regret import Floats
from regretless_client.sim.simulation import Result, Simulation


def printable(text: str, longest: int = 1000) -> str:
    """Escape control characters, so that a name from a user's file cannot command the terminal."""
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    return shown if len(shown) <= longest else f"{shown[: longest - 1]}…"


def headline(simulation: Simulation) -> str:
    seeds, arms = len(simulation.seeds), len(simulation.environment.arms)
    parameters = len(simulation.environment.parameters)
    size = f"{arms:,} arms" if arms else f"{parameters} parameter{'s' * (parameters > 1)}"
    return (
        f"{printable(simulation.name)}: {size}, "
        f"{simulation.schedule.rounds:,} rounds, {seeds} seed{'s' * (seeds > 1)}"
    )


def conditions(simulation: Simulation) -> list[str]:
    """Each way in which feedback was not learned before the next select."""
    schedule = simulation.schedule
    notes = []
    if schedule.delay:
        notes.append(f"Feedback arrives {schedule.delay:,} rounds late.")
    if schedule.drop:
        notes.append(f"Each feedback is lost with probability {schedule.drop:g}.")
    if schedule.batch > 1:
        notes.append(
            f"For speed, {schedule.batch:,} rounds are decided at a time, "
            "with no learning in between."
        )
    return notes


def as_text(simulation: Simulation, results: Sequence[Result]) -> Group:
    introduction = [printable(simulation.environment.summary), *conditions(simulation)]
    legend = ["Regret, lower is better; ± is a 95% interval over seeds."]
    tables = [_regret_table(results)]
    if simulation.environment.arms:
        tables.append(_traffic_table(simulation, results))
        legend += [
            "Expected: mean realised regret against the best fixed choice. Pseudo: the same",
            "on mean losses. Dynamic: against each round's best. Bound: proven, on pseudo.",
        ]
    else:
        tables[0].columns = [c for c in tables[0].columns if c.header in ("Algorithm", "Dynamic")]
        legend.append("Dynamic: on mean losses, against each round's best point.")
    if kept := [name for result in results for name in result.problems]:
        legend.append(f"Kept on the server: {', '.join(kept)}")
    return Group(
        Text(headline(simulation), style="bold"),
        *map(Text, introduction),
        *tables,
        *([_figure_table(results)] if any(result.figures for result in results) else []),
        *(Text(line, style="dim") for line in legend),
    )


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Algorithm", overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def _regret_table(results: Sequence[Result]) -> Table:
    table = _table("Expected", "Realised", "Pseudo", "Dynamic", "Bound")
    largest = max(abs(e.runs[:, -1]).max() for result in results for e in result.regrets.values())
    # Choose a unit and decimals that show the largest regret with at least three digits, and keep
    # the columns narrow at any scale.
    magnitude = math.floor(math.log10(largest)) if largest > 1e-12 else 2
    exponent = 0 if -1 <= magnitude <= 3 else magnitude // 3 * 3
    decimals = max(0, 2 - magnitude + exponent)
    if exponent:
        table.title = f"Regret in units of {10**exponent:,}"

    def number(value: float) -> str:
        return f"{value / 10**exponent:z,.{decimals}f}"

    def interval(estimate: Estimate) -> str:
        margin = "" if estimate.margin is None else f" ± {number(estimate.margin[-1])}"
        return number(estimate.mean[-1]) + margin

    for result in results:
        realised = result.regrets["realised"].runs[:, -1]
        table.add_row(
            Text(printable(result.algorithm.label)),
            interval(result.regrets["realised"]),
            " to ".join(dict.fromkeys([number(realised.min()), number(realised.max())])),
            interval(result.regrets["pseudo"]),
            interval(result.regrets["dynamic"]),
            "" if result.bound is None else number(result.bound[-1]),
        )
    return table


def _traffic_table(simulation: Simulation, results: Sequence[Result]) -> Table:
    table = _table("Feedback", "Most played in the last tenth", "Share")
    for result in results:
        shares = result.shares[-math.ceil(len(result.shares) / 10) :].mean(axis=0)
        table.add_row(
            Text(printable(result.algorithm.label)),
            result.algorithm.feedback,
            Text(printable(simulation.environment.arms[shares.argmax()], 40)),
            f"{shares.max():.0%}",
        )
    return table


def _figure_table(results: Sequence[Result]) -> Table:
    headings = list(dict.fromkeys(name for result in results for name in result.figures))
    table = _table(*headings)
    table.caption = "Medians over seeds"
    for result in results:
        cells = (_median(result.figures.get(name, np.empty(0))) for name in headings)
        table.add_row(Text(printable(result.algorithm.label)), *cells)
    return table


def _median(figures: Floats) -> str:
    """Of the runs that gave the figure, and how many those are unless all did."""
    given = figures[~np.isnan(figures)]
    if not len(given):
        return ""
    median = float(np.median(given))
    text = f"{median:,.0f}" if abs(median) >= 100 else f"{median:.3g}"
    return text if len(given) == len(figures) else f"{text} ({len(given)} of {len(figures)})"


def as_json(simulation: Simulation, results: Sequence[Result]) -> Fields:
    return {
        "environment": simulation.name,
        "arms": list(simulation.environment.arms),
        **asdict(simulation.schedule),
        "seeds": list(simulation.seeds),
        "notes": conditions(simulation),
        "checkpoints": simulation.checkpoints.tolist(),
        "results": [_result_as_json(result) for result in results],
    }


def _result_as_json(result: Result) -> Fields:
    return {
        "algorithm": result.algorithm.label,
        "options": dict(result.algorithm.options),
        "feedback": result.algorithm.feedback,
        "realised": result.regrets["realised"].runs[:, -1].tolist(),
        "expected": _estimate_as_json(result.regrets["realised"]),
        "pseudo": _estimate_as_json(result.regrets["pseudo"]),
        "dynamic": _estimate_as_json(result.regrets["dynamic"]),
        "bound": None if result.bound is None else result.bound[-1],
        "shares": result.shares.round(4).tolist(),
        "problems": list(result.problems),
        "figures": {
            name: [None if math.isnan(each) else each for each in figures.tolist()]
            for name, figures in result.figures.items()
        },
    }


def _estimate_as_json(estimate: Estimate) -> Fields:
    mean, margin = estimate.mean[-1], estimate.margin
    return {
        "mean": mean,
        "interval": None if margin is None else [mean - margin[-1], mean + margin[-1]],
        "runs": estimate.runs[:, -1].tolist(),
        "curve": estimate.mean.tolist(),
    }
