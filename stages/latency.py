"""Time each decoder. The one stage whose output differs from run to run."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch

from alsonet.captioning.loaded_model import load_model
from alsonet.common.devices import announce
from alsonet.common.files import write_json
from alsonet.common.threads import tune_cpu
from alsonet.evaluation.timing import median_seconds
from alsonet.pipeline.paths import OUR_TABLES, SAMPLES, Paths, run
from alsonet.pipeline.tables.files import write_table
from alsonet.pipeline.tables.plan import Row, TablePlan
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features

MAX_CLIPS, SAMPLE_CLIPS = 32, 8  # the times of generated clips only show that the timer works
ROUNDS = 3


def main(dataset: str, table: str) -> None:
    tune_cpu()
    announce()
    paths = Paths(dataset)
    plan = TablePlan.load(paths.settings(f"tables/{table}"))
    rows = {name: row for name, row in plan.rows.items() if table in OUR_TABLES or not row.is_ours}
    clips = Corpus.load(paths.corpus).test_clips()
    clips = clips[: SAMPLE_CLIPS if dataset in SAMPLES else MAX_CLIPS]
    results = measure_latency(rows, paths.models, Features.load(paths.features), clips)
    write_table(paths, table, results)
    # Not in git, so that a new clone times its own machine even if its models are the same.
    machine = {
        "cpu": torch.cpu.get_capabilities().get("cpu_name"),
        "threads": torch.get_num_threads(),
    }
    write_json(paths.work / "timed_on" / f"{table}.json", machine)


def measure_latency(
    rows: Mapping[str, Row], models: Path, features: Features, clips: list[str]
) -> dict[str, dict[str, float]]:
    """The median over clips in milliseconds, with its quartiles."""
    calls = {}
    for name, row in rows.items():
        model = load_model(models / row.model)
        generator = model.generator(model.decode.model_copy(update=row.decode))
        frames = model.config.architecture.network.frames
        calls[name] = [
            partial(generator.generate, features.take([clip], frames), row.decoder)
            for clip in clips
        ]
    results = {}
    for name, seconds in median_seconds(calls, ROUNDS).items():
        low, middle, high = np.percentile(1000 * seconds, [25, 50, 75]).round(2)
        results[name] = {"latency_ms": middle, "latency_ms_q1": low, "latency_ms_q3": high}
    return results


if __name__ == "__main__":
    run(main)
