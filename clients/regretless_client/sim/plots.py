"""One figure: regret over time above, and each algorithm's traffic below."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.typing import RcKeyType
from numpy.typing import ArrayLike

from regretless_client.sim.intervals import Estimate
from regretless_client.sim.report import conditions, headline, printable
from regretless_client.sim.simulation import Result, Simulation

STYLE: dict[RcKeyType, object] = {
    "text.parse_math": False,  # A name such as "$5 or $10" is not a formula.
    "text.usetex": False,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "savefig.dpi": 110,
}
# Paler than the algorithms' colours, which share the figure.
ARM_COLOURS = matplotlib.colormaps["Set3"]([0, 3, 4, 5, 6, 2, 7, 9, 11])
OTHER_ARMS_COLOUR = "0.85"
PANELS_A_ROW = 5


def draw_estimate(axes: Axes, x: ArrayLike, estimate: Estimate, colour: str, label: str) -> None:
    """The mean as a line, and its interval as a band."""
    axes.plot(x, estimate.mean, color=colour, label=label)
    if estimate.margin is not None:
        low, high = estimate.mean - estimate.margin, estimate.mean + estimate.margin
        axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)


def colour_of(number: int) -> str:
    """The first ten algorithms get strong colours, and the next ten get pale versions of them."""
    return to_hex(matplotlib.colormaps["tab20"](2 * number % 20 + number // 10 % 2))


@contextmanager
def new_figure(path: Path, size: tuple[float, float]) -> Iterator[Figure]:
    """A figure in our style, which is saved when the block ends."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=size, layout="constrained")
        yield figure
        figure.savefig(path)


def save_figure(simulation: Simulation, results: Sequence[Result], path: Path) -> None:
    rows = math.ceil(len(results) / PANELS_A_ROW) if simulation.environment.arms else 0
    with new_figure(path, (12, 4.6 + 2.6 * rows)) as figure:
        figure.suptitle("\n".join([headline(simulation), *conditions(simulation)]))
        heights = [4.2, 2.6 * rows] if rows else [4.2]
        grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
        _draw_regret(figure.add_subfigure(grid[0]), simulation, results)
        if rows:
            _draw_traffic(figure.add_subfigure(grid[1]), simulation, results, rows)


def _draw_regret(figure: SubFigure, simulation: Simulation, results: Sequence[Result]) -> None:
    titles = {"pseudo": "Pseudo-regret, against the best fixed choice"}
    if not all(np.allclose(r.regrets["pseudo"].runs, r.regrets["dynamic"].runs) for r in results):
        titles["dynamic"] = "Dynamic regret, against each round's best"
    if not simulation.environment.arms:
        titles = {"dynamic": "Dynamic regret, against each round's best point"}
    rounds = simulation.checkpoints
    for place, (name, title) in enumerate(titles.items(), start=1):
        axes = figure.add_subplot(1, len(titles), place, title=title, xlabel="round")
        axes.margins(x=0)
        axes.grid(alpha=0.25)
        for number, result in enumerate(results):
            label = printable(result.algorithm.label, 40)
            draw_estimate(axes, rounds, result.regrets[name], colour_of(number), label)
    axes = figure.axes[0]
    # Fit the axis to the measured curves. A loose bound may run off the top, rather than flatten
    # them.
    bottom, top = axes.get_ylim()
    for number, result in enumerate(results):
        if result.bound is not None:
            label = f"{printable(result.algorithm.label, 40)}: bound"
            axes.plot(rounds, result.bound, color=colour_of(number), linestyle=":", label=label)
    axes.set_ylim(bottom, min(axes.dataLim.ymax * 1.05, 2 * top) if top > 0 else None)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def _draw_traffic(
    figure: SubFigure, simulation: Simulation, results: Sequence[Result], rows: int
) -> None:
    arms = simulation.environment.arms
    by_traffic = np.argsort(-np.sum([result.shares.sum(axis=0) for result in results], axis=0))
    named, others = np.sort(by_traffic[: len(ARM_COLOURS)]), by_traffic[len(ARM_COLOURS) :]
    edges = np.linspace(0, simulation.schedule.rounds, simulation.schedule.periods + 1)
    columns = math.ceil(len(results) / rows)
    for place, result in enumerate(results):
        axes = figure.add_subplot(rows, columns, place + 1, ylim=(0, 1), xlabel="round")
        shares = np.vstack([result.shares, result.shares[-1]]).T
        layers = axes.stackplot(
            edges,
            [*shares[named], shares[others].sum(axis=0)],
            colors=[*ARM_COLOURS[: len(named)], OTHER_ARMS_COLOUR],
            step="post",
            linewidth=0,
        )
        axes.set_title(printable(result.algorithm.label, 40).replace(":", "\n"))
        axes.margins(x=0)
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if place % columns:
            axes.tick_params(labelleft=False)
        else:
            axes.set_ylabel("share of traffic")
    labels = [printable(arms[arm], 30) for arm in named]
    if len(others):
        labels.append(f"{len(others)} more")
    figure.legend(layers[: len(labels)], labels, loc="outside right center", reverse=True)
