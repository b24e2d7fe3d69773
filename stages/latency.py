"""Time each decoder. The one stage whose output differs from run to run."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from alsonet.captioning.loaded_model import load_model
from alsonet.common.devices import announce
from alsonet.common.files import write_json
from alsonet.common.threads import tune_cpu
from alsonet.common.timing import median_seconds
from alsonet.pipeline.paths import Paths, run, write_csv
from alsonet.pipeline.table_plan import Table, TablePlan
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features

MAX_CLIPS = 32
ROUNDS = 3


def main(dataset: str) -> None:
    tune_cpu()
    announce()
    paths = Paths(dataset)
    table = TablePlan.load(paths.settings("tables/latency"))
    clips = Corpus.load(paths.corpus).test_clips()
    results = measure_latency(table, paths.models, Features.load(paths.features), clips)
    write_json(paths.metrics / "latency.json", results)
    write_csv(paths.plots / "latency.csv", [{"row": row, **results[row]} for row in results])
    # Not in git, so that a new clone times its own machine even if its models are the same.
    machine = {
        "cpu": torch.cpu.get_capabilities().get("cpu_name"),
        "threads": torch.get_num_threads(),
    }
    write_json(paths.work / "timed_on.json", machine)


def measure_latency(
    table: Table, models: Path, features: Features, clips: list[str]
) -> dict[str, dict[str, float]]:
    """The median over clips in milliseconds, with its quartiles."""
    calls = {}
    for name, row in table.rows.items():
        model = load_model(models / row.model)
        generator = model.generator(model.decode.model_copy(update=row.decode))
        frames = model.config.architecture.network.frames
        calls[name] = [
            partial(generator.generate, features.take([clip], frames), row.decoder)
            for clip in clips[:MAX_CLIPS]
        ]
    results = {}
    for name, seconds in median_seconds(calls, ROUNDS).items():
        low, middle, high = np.percentile(1000 * seconds, [25, 50, 75]).round(2)
        results[name] = {"latency_ms": middle, "latency_ms_q1": low, "latency_ms_q3": high}
    return results


if __name__ == "__main__":
    run(main)
