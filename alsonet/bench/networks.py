"""`alsonet bench`: the pipeline's own training and decoding code, timed on seeded random data."""

import math
import platform
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, count

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from alsonet.bench.timing import Call, median_seconds, peak_memory_mb
from alsonet.common.devices import usable_gpus
from alsonet.consensus.whole_model import WholeModel
from alsonet.decoding.generator import BATCH_CLIPS, Generator
from alsonet.decoding.settings import DecoderName
from alsonet.model.folder import ModelCard
from alsonet.model.layers import onednn_works, training_linear
from alsonet.model.network import Network
from alsonet.model.packing import pack, to_device
from alsonet.model.settings import NetworkSettings
from alsonet.sample.synthetic import DataShape, synthetic_dataset
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.vocabulary import FIRST_WORD, MASK, VIS
from alsonet.training.launch import start_accelerator
from alsonet.training.settings import (
    TEACHER_OBJECTIVE,
    Job,
    ObjectiveSettings,
    RuntimeSettings,
    paper_weights,
)
from alsonet.training.trainer import Trainer, build_network

STEPS_A_ROUND = 5
SINGLE_CLIPS = 32
TEMPLATE_MASK_SHARE = 0.7  # about what a trained model leaves to the second pass


@dataclass(frozen=True)
class Task:
    calls: list[Call]
    items: int  # captions or clips a call
    operations: float  # floating-point operations in a call's matrix products


def run_benchmark(
    shape: DataShape | None = None,
    network: NetworkSettings | None = None,
    rounds: int = 5,
    int8: bool = True,
) -> dict[str, object]:
    """Medians over `rounds`, after one more to warm up. The tasks take turns in each round."""
    shape, network = shape or DataShape(), network or NetworkSettings()
    job = Job(network=network, objective=ObjectiveSettings(weights=paper_weights(0.8, 1, 1)))
    tasks = benchmark_tasks(job, shape, int8)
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


def benchmark_tasks(job: Job, shape: DataShape, int8: bool = True) -> dict[str, Task]:
    corpus, features = synthetic_dataset(shape)
    trainer = Trainer(job, corpus, features, start_accelerator(RuntimeSettings()))
    steps: Iterator[object] = chain.from_iterable(map(trainer.run_epoch, count()))
    step, device = partial(next, steps), trainer.accelerator.device
    batch = min(job.train.batch_size, len(trainer.plan(0)[0]))
    tasks = {"train_captions_per_s": Task([step] * STEPS_A_ROUND, batch, _operations([step]))}

    def decoding(model: WholeModel, clips: int, decoder: DecoderName, generator: Generator) -> Task:
        names = list(corpus.test)[: SINGLE_CLIPS if clips == 1 else None]
        starts = range(0, len(names), clips)
        batches = [features.take(names[n : n + clips], job.network.frames) for n in starts]
        plain = Generator(model.network, model.teacher, corpus.vocabulary, model.decode)
        operations = _operations([partial(plain.generate, b, decoder) for b in batches[:4]])
        calls: list[Call] = [partial(generator.generate, b, decoder) for b in batches]
        return Task(calls, min(clips, len(names)), operations)

    for prefix, place in ({"": device} | ({"int8_": torch.device("cpu")} if int8 else {})).items():
        model, passes = lifelike_model(job, corpus, features, place), None
        if prefix:
            from alsonet.captioning.int8 import int8_passes  # a bare GPU machine lacks ONNX

            passes = int8_passes(model.network, model.teacher)
        generator = model.generator(passes=passes)
        tasks[f"{prefix}latency_ms"] = decoding(model, 1, "npd", generator)
        tasks[f"{prefix}decode_clips_per_s"] = decoding(model, BATCH_CLIPS, "npd", generator)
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
) -> WholeModel:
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

    card = ModelCard(
        architecture=network.architecture,
        teacher_architecture=teacher.architecture,
        features=features.recipes,
        decode={},
        words=corpus.words,
        verbs=corpus.verbs,
    )
    return WholeModel(card, network, teacher)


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
