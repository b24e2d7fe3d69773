"""An image backbone in int8 on the CPU, through ONNX Runtime.

Its conversion is kept on disk, so that later starts need no transformers.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image
from platformdirs import user_cache_path

from alsonet.backbones.arithmetic import cpu_has_vnni
from alsonet.backbones.preparation import Preparation
from alsonet.common.caching import versions
from alsonet.common.errors import print_warning
from alsonet.common.files import atomic, digest
from alsonet.common.records import StoredRecord
from alsonet.common.threads import thread_count
from alsonet.store.features import Arithmetic, Recipe
from alsonet.video.backbone import Wanted
from alsonet.video.files import Timeline

VERSION = 1  # raise it whenever a change to our code changes a converted graph


class Int8Backbone:
    arithmetic: Arithmetic = "int8"

    def __init__(self, graph: Path | bytes, preparation: Preparation, count: int) -> None:
        self.preparation, self.count = preparation, count
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        if not cpu_has_vnni():
            # There the quickest kernel's sums can saturate. With VNNI this would only be slower.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )

    def wanted(self, timeline: Timeline) -> Wanted:
        return Wanted(np.array(timeline.middles(self.count)))

    def prepare(self, picture: Image.Image) -> np.ndarray:
        return self.preparation.fit(picture)

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        """A frame to a thread: none waits for another, and no result depends on its batch."""
        with ThreadPoolExecutor(thread_count()) as pool:
            return np.concatenate(list(pool.map(self._embed_frame, inputs)))

    def _embed_frame(self, frame: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {"frame": frame[None]})[0])


class Conversion(StoredRecord):
    preparation: Preparation | None  # None: the backbone does not suit int8


def load_int8_backbone(recipe: Recipe) -> Int8Backbone | None:
    """From the cache, or converted now. None if the backbone does not suit int8."""
    stem = user_cache_path("alsonet") / _cache_key(recipe)
    record, graph_file = stem.with_suffix(".json"), stem.with_suffix(".onnx")
    with suppress(Exception):  # absent or damaged, and ONNX Runtime raises many kinds
        preparation = Conversion.load(record).preparation
        return Int8Backbone(graph_file, preparation, recipe.rows) if preparation else None

    from alsonet.backbones.appearance.int8_conversion import ConversionError, convert

    try:
        graph, preparation = convert(recipe) or (b"", None)
    except ConversionError as error:  # its cause may pass, so it is not remembered
        print_warning(f"{recipe.source}: not converted to int8 ({error}), so this run is slower")
        return None
    try:
        if preparation:
            with atomic(graph_file) as scratch:
                scratch.write_bytes(graph)
        Conversion(preparation=preparation).save(record)
    except OSError as error:
        print_warning(f"{stem.parent}: {error.strerror}, so each start will be slow")
    return Int8Backbone(graph, preparation, recipe.rows) if preparation else None


def _cache_key(recipe: Recipe) -> str:
    """A hub's backbone is known by its commit, and a folder by its files' sizes and times."""
    folder = Path(str(recipe.backbone))
    stats = {file.resolve(): file.stat() for file in sorted(folder.glob("*")) if file.is_file()}
    files = [(str(file), stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()]
    network = recipe.backbone, recipe.revision, recipe.image_size, recipe.merge_tokens
    libraries = versions("torch", "transformers", "onnx", "pillow"), onnxruntime.__version__
    return digest((), repr((network, files, libraries, VERSION)))
