"""About how long a dataset's stages will take on this machine, and how much disk they need.

The backbones and the training steps, which are most of a long run, are timed here. The rest is
reckoned from the rates of a recent CPU.
"""

import math
import shutil
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, count
from pathlib import Path
from typing import Any

from alsonet.backbones.embedding import embed_videos
from alsonet.backbones.loading import load_backbone
from alsonet.bench.timing import median_seconds, timed
from alsonet.common.errors import InputError
from alsonet.common.records import Record
from alsonet.common.thinning import evenly_spaced
from alsonet.datasets.clip import Clip
from alsonet.datasets.sources import dataset_sources
from alsonet.experiments.params import Params
from alsonet.experiments.stage_files import Paths
from alsonet.experiments.table_plan import TablePlan
from alsonet.extraction.extract import choose_recipes
from alsonet.extraction.matching import clip_sources
from alsonet.sample.synthetic import DataShape, synthetic_dataset, synthetic_lessons
from alsonet.store.features import Features
from alsonet.text.collections import read_dataset
from alsonet.text.tokens import tokenise
from alsonet.training.launch import process_count, start_accelerator
from alsonet.training.machines.config import Machines
from alsonet.training.settings import RuntimeSettings, StudentJob
from alsonet.training.stepper import Stepper
from alsonet.training.student import StudentTrainer
from alsonet.training.trainer import Trainer

TIMED_CLIPS, TIMED_STEPS = 4, 3
USUAL_WIDTH = 768  # of a stream that is not timed
# Seconds, on 2 cores of a recent CPU.
A_STAGE = 4  # to start it, and for DVC to record it
A_TAGGED_CAPTION, A_CLIPS_TEXT = 0.001, 0.08  # the tagger; the text tower
A_DECODED_CLIP, A_SCORING = 0.02, 15  # for each row; for each table, in Java
A_WRITTEN_LESSON, A_QUICK_LESSON = 0.02, 0.001
BYTES_A_LESSON = 300


@dataclass(frozen=True)
class Cost:
    seconds: float = 0
    size: float = 0  # bytes

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.size + other.size)

    def __str__(self) -> str:
        minutes = self.seconds / 60
        time = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"
        size, free = self.size / 1e9, shutil.disk_usage(Path()).free / 1e9
        return f"{time} on this machine, and {size:.1f} GB of disk ({free:.0f} GB are free)"


