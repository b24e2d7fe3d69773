"""Index an archive, search it, and keep the captions that people have corrected."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from alsonet.captioning.loaded_model import find_model
from alsonet.captioning.results import MAX_WORKBOOK_VIDEOS, SHEET_WRITERS
from alsonet.catalogue.database import (
    Database,
    hidden_scenes,
    is_doubted,
    opened,
    scenes_where,
    setting,
)
from alsonet.catalogue.forgetting import forget
from alsonet.catalogue.hits import Hit
from alsonet.catalogue.indexing import Indexer, Job, Report
from alsonet.catalogue.parts import discard_parts
from alsonet.catalogue.rows import PICTURE, picture_recipe
from alsonet.catalogue.scanning import path_of
from alsonet.catalogue.search_scores import WEAK_LIKENESS, ScoreParts, best_first, score_parts
from alsonet.catalogue.search_vectors import SearchVectors, direction
from alsonet.catalogue.sheets import added_columns, sheet_rows, take_corrections
from alsonet.common import workers
from alsonet.common.errors import InputError
from alsonet.common.files import atomic, sole_writer
from alsonet.common.workers import RuntimeSettings
from alsonet.data.authorship import model_name
from alsonet.data.folders import OnError
from alsonet.data.tokens import tokenise
from alsonet.store.model_folder import CONFIG, GENERAL, has_general
from alsonet.store.recipes import NONE, Recipe
from alsonet.video.files import read_footage

USUAL_NAME = "catalogue.sqlite"
MAX_QUERY = 1000  # characters

Where = str | PathLike[str]


class Catalogue:
    """One SQLite file. Many may search it while one writes. Bad input raises `InputError`."""

    def __init__(self, path: Where = USUAL_NAME) -> None:
        self.path = Path(path).expanduser().absolute()
        self._loaded: tuple[object, SearchVectors] | None = None
        self._towers: dict[Recipe, Callable[[Sequence[str]], np.ndarray] | None] = {}

    def index(
        self,
        folders: Where | Iterable[Where] = (),
        *,
        model: Where | None = None,
        device: str | None = None,
        videos_only: bool = False,
        frame_folders: bool = False,
        on_error: OnError = lambda _: None,
        accelerate_config: Where | None = None,
    ) -> Report:
        """Add what is new or changed. A file that cannot be read is among the report's errors.

        Without `model`, it takes the one that it was last given, or else the general model if
        there is one. With `"none"`, it writes no captions. The processes of an
        `accelerate_config` share the new files.
        """
        tops = _whole_paths(folders)
        if not self.path.exists() and (absent := [top for top in tops if not top.exists()]):
            raise InputError(f"{absent[0]}: no such file or folder")
        named = None if model is None else _find(model)
        config = Path(accelerate_config) if accelerate_config else None
        runtime = RuntimeSettings(accelerate_config=config) if config or workers.team else None
        with (
            sole_writer(self.path, wait=False),
            opened(self.path, bool(tops), write=True) as database,
        ):
            usual = setting(database, "model") or (GENERAL if has_general() else NONE)
            name, folder = named or _find(usual)
            job = Job(catalogue=self.path, model=folder, name=name, device=device)
            return Indexer(database, job, on_error).run(tops, videos_only, frame_folders, runtime)

    def search(self, query: str, *, limit: int = 10, deleted: bool = False) -> list[Hit]:
        """The scenes that fit best, however weakly. With `deleted`, also those of deleted files."""
        if not tokenise(query) or len(query) > MAX_QUERY:
            raise InputError(f"a query needs a word, and at most {MAX_QUERY} characters")
        with opened(self.path) as database:
            vectors, parts = self._score_parts(database, query)
            return _hits(database, vectors, parts.scores(), parts.is_weak, limit, deleted)

    def like(self, file: Where, *, limit: int = 10, deleted: bool = False) -> list[Hit]:
        """The scenes that look most like a picture or a clip."""
        from alsonet.features.backbones.embedding import embed_videos
        from alsonet.features.backbones.loading import load_backbone

        read_footage(path := Path(file).expanduser())
        with opened(self.path) as database:
            if (recipe := picture_recipe(database)) is None:
                return []
            (outcome,) = embed_videos({PICTURE: load_backbone(PICTURE, recipe)}, [path])
            if isinstance(outcome, InputError):
                raise outcome
            vectors = self._search_vectors(database)
            scores = vectors.cosines(direction(outcome[PICTURE]))
            return _hits(database, vectors, scores, scores < WEAK_LIKENESS, limit, deleted)

    def __len__(self) -> int:
        """The number of scenes that a search can show."""
        with opened(self.path) as database:
            (count,) = database.execute("select count(*) from glances").fetchone()
            return int(count) - len(hidden_scenes(database, deleted=False))

    def export(self, sheet: Where, *, overwrite: bool = False) -> None:
        """As `.csv`, `.tsv` or `.xlsx`, which `alsonet train` reads.

        A sheet that it replaces keeps its added columns, and must have no edit left to import.
        """
        path = Path(sheet).expanduser()
        if (write := SHEET_WRITERS.get(form := path.suffix.lower()[1:])) is None:
            raise InputError(f"{path}: a sheet must end in .csv, .tsv or .xlsx")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: exists; add --overwrite to replace it")
        with opened(self.path) as database:
            if form == "xlsx" and len(self) > MAX_WORKBOOK_VIDEOS:
                raise InputError(f"{path}: holds at most {MAX_WORKBOOK_VIDEOS} rows; take .csv")
            added = added_columns(database, path)
            with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
                write(sheet_rows(database, path.parent.resolve(), added), file)

    def import_(self, sheet: Where) -> int:
        """Take a sheet's corrected captions, which no model then replaces. Says how many.

        If some conflict with other corrections, it takes the rest, and then raises `InputError`.
        """
        path = Path(sheet).expanduser()
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        with sole_writer(self.path, wait=False), opened(self.path, write=True) as database:
            return take_corrections(database, path)

    def forget(self, paths: Where | Iterable[Where] = ()) -> int:
        """Erase files from the catalogue, with their captions. Says how many.

        A folder that is still there loses only its deleted files. So does the whole catalogue, if
        no path is given.
        """
        with sole_writer(self.path, wait=False), opened(self.path, write=True) as database:
            discard_parts(self.path)
            return forget(database, _whole_paths(paths))

    def _score_parts(self, database: Database, query: str) -> tuple[SearchVectors, ScoreParts]:
        if (recipe := picture_recipe(database)) and recipe not in self._towers:
            self._towers[recipe] = _text_tower(recipe)
        tower = recipe and self._towers[recipe]
        unit = direction(tower([" ".join(tokenise(query))])) if tower else None
        vectors = self._search_vectors(database)
        return vectors, score_parts(database, vectors, query, unit)

    def _search_vectors(self, database: Database) -> SearchVectors:
        """From here on, the search reads one state of the catalogue."""
        database.execute("begin")
        revision = self.path.stat().st_ino, setting(database, "revision")
        if (loaded := self._loaded) is None or loaded[0] != revision:
            loaded = self._loaded = None  # frees the memory first
            loaded = self._loaded = revision, SearchVectors.load(database)
        return loaded[1]


def _whole_paths(names: Where | Iterable[Where]) -> list[Path]:
    names = [names] if isinstance(names, str | PathLike) else names
    return [Path(name).expanduser().resolve() for name in names]


def _hits(
    database: Database,
    vectors: SearchVectors,
    scores: np.ndarray,
    is_weak: np.ndarray,
    limit: int,
    deleted: bool,
) -> list[Hit]:
    is_shown = ~np.isin(vectors.scenes, hidden_scenes(database, deleted))
    hits = []
    for place in best_first(scores, is_shown, limit):
        (scene,) = scenes_where(database, "id = ?", int(vectors.scenes[place]))
        path, is_there = path_of(database, scene.content)
        found = str(path), scene.start, scene.end, scene.caption, round(float(scores[place]), 4)
        flags = not is_there, bool(is_weak[place]), is_doubted(database, scene)
        hits.append(Hit(*found, scene.expected_cider, scene.drafted_by, *flags))
    return hits


def _find(model: Where) -> tuple[str, Path | None]:
    if model == NONE:
        return "", None
    folder = find_model(model if isinstance(model, str) else Path(model))
    if not (folder / CONFIG).is_file():
        raise InputError(
            f"{model}: not a model folder; name one with --model, or take --model none"
        )
    return model_name(str(model)), folder.resolve()


def _text_tower(recipe: Recipe) -> Callable[[Sequence[str]], np.ndarray] | None:
    from alsonet.features.backbones.int8 import load_int8_tower

    if quick := load_int8_tower(recipe):
        return quick
    from alsonet.features.backbones.text_tower import TextTower

    return tower.vectors if (tower := TextTower.of(recipe)) else None
