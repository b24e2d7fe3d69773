"""The speed of captioning video files, or of training and decoding on random data."""

import math
import platform
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from alsonet.common.devices import usable_gpus
from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.common.team import start_accelerator
from alsonet.common.threads import thread_count
from alsonet.common.workers import RuntimeSettings
from alsonet.data.synthetic import DataShape, synthetic_dataset
from alsonet.decoding.generator import Generator
from alsonet.decoding.loaded import LoadedModel, plain_generator
from alsonet.decoding.settings import DecoderName
from alsonet.evaluation.timing import Call, median_seconds, peak_memory_mb, timed
from alsonet.model.config import ModelConfig
from alsonet.model.layers import onednn_works, training_linear
from alsonet.model.network import Network
from alsonet.model.packing import pack, to_device
from alsonet.model.settings import NetworkSettings
from alsonet.store.corpus import FIRST_WORD, MASK, VIS, Corpus
from alsonet.store.features import BATCH_CLIPS, Features
from alsonet.store.recipes import Precision
from alsonet.training.settings import TEACHER_OBJECTIVE, Job, ObjectiveSettings, paper_weights
from alsonet.training.trainer import Trainer, build_network

if TYPE_CHECKING:  # these need PyAV, and `run_benchmark` must run on a machine that lacks it
    from alsonet.captioning.captioner import Captioner
    from alsonet.video.reading import Backbone

STEPS_A_ROUND = 5
SINGLE_CLIPS = 32
TEMPLATE_MASK_SHARE = 0.7  # about what a trained model leaves to the second pass


def time_captioning(
    videos: Sequence[Path], model: str, device: str | None, precision: Precision | None, rounds: int
) -> dict[str, object]:
    """The rate is of the path that users take, in which the parts overlap.

    The shares come from one more pass, in which the parts take turns.
    """
    from alsonet.captioning.captioner import Captioner

    captioner, loading = timed(partial(Captioner, model, device=device, precision=precision))
    backbones, loading_backbones = timed(captioner.load_backbones)
    seconds = median(timed(partial(_whole_path, captioner, videos))[1] for _ in range(rounds))
    peak = peak_memory_mb()
    parts = _parts(captioner, backbones, videos)
    return {
        "clips": len(videos),
        "clips_per_s": round(len(videos) / seconds, 2),
        "loading_s": round(loading + loading_backbones, 2),
        "shares": {part: round(spent / sum(parts.values()), 3) for part, spent in parts.items()},
        "arithmetic": {s: each.arithmetic for s, each in backbones.items() if each.arithmetic},
        "peak_memory_mb": peak,
        "threads": thread_count(),
    }


def _whole_path(captioner: "Captioner", videos: Sequence[Path]) -> None:
    for outcome in Progress(captioner.caption_each(videos), "timing", len(videos), unit="clip"):
        if isinstance(outcome, InputError):
            raise outcome


def _parts(
    captioner: "Captioner", backbones: Mapping[str, "Backbone"], videos: Sequence[Path]
) -> dict[str, float]:
    from alsonet.features.backbones.embedding import CLIPS_AHEAD, embed_together, read_videos

    seconds: dict[str, float] = defaultdict(float)

    def part(name: str, call: Callable[..., Any], *arguments: object) -> Any:
        result, spent = timed(partial(call, *arguments))
        seconds[name] += spent
        return result

    for first in Progress(range(0, len(videos), CLIPS_AHEAD), "parts", unit="batch"):
        clips = part("reading", list, read_videos(backbones, videos[first : first + CLIPS_AHEAD]))
        features = {
            stream: part(stream, embed_together, backbone, [clip[stream] for clip in clips])
            for stream, backbone in backbones.items()
        }
        for vectors in zip(*features.values(), strict=True):
            part("decoding", captioner.caption_features, dict(zip(features, vectors, strict=True)))
    return seconds


@dataclass(frozen=True)
class Task:
    calls: list[Call]
    items: int  # captions or clips a call
    operations: float  # floating-point operations in a call's matrix products


def run_benchmark(
    shape: DataShape | None = None,
    network: NetworkSettings | None = None,
    rounds: int = 5,
) -> dict[str, object]:
    """Medians over `rounds`, after one more to warm up. The tasks take turns in each round."""
    shape, network = shape or DataShape(), network or NetworkSettings()
    job = Job(network=network, objective=ObjectiveSettings(weights=paper_weights(0.8, 1, 1)))
    tasks = benchmark_tasks(job, shape)
    times = median_seconds({name: task.calls for name, task in tasks.items()}, rounds)
    seconds = {name: float(np.median(each)) for name, each in times.items()}
    rates = {name: task.operations / seconds[name] for name, task in tasks.items()}
    machine_rate = rates.pop("matmul")

    results: dict[str, object] = {}
    for name in rates:
        value = 1000 * seconds[name] if name.endswith("_ms") else tasks[name].items / seconds[name]
        results[name] = round(value, 2)
    return results | {
        "matmul_gflops": round(machine_rate / 1e9, 1),
        "matmul_share": {name: round(rate / machine_rate, 2) for name, rate in rates.items()},
        "peak_memory_mb": peak_memory_mb(),
        "shape": {
            **asdict(shape),
            "width": network.width,
            "batch": job.train.batch_size,
            "decode_batch": BATCH_CLIPS,
        },
        "device": torch.cuda.get_device_name() if usable_gpus() else platform.machine(),
        "threads": torch.get_num_threads(),
    }


