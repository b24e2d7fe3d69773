"""A motion stream that needs no weights: histograms and moments of optical flow."""

import numpy as np
from PIL import Image, ImageFilter

from alsonet.video.files import Timeline
from alsonet.video.reading import Wanted

SIDE = 64
STEP_SECONDS = 0.125
DIRECTIONS = 8
GRIDS = (1, 2, 4)


class FlowBackbone:
    """Describes the change between two frames an eighth of a second apart."""

    arithmetic = None

    def __init__(self, count: int) -> None:
        self.count = count

    def wanted(self, timeline: Timeline) -> Wanted:
        middles = np.array(timeline.middles(self.count))
        return Wanted(middles[:, None] + [-STEP_SECONDS / 2, STEP_SECONDS / 2])

    def prepare(self, picture: Image.Image) -> np.ndarray:
        small = picture.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        return np.asarray(small.filter(ImageFilter.GaussianBlur(1.5)), np.float32) / 255

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        """From pairs of small grey frames: [vectors, 2, SIDE, SIDE]."""
        before, after = inputs[:, 0], inputs[:, 1]
        change = after - before
        slope_y, slope_x = np.gradient((before + after) / 2, axis=(1, 2))
        # Normal flow: the movement across each edge that explains its change, in pixels.
        speed = -change / (slope_x**2 + slope_y**2 + 1e-3)
        flow_x, flow_y = speed * slope_x, speed * slope_y
        angles = np.arange(DIRECTIONS)[:, None, None] * 2 * np.pi / DIRECTIONS
        along = np.cos(angles) * flow_x[:, None] + np.sin(angles) * flow_y[:, None]
        signed_change = np.stack([change, -change], axis=1)
        maps = np.maximum(np.concatenate([along, 4 * signed_change], axis=1), 0)
        cells = [np.sqrt(_pool(maps, grid)) for grid in GRIDS]
        return np.concatenate([*cells, _moments(flow_x, flow_y)], axis=1)


def _pool(maps: np.ndarray, grid: int) -> np.ndarray:
    """Means of [pairs, channels, SIDE, SIDE] over a grid x grid tiling, flattened."""
    tiles = maps.reshape(len(maps), -1, grid, SIDE // grid, grid, SIDE // grid)
    return np.asarray(tiles.mean(axis=(3, 5))).reshape(len(maps), -1)


def _moments(flow_x: np.ndarray, flow_y: np.ndarray) -> np.ndarray:
    """Drift, expansion and turning about the centre of the movement: [pairs, 4]."""
    weight = flow_x**2 + flow_y**2
    weight = weight / (weight.sum(axis=(1, 2), keepdims=True) + 1)
    y, x = np.mgrid[:SIDE, :SIDE]
    x = x - (weight * x).sum(axis=(1, 2), keepdims=True)
    y = y - (weight * y).sum(axis=(1, 2), keepdims=True)
    radius = np.hypot(x, y) + 1
    outward, around = (flow_x * x + flow_y * y) / radius, (flow_y * x - flow_x * y) / radius
    fields = np.stack([flow_x, flow_y, outward, around], axis=1)
    return np.asarray((fields * weight[:, None]).sum(axis=(2, 3)))
