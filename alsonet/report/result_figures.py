"""Figures of numbers: the sweep, latency and training curves."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alsonet.report.style import BLUE, GREEN, GREY, ORANGE, new_figure
from alsonet.report.tables import HEADINGS, Results


def sweep_figure(results: Results) -> Figure:
    """Fig. 5, with 95% intervals."""
    table = pd.DataFrame(results).T.astype(float)
    figure = new_figure(1.9)
    for metric, axes in zip(
        ("bleu4", "meteor", "rouge_l", "cider"), figure.subplots(1, 4), strict=True
    ):
        axes.plot(table.index, table[metric], "o-", color=BLUE, markersize=3.5)
        if f"{metric}_low" in table:
            low, high = table[f"{metric}_low"], table[f"{metric}_high"]
            axes.fill_between(table.index, low, high, color=BLUE, alpha=0.15, linewidth=0)
        axes.set(title=HEADINGS[metric], xlabel="\N{GREEK SMALL LETTER LAMDA}\N{SUBSCRIPT TWO}")
    return figure


def latency_figure(results: Results) -> Figure:
    """Fig. 6: medians, with quartiles as whiskers."""
    table = pd.DataFrame(results).T
    figure = new_figure(0.7 + 0.2 * len(table))
    axes, median = figure.subplots(), table["latency_ms"]
    special = {"ar": GREY, "nacf-mp-npd": ORANGE, "alsonet-plus": GREEN}
    colours = [special.get(row, BLUE) for row in table.index]
    whiskers = [median - table["latency_ms_q1"], table["latency_ms_q3"] - median]
    bars = axes.barh(table.index, median, xerr=whiskers, color=colours, error_kw={"linewidth": 0.8})
    axes.bar_label(bars, [f"{value:.1f}" for value in median], padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xlabel("Milliseconds a clip (median and quartiles)")
    return figure


def curves_figure(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each logged name, from each model's table of (epoch, curve, value)."""
    names = list(dict.fromkeys(name for table in [*curves.values()][::-1] for name in table.curve))
    rows = -(-len(names) // 4)
    figure = new_figure(0.4 + 1.4 * rows)
    lines = {}
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, 4, number, title=name.replace("_", " "), xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        for (model, table), colour in zip(curves.items(), (GREEN, ORANGE, BLUE), strict=False):
            points = table[table.curve == name]
            (lines[model],) = axes.plot(
                points.epoch, points.value, ".-", color=colour, markersize=2
            )
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
    return figure
