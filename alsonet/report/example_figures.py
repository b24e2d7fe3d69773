"""Figures of single clips: attention, captions beside frames, and templates.

Figures go into git, so they number their clips. Only Fig. 8, which git ignores, names them.
"""

from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from alsonet.report.style import BLUE, GREY, ORANGE, new_figure
from alsonet.store.examples import Example

STREAM_COLOURS = {"appearance": ORANGE, "motion": BLUE}
TEMPLATE_MODELS = {"intra-inter": ORANGE, "alsonet": BLUE}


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
    figure.supxlabel("Upper line: the caption. Lower line: its template.", fontsize="medium")
    return figure
