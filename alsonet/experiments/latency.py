"""Latency of each row: one clip a call, warm, from features, rescoring included."""

from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from alsonet.diagnostics.timing import seconds_each
from alsonet.experiments.table_plan import Table
from alsonet.model_folder import TrainedModel
from alsonet.store.features import Features

MAX_CLIPS = 100


def measure_latency(
    table: Table, models: Path, features: Features, clips: list[str]
) -> dict[str, dict[str, float]]:
    """The median over clips in milliseconds, with its quartiles."""
    results = {}
    for name, row in tqdm(table.rows.items(), "timing", unit="row"):
        model = TrainedModel.load(models / row.model)
        generator = model.generator(model.card.decode.model_copy(update=row.decode))
        frames = model.card.architecture.network.frames
        calls = [
            partial(generator.generate, features.take([clip], frames), row.decoder)
            for clip in clips[:MAX_CLIPS]
        ]
        seconds_each(calls)  # warms up each shape
        low, middle, high = (1000 * np.percentile(seconds_each(calls), [25, 50, 75])).round(2)
        results[name] = {"latency_ms": middle, "latency_ms_q1": low, "latency_ms_q3": high}
    return results
