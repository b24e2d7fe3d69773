"""Gather a paragraph dataset's streams, from video or from published files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from alsonet.common.errors import InputError
from alsonet.common.workers import RuntimeSettings
from alsonet.data.annotations import read_annotations
from alsonet.data.clip_names import VIDEO_SUFFIXES
from alsonet.data.clips import Annotations
from alsonet.data.copies import separate
from alsonet.data.folders import files_by_clip
from alsonet.data.name_matching import match_clips
from alsonet.features.backbones.embedding import Outcome
from alsonet.features.backbones.loading import pin_revision
from alsonet.features.backbones.text_tower import TextModel, TextTower
from alsonet.features.computed import Compute, Failures, Files, cached_vectors, compute_streams
from alsonet.features.extract import check_failures, require_enough
from alsonet.features.identity import clip_prints
from alsonet.paragraph import agents, published
from alsonet.paragraph.corpus import (
    AGENTS,
    SCENE_WORDS,
    SENTENCES,
    ParagraphCorpus,
    build_paragraph_corpus,
)
from alsonet.paragraph.settings import StreamSettings, TextSettings
from alsonet.store.corpus import FIRST_WORD
from alsonet.store.features import FEATURE_TYPE, Stream, write_features
from alsonet.store.recipes import NONE, Recipe
from alsonet.store.workspace import Inventory, Workspace

PROMPT = "a photo of {}"

Reader = Callable[[str], np.ndarray]


@dataclass
class ParagraphStreams:
    folder: Path
    settings: StreamSettings
    cache: Path
    runtime: RuntimeSettings | None = None
    recipes: dict[str, Recipe] = field(init=False)

    def __post_init__(self) -> None:
        self.recipes = _choose_recipes(self.folder, self.settings)

    @cached_property
    def _tower(self) -> TextTower:
        recipe = Recipe(
            backbone=self.settings.image_text, rows=1, precision=self.settings.precision
        )
        if (tower := TextTower.of(pin_revision(recipe))) is None:
            raise InputError(f"{recipe.backbone}: not a SigLIP model, which image_text must be")
        return tower

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors in the frames' space."""
        vectors = self._tower.embed(texts, self.cache)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1)[:, None], FEATURE_TYPE)

    def write(
        self, annotations: Annotations, text: TextSettings, store: Path, word_store: Path
    ) -> tuple[ParagraphCorpus, Inventory]:
        """Write both stores for the videos that have every stream. The folder is only read."""
        if not all(clip.paragraphs for clip in annotations.clips):
            raise InputError(f"{self.folder}: describes short clips; list it under `datasets`")
        sources, videos = self._find_sources(annotations)
        left_out = {
            f"no {source}": [clip.name for clip in annotations.clips if clip.name not in files]
            for source, files in sources.items()
        }
        separation = separate(annotations, clip_prints(self.folder, annotations))
        left_out |= separation.unscored
        absent = set().union(*left_out.values())
        clips = [clip for clip in annotations.clips if clip.name not in absent]
        require_enough(clips, self.folder)

        cached: dict[str, Files] = {}
        failures: dict[str, InputError] = {}
        for stream in self.recipes:
            names = [clip.name for clip in clips if clip.name not in failures]
            cached[stream], new_failures = self._cache_stream(stream, names, sources)
            failures |= new_failures
        check_failures(failures, self.settings.skip_unreadable)
        left_out["an unreadable file"] = list(failures)
        clips = [clip for clip in clips if clip.name not in failures]
        require_enough(clips, self.folder)

        corpus, usable = build_paragraph_corpus(clips, text), [clip.name for clip in clips]
        readers = {s: self._reader(s, cached[s], sources.get(s), corpus) for s in self.recipes}
        write_features(store, usable, self.recipes, lambda stream, clip: readers[stream](clip))
        self._write_word_vectors(word_store, corpus)
        return corpus, Inventory(
            usable=usable,
            left_out={reason: names for reason, names in left_out.items() if names},
            videos={name: videos[name] for name in usable if name in videos},
        )

    def _find_sources(self, annotations: Annotations) -> tuple[dict[str, Files], Files]:
        """The files that each clip needs, by imported stream or `video`; and any videos."""

        def match(folder: Path, suffixes: Iterable[str]) -> Files:
            files = files_by_clip(folder, set(suffixes))
            return {c: files[name] for c, name in match_clips(annotations, files, folder).items()}

        sources = {
            s: match(self.folder / r.file, [".json"]) for s, r in self.recipes.items() if r.file
        }
        if SENTENCES in sources:  # only training reads them
            held_out = (clip.name for clip in annotations.clips if clip.split != "train")
            sources[SENTENCES] = dict.fromkeys(held_out, Path()) | sources[SENTENCES]
        if any(recipe.backbone for stream, recipe in self.recipes.items() if stream != SENTENCES):
            sources["video"] = match(self.folder / "videos", VIDEO_SUFFIXES)
        return sources, sources.get("video", {})

    def _cache_stream(
        self, stream: str, clips: Sequence[str], sources: Mapping[str, Files]
    ) -> tuple[Files, Failures]:
        """The slow part of a stream, which does not depend on the corpus."""
        recipe, snippets = self.recipes[stream], self.settings.snippets
        if stream == SENTENCES or (stream == SCENE_WORDS and recipe.file):
            return {}, {}
        files = {clip: sources[stream if recipe.file else "video"][clip] for clip in clips}

        def cached(compute: Compute[Path]) -> tuple[Files, Failures]:
            found, failures = cached_vectors({stream: recipe}, files, self.cache, compute)
            return found[stream], failures

        if recipe.file:
            read = published.read_agents if stream == AGENTS else published.read_environment
            return cached(lambda _, paths: _named(stream, (read(path, snippets) for path in paths)))
        if stream == AGENTS:

            def detect(_: object, paths: Iterable[Path]) -> Iterator[Outcome]:
                detector = agents.PersonDetector(str(recipe.backbone))
                return _named(stream, detector.embed_videos(paths, snippets))

            recipe = pin_revision(recipe)  # which the cache goes by
            return cached(detect)
        kind = "appearance" if stream == SCENE_WORDS else stream
        used, found, failures = compute_streams({kind: recipe}, files, self.cache, self.runtime)
        self.recipes[stream] = used[kind]
        return found[kind], failures

    def _reader(
        self, stream: str, cached: Files, imported: Files | None, corpus: ParagraphCorpus
    ) -> Reader:
        if stream == SCENE_WORDS:
            return self._scene_word_reader(cached, imported, corpus)
        if stream == SENTENCES:
            return self._sentence_reader(imported, corpus)
        if stream == AGENTS:
            return lambda clip: np.load(cached[clip])
        # A backbone that reads windows of frames gives a short video fewer vectors.
        evenly = partial(Stream.take, clips=np.array([0]), count=self.settings.snippets, rng=None)
        return lambda clip: evenly(Stream.of([np.load(cached[clip])]))[0]

    def _scene_word_reader(
        self, frames: Files, imported: Files | None, corpus: ParagraphCorpus
    ) -> Reader:
        settings, vocabulary = self.settings, corpus.vocabulary
        if imported is not None:
            count, snippets = settings.scene_words, settings.snippets
            return lambda c: published.read_scene_words(imported[c], snippets, vocabulary, count)
        counted = enumerate(zip(corpus.words, corpus.word_counts, strict=True), FIRST_WORD)
        words = {
            t: w for t, (w, n) in counted if n >= settings.min_scene_word_count and w[0].isalpha()
        }
        if not words:
            raise InputError("params.yaml: no scene word; lower extract.min_scene_word_count")
        vectors = self.embed(list(map(PROMPT.format, words.values())))
        tokens, vectors = np.array(list(words), np.int32), vectors.astype(np.float32)
        return lambda c: tokens[nearest_words(np.load(frames[c]), vectors, settings.scene_words)]

    def _sentence_reader(self, imported: Files | None, corpus: ParagraphCorpus) -> Reader:
        nothing, train = np.zeros((0, 0)), corpus.train
        if imported is not None:
            return lambda c: (
                published.read_sentences(imported[c], train[c].events) if c in train else nothing
            )
        sentences = [event.sentence for video in train.values() for event in video.events]
        ends = np.cumsum([len(video.events) for video in train.values()])
        by_video = np.split(self.embed(sentences), ends[:-1])
        vectors = dict(zip(train, by_video, strict=True))
        return lambda clip: vectors.get(clip, nothing)

    def _write_word_vectors(self, path: Path, corpus: ParagraphCorpus) -> None:
        """As a store of the one clip `words`, which has no stream without an image-text model."""
        name = self.settings.image_text
        recipes = {} if name == NONE else {"vectors": Recipe(backbone=name, rows=1)}
        model = TextModel.of(self._tower.recipe) if recipes else None
        vectors = model.word_vectors(corpus.words) if model else np.empty(0)
        write_features(path, ["words"], recipes, lambda *_: vectors)


