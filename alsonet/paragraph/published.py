"""VLTinT's published features: a folder a stream, and one JSON file a video."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from alsonet.common.errors import InputError
from alsonet.data.folders import files_named, only_one
from alsonet.data.json_files import laid_out_as, read_documents
from alsonet.features.imported import read_vectors
from alsonet.paragraph.agents import MAX_AGENTS
from alsonet.paragraph.corpus import AGENTS, SCENE_WORDS, SENTENCES, EventText
from alsonet.store.corpus import PAD, UNK, Vocabulary
from alsonet.store.features import FEATURE_TYPE

FOLDERS = {
    "environment": "c3d_env",
    AGENTS: "c3d_agent",
    SCENE_WORDS: "lang_feature",
    SENTENCES: "sent_feature",
}


def find_published(folder: Path, stream: str) -> Path | None:
    return only_one(files_named(folder, FOLDERS[stream]))


def read_environment(path: Path, snippets: int) -> np.ndarray:
    """A snippet's feature is 1 x width for ActivityNet, and flat for YouCookII."""
    with laid_out_as("VLTinT", path):
        return read_vectors([np.ravel(f) for f in _features(path, snippets)], snippets, str(path))


def read_agents(path: Path, snippets: int) -> np.ndarray:
    """One vector a person: the snippet's number, then the feature. With nobody, it is empty."""
    with laid_out_as("VLTinT", path):
        found = [people[:MAX_AGENTS] for people in _features(path, snippets)]
        vectors = [[number, *person] for number, people in enumerate(found) for person in people]
    return (
        read_vectors(vectors, len(vectors), str(path))
        if vectors
        else np.zeros((0, 0), FEATURE_TYPE)
    )


def read_scene_words(path: Path, snippets: int, vocabulary: Vocabulary, count: int) -> np.ndarray:
    """Each snippet's best `count` words that the vocabulary has."""
    tokens = np.full((snippets, count), PAD, np.int32)
    with laid_out_as("VLTinT", path):
        for vector, words in zip(
            tokens, _one_a_snippet(_content(path), path, snippets), strict=True
        ):
            known = [t for t in vocabulary.encode(word.lower() for word in words) if t != UNK]
            vector[: len(known)] = known[:count]
    return tokens


def read_sentences(path: Path, events: Sequence[EventText]) -> np.ndarray:
    """The file follows the annotations' order, and `events` follow time."""
    with laid_out_as("VLTinT", path):
        vectors = _content(path)
        if len(vectors) <= (last := max(event.number for event in events)):
            raise InputError(f"{path}: {len(vectors)} sentences, but there is an event {last + 1}")
        return read_vectors([np.ravel(vectors[e.number]) for e in events], len(events), str(path))


def _content(path: Path) -> Any:
    return read_documents(path)[0].content


def _features(path: Path, snippets: int) -> list[Any]:
    records = _one_a_snippet(_content(path)["video_features"], path, snippets)
    return [record["features"] for record in records]


def _one_a_snippet(items: Any, path: Path, snippets: int) -> Any:
    if len(items) != snippets:
        raise InputError(f"{path}: {len(items)} snippets, but extract.snippets is {snippets}")
    return items
