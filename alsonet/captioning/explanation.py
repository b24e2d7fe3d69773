"""One picture of how a clip got its caption."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from PIL import Image

from alsonet.captioning.figure_style import BLUE, GREY, STYLE, new_figure, save_figure
from alsonet.captioning.results import Result
from alsonet.decoding.generator import Caption
from alsonet.video.frames import film_strip

FRAMES, FRAME_SIZE = 8, (200, 150)


def draw_explanation(
    path: Path, video: Path, result: Result, caption: Caption, attention: Mapping[str, np.ndarray]
) -> None:
    frames = film_strip(video, FRAMES, FRAME_SIZE)
    passes = [*caption.earlier_passes, caption]
    heights = [1.0, 0.45 + 0.27 * len(passes), 0.9 + 0.17 * max(6, len(caption.words))]
    with matplotlib.rc_context(STYLE):
        figure = new_figure(sum(heights))
        top, middle, bottom = figure.subfigures(3, 1, squeeze=False, height_ratios=heights)[:, 0]
        _frames(top.subplots(), frames, result)
        _passes(middle.subplots(), passes)
        verbs, *streams = bottom.subplots(1, 1 + len(attention))
        _verbs(verbs, result.verbs)
        _attention(streams, _attending_words(caption), attention)
        save_figure(figure, path)


def _attending_words(caption: Caption) -> Sequence[str]:
    """Attention has a row for each place of the template, which `consensus` need not follow."""
    pairs = zip_longest(caption.template, caption.words)
    follows = all(word and slot in ("<mask>", word) for slot, word in pairs)
    return caption.words if follows else caption.template


def _frames(axes: Axes, frames: Image.Image, result: Result) -> None:
    axes.imshow(frames)
    axes.set_title(f"{result.caption}  (confidence {result.confidence:.2f})", fontsize=10)
    axes.axis("off")


def _passes(axes: Axes, passes: Sequence[Caption]) -> None:
    probabilities = np.full((len(passes), max(len(each.words) for each in passes)), np.nan)
    for values, each in zip(probabilities, passes, strict=True):
        values[: len(each.words)] = np.where(
            np.equal(each.words, "<mask>"), np.nan, each.probabilities
        )
    axes.imshow(probabilities, cmap="Blues", vmin=0, vmax=2, aspect="auto")
    size = min(8, 60 / probabilities.shape[1])
    for row, each in enumerate(passes):
        for column, word in enumerate(each.words):
            label = "_" if word == "<mask>" else f"{word} {probabilities[row, column]:.2f}"
            axes.text(column, row, label, ha="center", va="center", fontsize=size - 1)
    later = [f"pass {n}" for n in range(1, len(passes))]
    axes.set_yticks(range(len(passes)), ["template", *later] if later else ["one pass"])
    axes.set(xticks=[], title="Each pass's words, and their probabilities")
    axes.spines[:].set_visible(False)


def _verbs(axes: Axes, verbs: Mapping[str, float]) -> None:
    axes.barh(list(verbs), list(verbs.values()), color=BLUE)
    axes.set(xlim=(0, 1), title="Likeliest verbs", xlabel="Probability")
    axes.invert_yaxis()
    if not verbs:
        axes.set_yticks([])
        axes.text(0.5, 0, "This model predicts none", ha="center", color=GREY)


def _attention(
    panels: Sequence[Axes], words: Sequence[str], attention: Mapping[str, np.ndarray]
) -> None:
    most = max(weights.max() for weights in attention.values())
    for axes, (stream, weights) in zip(panels, attention.items(), strict=True):
        image = axes.imshow(weights, cmap="Oranges", vmin=0, vmax=most, aspect="auto")
        axes.set_yticks(range(len(words)), words)
        axes.set_xticks([0, weights.shape[1] - 1], ["start", "end"])
        axes.set(title=f"Attention on {stream}", xlabel="Time")
    axes.figure.colorbar(image, ax=axes)