def nearest_words(frames: np.ndarray, word_vectors: np.ndarray, count: int) -> np.ndarray:
    """For each frame's vector, the places of the `count` nearest words, the nearest first."""
    similarity = frames.astype(np.float32) @ word_vectors.astype(np.float32, copy=False).T
    return np.argsort(-similarity, axis=1, kind="stable")[:, :count]


def _named(stream: str, outcomes: Iterable[np.ndarray | InputError]) -> Iterator[Outcome]:
    return (each if isinstance(each, InputError) else {stream: each} for each in outcomes)


def _choose_recipes(folder: Path, settings: StreamSettings) -> dict[str, Recipe]:
    def computed(backbone: str, size: int | None = None) -> Recipe | None:
        if backbone == NONE:
            return None
        return Recipe(
            backbone=backbone, rows=settings.snippets, image_size=size, precision=settings.precision
        )

    def imported(stream: str) -> Recipe | None:
        path = published.find_published(folder, stream)
        return Recipe(backbone=None, rows=settings.snippets, file=path.name) if path else None

    recipes = {
        "appearance": computed(settings.appearance, settings.image_size),
        "motion": computed(settings.motion),
    }
    if any(recipes.values()) and (environment := imported("environment")):
        recipes = {"environment": environment}
    if settings.detector != NONE:
        recipes[AGENTS] = imported(AGENTS) or computed(settings.detector)
    if settings.scene_words:
        recipes[SCENE_WORDS] = imported(SCENE_WORDS) or computed(settings.image_text)
    if not any(recipes.values()):
        raise InputError(f"params.yaml: every stream of {folder.name} is switched off")
    if settings.sentence_vectors:
        recipes[SENTENCES] = imported(SENTENCES) or computed(settings.image_text)
    return {stream: recipe for stream, recipe in recipes.items() if recipe}


def make_paragraph_data(space: Workspace) -> None:
    """The step `paragraph_extract`. Scene words need both the corpus and the features."""
    annotations, text = read_annotations(space.data), TextSettings.load(space.settings("corpus"))
    settings, runtime = (
        StreamSettings.load(space.settings("extract")),
        RuntimeSettings.load(space.settings("runtime")),
    )
    streams = ParagraphStreams(space.data, settings, space.cache, runtime)
    corpus, inventory = streams.write(annotations, text, space.features, space.word_vectors)
    corpus.save(space.corpus)
    inventory.save(space.inventory)
    print(
        f"{space.name}: {len(corpus.train)} / {len(corpus.val)} / {len(corpus.test)} videos;"
        f" {len(corpus.words)} words, {len(corpus.verbs)} verbs",
        *inventory.report(space.inventory),
        sep="\n",
    )
