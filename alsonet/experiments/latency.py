"""Latency of each row: one clip a call, warm, from features, rescoring included."""

from functools import partial
from pathlib import Path

import numpy as np

from alsonet.bench.timing import median_seconds
from alsonet.consensus.whole_model import WholeModel
from alsonet.experiments.table_plan import Table
from alsonet.store.features import Features

MAX_CLIPS = 32
ROUNDS = 3


def measure_latency(
    table: Table, models: Path, features: Features, clips: list[str]
) -> dict[str, dict[str, float]]:
    """The median over clips in milliseconds, with its quartiles."""
    calls = {}
    for name, row in table.rows.items():
        model = WholeModel.load(models / row.model)
        generator = model.generator(model.decode.model_copy(update=row.decode))
        frames = model.card.architecture.network.frames
        calls[name] = [
            partial(generator.generate, features.take([clip], frames), row.decoder)
            for clip in clips[:MAX_CLIPS]
        ]
    results = {}
    for name, seconds in median_seconds(calls, ROUNDS).items():
        low, middle, high = np.percentile(1000 * seconds, [25, 50, 75]).round(2)
        results[name] = {"latency_ms": middle, "latency_ms_q1": low, "latency_ms_q3": high}
    return results
