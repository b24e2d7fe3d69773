"""Keep each backbone's int8 conversion on disk, so that later starts need no transformers."""

from contextlib import suppress
from pathlib import Path

import onnxruntime
from platformdirs import user_cache_path

from alsonet.common.errors import print_warning
from alsonet.common.files import atomic, digest
from alsonet.common.records import StoredRecord
from alsonet.common.versions import versions
from alsonet.store.features import Recipe
from alsonet.video.appearance.int8_backbone import Int8Backbone
from alsonet.video.preparation import Preparation

CONVERTING_CODE = ("image_model.py", "int8_conversion.py", "merging.py", "../preparation.py")


class Conversion(StoredRecord):
    preparation: Preparation | None  # None: the backbone does not suit int8


def load_int8_backbone(recipe: Recipe) -> Int8Backbone | None:
    """From the cache, or converted now. None if the backbone does not suit int8."""
    stem = user_cache_path("alsonet") / _cache_key(recipe)
    record, graph_file = stem.with_suffix(".json"), stem.with_suffix(".onnx")
    with suppress(Exception):  # absent or damaged, and ONNX Runtime raises many kinds
        preparation = Conversion.load(record).preparation
        return Int8Backbone(graph_file, preparation, recipe.rows) if preparation else None

    from alsonet.video.appearance.int8_conversion import ConversionError, convert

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
    code = [Path(__file__).parent / name for name in CONVERTING_CODE]
    network = recipe.backbone, recipe.revision, recipe.image_size, recipe.merge_tokens
    libraries = versions("torch", "transformers", "onnx", "pillow"), onnxruntime.__version__
    return digest(code, repr((network, files, libraries)))