class Estimate:
    def __init__(self, params: Params, dataset: str) -> None:
        self._paths, self._settings = Paths(dataset), params.of(dataset)
        self._files, config = params.resolve(dataset), params.runtime.accelerate_config
        self._processes = (
            Machines.read(config).num_processes if config else process_count(params.runtime)
        )
        self._annotated = read_dataset(self._paths.data, self._settings.columns).clips
        self._videos = dataset_sources(self._paths.data, self._annotated)
        self._sources = clip_sources(self._annotated, self._videos)
        self._steps: dict[str, Cost] = {}

    def of_stage(self, module: str, *arguments: str) -> Cost:
        """As its command names it, after the dataset. DVC's cache holds each output again."""
        held_out = len(self._clips("test"))
        match module.removeprefix("stages."), arguments:
            case "extract", _:
                own = self._extraction[0]
            case "corpus", _:
                own = Cost(A_TAGGED_CAPTION * sum(len(c.captions) for c in self._clips("train")))
            case "texts", _:
                clips = [clip for clip in self._annotated if clip.split == "train"]
                own = Cost(sum(A_CLIPS_TEXT + A_TAGGED_CAPTION * len(c.captions) for c in clips))
            case "train" | "distil", [name]:
                own = self._training(self._files[f"models/{name}"])
            case "assemble", _:
                own = Cost(size=2 * self._step(self._files["models/ar"]).size)
            case "lessons", _:
                counts = self._settings.lessons
                seconds = A_WRITTEN_LESSON * counts.captions + A_QUICK_LESSON * counts.inputs
                own = Cost(seconds, BYTES_A_LESSON * counts.inputs)
            case "table", [name] if isinstance(plan := self._files[f"tables/{name}"], TablePlan):
                own = Cost(A_SCORING + A_DECODED_CLIP * held_out * len(plan.rows))
            case _:
                own = Cost()
        return Cost(A_STAGE + own.seconds, 2 * own.size)

    def _clips(self, split: str) -> list[Clip]:
        has_input = self._sources or {clip.name for clip in self._annotated}
        return [clip for clip in self._annotated if clip.split == split and clip.name in has_input]

    @cached_property
    def _extraction(self) -> tuple[Cost, dict[str, int]]:
        """And the streams' widths."""
        if self._paths.features.exists():
            return Cost(), Features.load(self._paths.features).widths
        if self._settings.extract.from_text or not self._sources:
            return Cost(), {"appearance": USUAL_WIDTH}
        recipes = choose_recipes(self._paths.data, self._settings.extract, self._videos.values())
        backbones = {s: load_backbone(s, r) for s, r in recipes.items() if not r.file}
        widths = dict.fromkeys(recipes, USUAL_WIDTH)
        if not backbones:
            return Cost(), widths
        sample = evenly_spaced(list(self._sources.values()), TIMED_CLIPS)
        outcomes, seconds = timed(lambda: list(embed_videos(backbones, sample)))
        clips = [clip for clip in outcomes if not isinstance(clip, InputError)]
        size = sum(vectors.nbytes for clip in clips for vectors in clip.values())
        widths |= {stream: vectors.shape[1] for clip in clips for stream, vectors in clip.items()}
        scale = len(self._sources) / len(sample)
        return Cost(scale * seconds / self._processes, 1.5 * scale * size), widths  # with its cache

    def _training(self, job: Any) -> Cost:
        validating = A_DECODED_CLIP * len(self._clips("val"))
        if isinstance(job, StudentJob):
            epochs, steps = job.student.epochs, job.student.epoch_steps
            step = self._step(self._files["models/alsonet-distilled"])
        else:
            most = job.train.captions_per_clip or math.inf
            captions = sum(min(len(clip.captions), most) for clip in self._clips("train"))
            epochs, steps = job.train.epochs, captions / job.train.batch_size
            steps = max(steps, job.train.min_epoch_steps)
            usual = self._files["models/ar" if job.autoregressive else self._main]
            step = self._step(usual.model_copy(update={"network": job.network, "train": job.train}))
        cost = Cost(epochs * (steps * step.seconds / self._processes + validating), step.size)
        return cost + self._training(job.own_teacher) if getattr(job, "own_teacher", None) else cost

    @cached_property
    def _main(self) -> str:
        return next(name for name in self._files if name.startswith("models/lambda2-"))

    @cached_property
    def _shape(self) -> DataShape:
        captions = [tokenise(text) for clip in self._clips("train") for text in clip.captions]
        words, longest = list(chain.from_iterable(captions)), self._settings.corpus.max_length
        return DataShape(
            streams=self._extraction[1],
            vocabulary=max(100, len(set(words)) // self._settings.corpus.min_word_count),
            mean_length=min(longest, max(3, round(len(words) / max(1, len(captions))))),
            max_length=max(3, longest),
            held_out_clips=2,
        )

    def _step(self, job: Record) -> Cost:
        if (key := job.model_dump_json()) not in self._steps:
            self._steps[key] = self._time_step(job)
        return self._steps[key]

    def _time_step(self, job: Any) -> Cost:
        """On random data. The size is that of the network."""
        corpus, features = synthetic_dataset(self._shape)
        accelerator = start_accelerator(RuntimeSettings())
        trainer: Stepper[Any]
        if isinstance(job, StudentJob):
            frames, inputs = job.student.network.frames, max(4096, job.student.topics)
            lessons = synthetic_lessons(corpus, features, frames, inputs)
            trainer = StudentTrainer(job, lessons, accelerator)
        else:
            trainer = Trainer(job, corpus, features, accelerator)
        step = partial(next, chain.from_iterable(map(trainer.run_epoch, count())))
        (seconds,) = median_seconds({"step": [step]}, TIMED_STEPS)["step"]
        return Cost(seconds, sum(weight.nbytes for weight in trainer.network.parameters()))
