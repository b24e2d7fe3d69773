"""The image and text towers in int8, which ONNX Runtime runs on the CPU without torch.

A conversion is kept on disk, so that later starts need no transformers.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime
from PIL import Image
from platformdirs import user_cache_path
from tokenizers import Tokenizer

from alsonet.common.caching import versions
from alsonet.common.errors import InputError, print_warning
from alsonet.common.files import atomic, digest
from alsonet.common.records import StoredRecord
from alsonet.common.threads import thread_count
from alsonet.features.backbones.preprocessing import Preparation
from alsonet.store.recipes import Arithmetic, Recipe
from alsonet.video.files import Timeline
from alsonet.video.reading import Wanted

VERSION = 2  # raise it whenever a change to our code changes a converted graph

Notes = TypeVar("Notes", bound=StoredRecord)
Network = TypeVar("Network")

_opening: dict[tuple[Path, bool], Future[onnxruntime.InferenceSession]] = {}


class ConversionError(Exception):
    """The exporter or ONNX Runtime failed, which says nothing of whether int8 would suit."""


class Conversion(StoredRecord):
    preparation: Preparation | None  # None: the backbone does not suit int8
    has_vnni: bool  # the CPU that converted it; only a guess at the one that runs it


class Int8Backbone:
    arithmetic: Arithmetic = "int8"

    def __init__(self, graph: Path | bytes, preparation: Preparation, count: int) -> None:
        from alsonet.features.backbones.precision import cpu_has_vnni  # which imports torch

        self.preparation, self.count = preparation, count
        self._graph = Int8Graph(graph, cpu_has_vnni())

    def wanted(self, timeline: Timeline) -> Wanted:
        return Wanted(np.array(timeline.middles(self.count)))

    def prepare(self, picture: Image.Image) -> np.ndarray:
        return self.preparation.fit(picture)

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        return self._graph(inputs)


def load_int8_backbone(recipe: Recipe) -> Int8Backbone | None:
    """None if the backbone does not suit int8."""

    def converted() -> tuple[bytes, Conversion]:
        from alsonet.features.backbones.int8_conversion import convert_image_tower
        from alsonet.features.backbones.precision import cpu_has_vnni

        graph, preparation = convert_image_tower(recipe) or (b"", None)
        return graph, Conversion(preparation=preparation, has_vnni=cpu_has_vnni())

    def start(graph: Path | bytes, notes: Conversion) -> Int8Backbone | None:
        return Int8Backbone(graph, notes.preparation, recipe.rows) if notes.preparation else None

    return load_converted(recipe, Conversion, converted, start)


def open_int8_early(recipe: Recipe) -> None:
    """Begin to open a converted image tower, while the caller does something else."""
    record, graph_file = _cached_files(recipe, Conversion)
    with suppress(InputError, OSError):
        has_vnni = Conversion.load(record).has_vnni
        pool = ThreadPoolExecutor(1)
        opening = pool.submit(open_session, graph_file, may_saturate=not has_vnni)
        _opening[graph_file, has_vnni] = opening
        pool.shutdown(wait=False)


class TextConversion(StoredRecord):
    tokenizer: str | None  # as JSON. None: there is no tower, or it does not suit int8.


class Int8Tower:
    def __init__(self, graph: Path | bytes, tokenizer: str, has_vnni: bool) -> None:
        self._graph, self._tokenizer = Int8Graph(graph, has_vnni), Tokenizer.from_str(tokenizer)

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        return self._graph(np.array(self._tokenizer.encode(each).ids) for each in sentences)


def load_int8_tower(recipe: Recipe, has_vnni: bool = False) -> Int8Tower | None:
    recipe = Recipe(backbone=recipe.backbone, revision=recipe.revision, rows=1)

    def converted() -> tuple[bytes, TextConversion]:
        from alsonet.features.backbones.int8_conversion import convert_text_tower

        graph, tokenizer = convert_text_tower(recipe) or (b"", None)
        return graph, TextConversion(tokenizer=tokenizer)

    def start(graph: Path | bytes, notes: TextConversion) -> Int8Tower | None:
        return Int8Tower(graph, notes.tokenizer, has_vnni) if notes.tokenizer else None

    return load_converted(recipe, TextConversion, converted, start)


def load_converted(
    recipe: Recipe,
    kind: type[Notes],
    convert: Callable[[], tuple[bytes, Notes]],
    start: Callable[[Path | bytes, Notes], Network | None],
) -> Network | None:
    """From the cache, or converted now. The notes say what `start` needs besides the graph."""
    record, graph_file = _cached_files(recipe, kind)
    with suppress(Exception):  # absent or damaged, and ONNX Runtime raises many kinds
        return start(graph_file, kind.load(record))
    try:
        graph, notes = convert()
    except ConversionError as error:  # its cause may pass, so it is not remembered
        print_warning(f"{recipe.source}: not converted to int8 ({error}), so this run is slower")
        return None
    try:
        if graph:
            with atomic(graph_file) as scratch:
                scratch.write_bytes(graph)
        notes.save(record)
    except OSError as error:
        print_warning(f"{record.parent}: {error.strerror}, so each start will be slow")
    return start(graph, notes)


def _cached_files(recipe: Recipe, kind: type[Notes]) -> tuple[Path, Path]:
    stem = user_cache_path("alsonet") / _cache_key(recipe, kind.__name__)
    return stem.with_suffix(".json"), stem.with_suffix(".onnx")


def _cache_key(recipe: Recipe, kind: str) -> str:
    """A hub's backbone is known by its commit, and a folder by its files' sizes and times."""
    folder = Path(str(recipe.backbone))
    stats = {file.resolve(): file.stat() for file in sorted(folder.glob("*")) if file.is_file()}
    files = [(str(file), stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()]
    network = recipe.backbone, recipe.revision, recipe.image_size, recipe.merge_tokens
    libraries = versions("torch", "transformers", "onnx", "pillow"), onnxruntime.__version__
    return digest((), repr((kind, network, files, libraries, VERSION)))


class Int8Graph:
    """It has one input and one output."""

    def __init__(self, graph: Path | bytes, has_vnni: bool) -> None:
        early = _opening.pop((graph, has_vnni), None) if isinstance(graph, Path) else None
        self._session = early.result() if early else open_session(graph, may_saturate=not has_vnni)
        self._input = self._session.get_inputs()[0].name

    def __call__(self, inputs: Iterable[np.ndarray]) -> np.ndarray:
        """An input to a thread: none waits for another, and no result depends on its batch."""
        if len(inputs := list(inputs)) == 1:  # counting the threads imports torch
            return self._run(inputs[0])
        with ThreadPoolExecutor(thread_count()) as pool:
            return np.concatenate(list(pool.map(self._run, inputs)))

    def _run(self, one: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {self._input: one[None]})[0])


def open_session(
    graph: Path | bytes, may_saturate: bool, threads: int = 1
) -> onnxruntime.InferenceSession:
    """`may_saturate`: the quickest kernel's sums can, with 8-bit weights on a CPU without VNNI."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if threads > 1:  # each session has its own, which must not spin while another one works
        options.add_session_config_entry("session.force_spinning_stop", "1")
    if may_saturate:  # otherwise this would only be slower
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
