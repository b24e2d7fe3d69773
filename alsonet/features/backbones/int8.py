"""The image and text towers in int8, which ONNX Runtime runs on the CPU without torch.

A conversion is kept on disk, so that later starts need no transformers.
"""

import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import onnxruntime
from platformdirs import user_cache_path

from alsonet.common.caching import versions
from alsonet.common.errors import print_warning
from alsonet.common.files import atomic, digest
from alsonet.common.records import StoredRecord
from alsonet.common.threads import thread_count
from alsonet.features.backbones.preprocessing import Preparation
from alsonet.store.recipes import Arithmetic, Recipe

if TYPE_CHECKING:  # a tower opens while these are imported
    from PIL import Image

    from alsonet.video.files import Timeline
    from alsonet.video.reading import Wanted

VERSION = 2  # raise it whenever a change to our code changes a converted graph

# The graph c = MatMulInteger(a, b), where b is a column of 127. Building it would import `onnx`.
PROBE = bytes.fromhex(
    "08083a500a180a01610a0162120163220d4d61744d756c496e74656765721201702a1b0810080110034201624a"
    "107f7f7f7f7f7f7f7f7f7f7f7f7f7f7f7f5a090a016112040a02080262090a016312040a02080642040a00100d"
)

# A kept graph ends with its CRC, in a field that ONNX does not know. The whole then has this one.
CHECKSUM_FIELD, WHOLE_CRC = b"\xc5\x3e", 0x2144DF1C

Notes = TypeVar("Notes", bound=StoredRecord)
Network = TypeVar("Network")

_opening: dict[Path, Future[onnxruntime.InferenceSession]] = {}


class ConversionError(Exception):
    """The exporter or ONNX Runtime failed, which says nothing of whether int8 would suit."""


class Conversion(StoredRecord):
    preparation: Preparation | None  # None: the backbone does not suit int8


class Int8Backbone:
    arithmetic: Arithmetic = "int8"

    def __init__(self, graph: Path | bytes, preparation: Preparation, count: int) -> None:
        self.preparation, self.count = preparation, count
        self._graph = Int8Graph(graph)

    def wanted(self, timeline: "Timeline") -> "Wanted":
        from alsonet.video.reading import Wanted

        return Wanted(np.array(timeline.middles(self.count)))

    def prepare(self, picture: "Image.Image") -> np.ndarray:
        return self.preparation.fit(picture)

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        return self._graph(inputs)


def load_int8_backbone(recipe: Recipe) -> Int8Backbone | None:
    """None if the backbone does not suit int8."""

    def converted() -> tuple[bytes, Conversion]:
        from alsonet.features.backbones.int8_conversion import convert_image_tower

        graph, preparation = convert_image_tower(recipe) or (b"", None)
        return graph, Conversion(preparation=preparation)

    def start(graph: Path | bytes, notes: Conversion) -> Int8Backbone | None:
        return Int8Backbone(graph, notes.preparation, recipe.rows) if notes.preparation else None

    return load_converted(recipe, Conversion, converted, start)


def open_int8_early(recipe: Recipe) -> None:
    """Begin to open a converted image tower, while the caller does something else."""
    if (graph_file := _cached_files(recipe, Conversion)[1]).exists():
        pool = ThreadPoolExecutor(1)
        _opening[graph_file] = pool.submit(open_session, graph_file)
        pool.shutdown(wait=False)


class TextConversion(StoredRecord):
    tokenizer: str | None  # as JSON. None: there is no tower, or it does not suit int8.


class Int8Tower:
    def __init__(self, graph: Path | bytes, tokenizer: str) -> None:
        from tokenizers import Tokenizer

        self._graph, self._tokenizer = Int8Graph(graph), Tokenizer.from_str(tokenizer)

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        return self._graph(np.array(self._tokenizer.encode(each).ids) for each in sentences)


def load_int8_tower(recipe: Recipe) -> Int8Tower | None:
    recipe = Recipe(backbone=recipe.backbone, revision=recipe.revision, rows=1)

    def converted() -> tuple[bytes, TextConversion]:
        from alsonet.features.backbones.int8_conversion import convert_text_tower

        graph, tokenizer = convert_text_tower(recipe) or (b"", None)
        return graph, TextConversion(tokenizer=tokenizer)

    def start(graph: Path | bytes, notes: TextConversion) -> Int8Tower | None:
        return Int8Tower(graph, notes.tokenizer) if notes.tokenizer else None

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
    if sys.stderr.isatty():
        name = Path(str(recipe.backbone)).name
        print(f"Preparing {name}, which is done once and can take half a minute", file=sys.stderr)
    try:
        graph, notes = convert()
    except ConversionError as error:  # its cause may pass, so it is not remembered
        print_warning(f"{recipe.source}: not converted to int8 ({error}), so this run is slower")
        return None
    try:
        if graph:
            save_graph(graph, graph_file)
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

    def __init__(self, graph: Path | bytes) -> None:
        early = _opening.pop(graph, None) if isinstance(graph, Path) else None
        self._session = early.result() if early else open_session(graph)
        self._input = self._session.get_inputs()[0].name

    def __call__(self, inputs: Iterable[np.ndarray]) -> np.ndarray:
        """An input to a thread: none waits for another, and no result depends on its batch."""
        if len(inputs := list(inputs)) == 1:
            return self._run(inputs[0])
        with ThreadPoolExecutor(thread_count()) as pool:
            return np.concatenate(list(pool.map(self._run, inputs)))

    def _run(self, one: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {self._input: one[None]})[0])


def save_graph(graph: bytes, path: Path) -> None:
    checksum = zlib.crc32(CHECKSUM_FIELD, zlib.crc32(graph))
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.writelines([graph, CHECKSUM_FIELD, checksum.to_bytes(4, "little")])


def _is_whole(path: Path) -> bool:
    """ONNX Runtime would run a graph whose weights are damaged."""
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total == WHOLE_CRC


def open_session(graph: Path | bytes, is_probe: bool = False) -> onnxruntime.InferenceSession:
    """It runs on its caller's thread alone."""
    if isinstance(graph, Path) and not _is_whole(graph):
        raise ValueError(f"{graph} is damaged")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not is_probe and sums_saturate():  # otherwise this would only be slower
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


@cache
def sums_saturate() -> bool:
    """Whether those of the quickest int8 kernel do, as on a CPU without VNNI."""
    (sums,) = open_session(PROBE, True).run(None, {"a": np.full((4, 16), 255, np.uint8)})
    return bool((sums != 16 * 255 * 127).any())
