"""Latency of each row: one clip a call, warm, from features, rescoring included."""

from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from alsonet.consensus.whole_model import WholeModel
from alsonet.evaluation.timing import seconds_each
from alsonet.pipeline.table_plan import Table
from alsonet.store.features import Features

MAX_CLIPS = 32
ROUNDS = 3  # after one more to warm up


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
    # The rows take turns, so that a slow spell of the machine touches them alike.
    rounds = [
        {name: seconds_each(each) for name, each in calls.items()}
        for _ in tqdm(range(1 + ROUNDS), "timing", unit="round")
    ]
    results = {}
    for name in calls:
        by_clip = 1000 * np.median([times[name] for times in rounds[1:]], axis=0)
        low, middle, high = np.percentile(by_clip, [25, 50, 75]).round(2)
        results[name] = {"latency_ms": middle, "latency_ms_q1": low, "latency_ms_q3": high}
    return results
