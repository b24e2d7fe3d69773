"""How every figure looks and is saved."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from alsonet.common.files import atomic

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#e69f00", "#009e73", "#6b6b6b"  # safe for colour blindness
WIDTH = 7.0  # inches: a two-column page
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a caption is a dollar sign
}


def use_style() -> None:
    matplotlib.rcParams.update(STYLE)


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    with atomic(path) as scratch:
        figure.savefig(scratch, format="png", dpi=220, metadata={"Software": None})
