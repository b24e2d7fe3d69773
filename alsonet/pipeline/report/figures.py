"""The paper's figures, and the training curves.

Figures go into git, so they number their clips. Only Fig. 8, which git ignores, names them.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import blended_transform_factory
from PIL import Image

from alsonet.captioning.figure_style import BLUE, GREEN, GREY, ORANGE, new_figure
from alsonet.pipeline.report.examples import Example
from alsonet.pipeline.report.findings import Measurement
from alsonet.pipeline.report.tables import HEADINGS, Results

STREAM_COLOURS = {"appearance": ORANGE, "motion": BLUE}
TEMPLATE_MODELS = {"intra-inter": ORANGE, "alsonet": BLUE}
LATENCY_COLOURS = {"ar": GREY, "nacf-mp-npd": ORANGE}
CURVE_STYLES = (GREEN, 3.2), (ORANGE, 2.1), (BLUE, 1.0)  # ever thinner, so that none is hidden
NOT_LOSSES = {
    "validation_cider": "validation CIDEr",
    "learning_rate": "learning rate",
    "matching": "matching",
    "matching_shuffled": "matching, shuffled",
}
LATENCY_LABELS = {
    GREY: "The teacher, word by word",
    ORANGE: "NACF",
    BLUE: "ALSO-Net, with each decoder",
}


def findings_figure(found: Sequence[Measurement]) -> Figure:
    """Each of the paper's gains beside ours. It is narrow, so that a phone can show it."""
    changes = list(dict.fromkeys(each.change for each in found))
    figure = new_figure(0.85 + 0.15 * len(found) + 0.22 * len(changes), width=5)
    axes, place, ticks = figure.subplots(), 0.0, {}
    across = blended_transform_factory(figure.transFigure, axes.transData)
    for change in changes:
        axes.text(
            0.01,
            place,
            change,
            transform=across,
            va="center",
            weight="bold",
            in_layout=False,
            bbox={"color": "white", "pad": 1},
        )
        for each in (each for each in found if each.change == change):
            ours, place = each.ours, place + 1
            axes.plot(
                [ours.low, ours.high], [place] * 2, color=BLUE, linewidth=1.6, solid_capstyle="butt"
            )
            axes.plot(ours.value, place, "o", color=BLUE, markersize=4)
            if each.paper is not None:
                axes.plot(
                    each.paper, place, "D", color=ORANGE, markersize=4.5, fillstyle="none", mew=1.3
                )
            ticks[place] = f"{each.on}, {ours.seeds} seed{'s' * (ours.seeds > 1)}"
        place += 1.45
    axes.axvline(0, color=GREY, linewidth=0.7, zorder=0)
    axes.set_yticks(list(ticks), list(ticks.values()), color=GREY)
    axes.set(ylim=(place - 0.6, -0.7), xlabel="Gain in CIDEr")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    keys = {
        "Ours, with its 95% interval": Line2D([], [], marker="o", color=BLUE, markersize=4),
        "The paper's, quoted": Line2D(
            [], [], marker="D", color=ORANGE, markersize=4.5, fillstyle="none", linestyle=""
        ),
    }
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=2)
    return figure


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
    figure = new_figure(0.9 + 0.2 * len(table))
    axes, median = figure.subplots(), table["latency_ms"]
    colours = [LATENCY_COLOURS.get(row, BLUE) for row in table.index]
    keys = [Patch(color=c, label=label) for c, label in LATENCY_LABELS.items() if c in colours]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))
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
        title = NOT_LOSSES.get(name, f"{name} loss")
        axes = figure.add_subplot(rows, 4, number, title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        for (model, table), (colour, width) in zip(curves.items(), CURVE_STYLES, strict=False):
            points = table[table.curve == name]
            (lines[model],) = axes.plot(
                points.epoch,
                points.value,
                ".-",
                color=colour,
                linewidth=width,
                markersize=1.3 * width,
            )
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
    return figure


def attention_figure(examples: Sequence[Example]) -> Figure:
    """Fig. 7: for each word, the share of cross-attention on each stream."""
    figure, rows = new_figure(3.6), -(-len(examples) // 2)
    for number, example in enumerate(examples, 1):
        axes = figure.add_subplot(rows, 2, number, title=f"Clip {number}", ylim=(0, 1))
        trace = example.traces["alsonet"]
        places, width = np.arange(len(trace.words)), 0.8 / len(trace.attention)
        for order, (stream, shares) in enumerate(trace.attention.items()):
            centres = places - 0.4 + (order + 0.5) * width
            axes.bar(centres, shares, width, color=STREAM_COLOURS[stream], label=stream)
        axes.set_xticks(places, trace.words, rotation=30, ha="right", rotation_mode="anchor")
    figure.supylabel("Share of cross-attention", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def captions_figure(examples: Sequence[Example], frames_folder: Path) -> Figure:
    """Fig. 8: frames, with each model's caption and two references."""
    figure = new_figure(0.95 * len(examples))
    grid = figure.subplots(len(examples), 2, squeeze=False, width_ratios=(1, 1.15))
    for place, (example, (picture, text)) in enumerate(zip(examples, grid, strict=True), 1):
        picture.axis("off")
        text.axis("off")
        picture.set_title(f"Clip {place}: {example.clip}", loc="left", color=GREY, fontsize=7)
        if example.frames:
            with Image.open(frames_folder / example.frames) as frames:
                picture.imshow(frames)
        else:
            picture.text(0.5, 0.5, "no video", ha="center", color=GREY)
        lines = [(model, " ".join(trace.words)) for model, trace in example.traces.items()]
        lines += [("reference", reference) for reference in example.references[:2]]
        for number, (label, caption) in enumerate(lines):
            colour = {"alsonet": BLUE, "reference": GREY}.get(label, "black")
            for x, words in [(0, label), (0.18, shorten(caption, 58, placeholder=" ..."))]:
                text.text(x, 1 - 0.2 * number, words, color=colour, va="top", fontsize=7)
    return figure


def template_figure(examples: Sequence[Example]) -> Figure:
    """Fig. 9: each word's confidence. Under each word of the caption stands the template's."""
    figure = new_figure(0.3 + 1.3 * len(examples))
    grid = figure.subplots(len(examples), 2, squeeze=False, sharey=True)
    for number, (example, row) in enumerate(zip(examples, grid, strict=True), 1):
        for (model, colour), axes in zip(TEMPLATE_MODELS.items(), row, strict=True):
            trace = example.traces[model]
            places = np.arange(len(trace.words))
            axes.plot(places, trace.probabilities, "o-", color=colour, markersize=3)
            axes.fill_between(places, trace.probabilities, color=colour, alpha=0.2, linewidth=0)
            template = ["_" if word == "<mask>" else word for word in trace.template]
            labels = [f"{word}\n{slot}" for word, slot in zip(trace.words, template, strict=True)]
            axes.set_xticks(places, labels, fontsize=min(7, 55 / len(places)))
            axes.set(title=f"{model}: clip {number}", ylim=(0, 1.08))
    figure.supylabel("Confidence", fontsize="medium")
    figure.supxlabel(
        "Under each word of the caption stands that of its template; _ is a gap.", fontsize="medium"
    )
    return figure
