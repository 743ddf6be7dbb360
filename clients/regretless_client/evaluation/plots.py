"""One figure: each policy's mean and interval on the left, and its running mean on the right."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from regretless_client.evaluation.findings import CURVE_POINTS, Evaluation, Finding
from regretless_client.evaluation.report import headline, verdict
from regretless_client.sim.plots import colour_of, new_figure
from regretless_client.sim.report import printable

MOST_ARMS_DRAWN = 15
_GREYS = {"logged": "black", "even": "0.6", "arm": "0.35"}
_BEST_ARM = "darkmagenta"


def save_figure(name: str, evaluation: Evaluation, path: Path) -> None:
    arms = evaluation.ranked_arms()
    findings = [*evaluation.policies(), *arms[:MOST_ARMS_DRAWN]]
    learners = list(dict.fromkeys(each.name for each in findings if each.role == "learner"))
    colours = [_GREYS.get(each.role) or colour_of(learners.index(each.name)) for each in findings]
    with new_figure(path, (12, max(4.5, 2 + 0.27 * len(findings)))) as figure:
        lines = textwrap.wrap(printable(verdict(evaluation)), 130)
        figure.suptitle("\n".join([headline(name, evaluation), *lines]), fontsize="medium")
        if not findings:
            return
        has_curves = not evaluation.refusal
        axes = figure.add_subplot(1, 1 + has_curves, 1, xlabel=f"mean {evaluation.measure}")
        title = "Exact means" if evaluation.is_exact else "Means, with 95% intervals"
        if len(arms) > MOST_ARMS_DRAWN:
            title += f" (the best {MOST_ARMS_DRAWN} of {len(arms):,} arms)"
        axes.set_title(title)
        _draw_means(axes, findings, colours)
        if has_curves:
            axes = figure.add_subplot(1, 2, 2, title="Mean so far", xlabel="row of the log")
            _draw_curves(axes, findings, colours, evaluation)
            figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def _draw_means(axes: Axes, findings: Sequence[Finding], colours: Sequence[str]) -> None:
    for place, (finding, colour) in enumerate(zip(findings, colours, strict=True)):
        if finding.refusal:
            style: dict[str, Any] = {"ha": "right", "va": "center", "color": "0.5"}
            axes.text(
                0.98, place, finding.refusal.detail, style, transform=axes.get_yaxis_transform()
            )
        elif mean := finding.mean:
            if mean.interval:
                axes.plot(mean.interval, [place, place], color=colour, linewidth=2)
            face = "white" if finding.start == "taught" else colour
            axes.plot(mean.value, place, "o", color=colour, markerfacecolor=face)
            if finding.role == "logged":
                axes.axvline(mean.value, color=colour, linewidth=0.8, linestyle=":")
    axes.set_yticks(range(len(findings)), [printable(each.label, 30) for each in findings])
    axes.set_ylim(len(findings) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.grid(axis="x", alpha=0.25)
    if policies := sum(each.role != "arm" for each in findings):
        axes.axhline(policies - 0.5, color="0.8", linewidth=0.8)


def _draw_curves(
    axes: Axes, findings: Sequence[Finding], colours: Sequence[str], evaluation: Evaluation
) -> None:
    ends = np.linspace(0, evaluation.rows, CURVE_POINTS + 1)[1:]

    def draw(finding: Finding, style: str, colour: str) -> None:
        if finding.curve is not None:
            # The first few steps are mostly noise, and would flatten the rest.
            shown = slice(CURVE_POINTS // 10 - 1, None)
            label = printable(finding.label, 30)
            depth = 3 if finding.role == "logged" else 2  # An even split may lie just under it.
            axes.plot(
                ends[shown], finding.curve[shown], style, color=colour, label=label, zorder=depth
            )

    for finding, colour in zip(findings, colours, strict=True):
        if finding.role != "arm":
            draw(finding, "--" if finding.start == "taught" else "-", colour)
        elif finding.difference and (evaluation.is_exact or evaluation.is_clearly_better(finding)):
            draw(replace(finding, name=f"best arm: {finding.name}"), ":", _BEST_ARM)
            break
    axes.set_xlim(0, evaluation.rows)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.grid(alpha=0.25)
