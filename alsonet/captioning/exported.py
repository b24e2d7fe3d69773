"""A model's passes as graphs of ONNX Runtime, so that captioning on a CPU imports no torch.

They are exported once, in float32, and kept in the user's cache: one set for each model folder.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from platformdirs import user_cache_path

from alsonet.common.caching import file_hashes
from alsonet.common.errors import print_warning
from alsonet.common.files import atomic, digest
from alsonet.decoding.generator import Decoders, Generator, decode_settings, paper_decoders
from alsonet.decoding.passes import Passes
from alsonet.distilled.decoder import distilled_decoders
from alsonet.distilled.paths import WordOrder
from alsonet.features.backbones.int8 import open_session, save_graph
from alsonet.model.config import ModelConfig
from alsonet.model.packing import pack_arrays
from alsonet.plus.consensus import plus_decoders
from alsonet.plus.phrasebook import load_parts
from alsonet.store.arrays import load_arrays
from alsonet.store.corpus import VIS, Vocabulary
from alsonet.store.model_folder import CONFIG, TEACHER_WEIGHTS, WEIGHTS

if TYPE_CHECKING:
    from alsonet.decoding.loaded import LoadedModel

VERSION = 1  # raise it whenever a change to our code changes a pass
KEPT_MODELS = 8
GRAPHS = ("encode", "rank", "rescore")


def exported_generator(
    folder: Path, config: ModelConfig, load: Callable[[], "LoadedModel"]
) -> Generator | None:
    """None if the cache cannot hold it. `load` gives the model in torch, if that is needed."""
    try:
        graphs = _graph_folder(folder)
        try:
            encode, rank, rescore = (Graph(graphs / f"{name}.onnx") for name in GRAPHS)
        except Exception:  # absent or damaged, and ONNX Runtime raises many kinds
            _export(load(), graphs)
            encode, rank, rescore = (Graph(graphs / f"{name}.onnx") for name in GRAPHS)
    except OSError as error:
        print_warning(f"{user_cache_path('alsonet')}: {error.strerror}, so each start will be slow")
        return None

    def predict(*inputs: np.ndarray) -> list[np.ndarray]:
        words, log_probs, asked = rank(*inputs)
        return [words[:, 0], log_probs[:, 0], asked]

    vocabulary, own = Vocabulary(config.words), Decoders()
    if config.architecture.distilled:
        own = distilled_decoders(WordOrder.of(load_arrays(folder / WEIGHTS)))
    elif config.has_neighbours:
        neighbours, book = load_parts(folder, config)
        vocabulary, own = book.vocabulary if book else vocabulary, plus_decoders(neighbours, book)
    return Generator(
        Passes(config.architecture, encode, predict, rank, rescore),
        vocabulary,
        decode_settings(config, folder),
        own | paper_decoders(config.architecture, lambda: load().teacher),
    )


class Graph:
    """Its inputs are named by their places. The exporter leaves out those that it does not read."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        self._places = {each.name: int(each.name[1:]) for each in self._session.get_inputs()}

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return list(self._session.run(None, {name: inputs[n] for name, n in self._places.items()}))


def _graph_folder(folder: Path) -> Path:
    """Its name changes with the networks' files."""
    hashes = [*file_hashes(folder / name for name in (CONFIG, WEIGHTS, TEACHER_WEIGHTS)).values()]
    place, state = (digest((), ascii(each))[:16] for each in (folder.resolve(), [VERSION, hashes]))
    return user_cache_path("alsonet") / "exported" / f"{place}-{state}"


def _export(model: "LoadedModel", graphs: Path) -> None:
    """It clears away the folder's earlier graphs, and those of all but the latest other models."""
    with atomic(graphs) as scratch:
        scratch.mkdir(0o700)
        for name, graph in zip(GRAPHS, _graphs(model), strict=True):
            save_graph(graph, scratch / f"{name}.onnx")
    with suppress(OSError):
        others = sorted(
            set(graphs.parent.glob("[!.]*")) - {graphs}, key=lambda p: -p.stat().st_mtime
        )
        for number, other in enumerate(others, 1):
            if number >= KEPT_MODELS or other.name[:16] == graphs.name[:16]:
                shutil.rmtree(other)


def _graphs(model: "LoadedModel") -> Iterator[bytes]:
    import torch

    from alsonet.decoding.networks import Encode, NetworkPass, Rank, Rescore
    from alsonet.features.backbones.onnx_export import export

    def graph(module: NetworkPass, *example: np.ndarray) -> bytes:
        return export(module, {f"x{n}": torch.tensor(x) for n, x in enumerate(example)}, False)

    architecture, network = model.config.architecture, model.network
    shapes = ((2, architecture.network.frames, n) for n in architecture.input_widths.values())
    streams = [np.zeros(shape, np.float32) for shape in shapes]
    raised, numbers = np.zeros(architecture.verb_count, bool), np.arange(2)
    memory = [each.numpy() for each in Encode(network).on_arrays(raised, *streams)[: Encode.KEPT]]
    tokens = np.full((2, 3, architecture.max_length), VIS)
    packed = pack_arrays(tokens, tokens == VIS, architecture.network.layers)
    yield graph(Encode(network), raised, *streams)
    yield graph(Rank(network), numbers, *memory, *packed)
    yield graph(Rescore(model.teacher), numbers, numbers, *streams, *packed)