def benchmark_tasks(job: Job, shape: DataShape) -> dict[str, Task]:
    corpus, features = synthetic_dataset(shape)
    trainer = Trainer(job, corpus, features, start_accelerator(RuntimeSettings()))
    steps: Iterator[object] = chain.from_iterable(map(trainer.run_epoch, count()))
    step, device = partial(next, steps), trainer.accelerator.device
    batch = min(job.train.batch_size, len(trainer.plan(0)[0]))
    tasks = {"train_captions_per_s": Task([step] * STEPS_A_ROUND, batch, _operations([step]))}

    def decoding(
        model: LoadedModel, clips: int, decoder: DecoderName, generator: Generator
    ) -> Task:
        names = list(corpus.test)[: SINGLE_CLIPS if clips == 1 else None]
        starts = range(0, len(names), clips)
        batches = [features.take(names[n : n + clips], job.network.frames) for n in starts]
        plain = plain_generator(model.network, model.teacher, corpus.vocabulary, model.decode)
        operations = _operations([partial(plain.generate, b, decoder) for b in batches[:4]])
        calls: list[Call] = [partial(generator.generate, b, decoder) for b in batches]
        return Task(calls, min(clips, len(names)), operations)

    model = lifelike_model(job, corpus, features, device)
    tasks["latency_ms"] = decoding(model, 1, "npd", generator := model.generator())
    tasks["decode_clips_per_s"] = decoding(model, BATCH_CLIPS, "npd", generator)
    # A random teacher never ends a caption, so this one is stopped at the average length.
    model = lifelike_model(job, corpus, features, device)
    architecture = model.teacher.architecture
    model.teacher.architecture = architecture.model_copy(update={"max_length": shape.mean_length})
    tasks["ar_latency_ms"] = decoding(model, 1, "beam", model.generator())

    side = 4 * job.network.width
    matrix = torch.randn(side, side, device=device)
    product = partial(training_linear, matrix, matrix)
    return tasks | {"matmul": Task([product] * 5, 1, 2 * side**3)}


@torch.no_grad()
def lifelike_model(
    job: Job, corpus: Corpus, features: Features, device: torch.device
) -> LoadedModel:
    """Random weights, adjusted to give a trained model's lengths and its share of masks."""
    teacher_job = job.model_copy(update={"autoregressive": True, "objective": TEACHER_OBJECTIVE})
    teacher = build_network(teacher_job, corpus, features, None).to(device).eval()
    network = build_network(job, corpus, features, None).to(device).eval()

    lengths = torch.tensor([clip.length_counts for clip in corpus.train.values()]).sum(0)
    assert isinstance(network.length_predictor, nn.Sequential)
    network.length_predictor[-1].get_parameter("weight").zero_()
    network.length_predictor[-1].get_parameter("bias").copy_(lengths.log1p())

    states = _template_states(network, features.take(list(corpus.test), job.network.frames))
    best_word = network.decoder.to_logits(states)[:, FIRST_WORD:].amax(-1)
    direction = states.mean(0)
    scale = (best_word / (states @ direction).clamp_min(1e-6)).quantile(TEMPLATE_MASK_SHARE)
    network.decoder.to_logits.weight[MASK] = scale * direction

    config = ModelConfig(
        architecture=network.architecture,
        teacher_architecture=teacher.architecture,
        features=features.recipes,
        decode={},
        words=corpus.words,
        verbs=corpus.verbs,
    )
    return LoadedModel(config, network, teacher)


def _template_states(network: Network, features: dict[str, np.ndarray]) -> Tensor:
    streams = {
        name: to_device(vectors, network.device).float() for name, vectors in features.items()
    }
    memory = network.encode(streams).memory
    tokens = np.full((len(memory.summary), 1, min(8, network.architecture.max_length)), VIS)
    packed = pack(tokens, tokens == VIS, network.architecture.network.layers, network.device)
    states: Tensor = network.decoder(memory, packed)
    return states


def _operations(calls: list[Call]) -> float:
    def linear(x: Sequence[int], weight: Sequence[int], *_: object, **__: object) -> int:
        return 2 * math.prod(x) * weight[0]

    unlisted = {torch.ops.mkldnn._linear_pointwise: linear} if onednn_works() else {}
    with FlopCounterMode(display=False, custom_mapping=unlisted) as counter:
        for call in calls:
            call()
    return float(counter.get_total_flops()) / len(calls)
