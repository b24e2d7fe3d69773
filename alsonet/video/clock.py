"""Put recordings that were joined end to end on one clock."""

import numpy as np

JOINABLE = ("mpegts", "mpeg", "flv", "ogg")  # containers that survive being joined byte for byte
LONGEST_PAUSE = 10  # seconds, as in FFmpeg; or that many usual gaps between frames, if longer


def on_one_clock(decoded: np.ndarray, start: int, tick: float) -> np.ndarray | None:
    """A stamp for each packet, from `start`, with no break. None if the clock has no break.

    A recording begins where the packets' decoding stamps go back, or leap.
    """
    gaps = np.diff(decoded)
    usual = int(np.median(gaps[gaps > 0])) if (gaps > 0).any() else round(1 / tick)
    breaks = (gaps < 0) | (gaps > LONGEST_PAUSE * max(usual, 1 / tick))
    return np.cumsum([start, *np.where(breaks, usual, gaps)]) if breaks.any() else None
