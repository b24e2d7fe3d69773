"""Time one epoch on random data of FACTOR times the size of a 940-clip part of MSVD.

Usage: python -m studies.scaling FACTOR [CAPTIONS_PER_CLIP_AN_EPOCH]
"""

import tempfile
from itertools import islice
from pathlib import Path

from alsonet.bench.timing import peak_memory_mb, timed
from alsonet.common.progress import Progress
from alsonet.common.threads import tune_cpu
from alsonet.experiments.stage_files import run
from alsonet.sample.synthetic import DataShape, synthetic_dataset
from alsonet.store.corpus import Corpus
from alsonet.training.launch import start_accelerator
from alsonet.training.settings import (
    Job,
    ObjectiveSettings,
    RuntimeSettings,
    TrainSettings,
    paper_weights,
)
from alsonet.training.trainer import Trainer


def main(factor: str, captions_per_clip: str = "1") -> None:
    tune_cpu()
    shape = DataShape(
        streams={"appearance": 512},
        rows=16,
        vocabulary=8219,
        verbs=800,
        clips=940 * int(factor),
        captions_per_clip=41,
        held_out_clips=610 * int(factor),
    )
    corpus, features = synthetic_dataset(shape)
    with tempfile.TemporaryDirectory() as folder:  # reading it counts towards the peak
        corpus.save(Path(folder, "corpus.json"))
        corpus = Corpus.load(Path(folder, "corpus.json"))
    job = Job(
        objective=ObjectiveSettings(weights=paper_weights(0.8, 1, 1)),
        train=TrainSettings(captions_per_clip=int(captions_per_clip), min_epoch_steps=1),
    )
    trainer = Trainer(job, corpus, features, start_accelerator(RuntimeSettings()))
    list(islice(trainer.run_epoch(0), 3))  # warms up
    steps = Progress(trainer.run_epoch(1), total=len(trainer.plan(1)), unit="step")
    _, seconds = timed(lambda: list(steps))
    print(f"{shape.clips} clips: {seconds:.1f} s an epoch, {peak_memory_mb()} MB at the peak")


if __name__ == "__main__":
    run(main)
