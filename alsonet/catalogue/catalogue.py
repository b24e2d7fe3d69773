"""Index an archive, search it, and keep the captions that people have corrected."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alsonet.captioning.loaded_model import find_model
from alsonet.captioning.results import MAX_WORKBOOK_VIDEOS, SHEET_WRITERS
from alsonet.catalogue.database import (
    Database,
    hidden_scenes,
    opened,
    setting,
)
from alsonet.catalogue.details import Day, Filters, Kind
from alsonet.catalogue.forgetting import forget
from alsonet.catalogue.hits import Hit
from alsonet.catalogue.indexing import Indexer, Job, Report
from alsonet.catalogue.parts import discard_parts
from alsonet.catalogue.rows import picture_recipe
from alsonet.catalogue.search_vectors import direction
from alsonet.catalogue.searching import Loaded, Search
from alsonet.catalogue.sheets import added_columns, sheet_rows, take_corrections
from alsonet.common import workers
from alsonet.common.errors import InputError, stop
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
        self._loaded: tuple[object, Loaded] | None = None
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

    def search(
        self,
        query: str = "",
        *,
        like: Where | None = None,
        since: Day | None = None,
        until: Day | None = None,
        folder: Where | None = None,
        kind: Kind | None = None,
        limit: int = 10,
        deleted: bool = False,
    ) -> list[Hit]:
        """The scenes that fit the words, and look `like` a file, however weakly.

        With neither, the latest that pass the filters. With `deleted`, also those of deleted files.
        """
        filters = Filters(since, until, None if folder is None else Path(folder), kind)
        example = None if like is None else Path(like).expanduser()
        if (query and not tokenise(query)) or len(query) > MAX_QUERY:
            raise InputError(f"a query needs a word, and at most {MAX_QUERY} characters")
        if not (query or example or filters != Filters()):
            raise InputError("give words to search for, a file to look like, or a filter")
        if example:
            read_footage(example)
        with opened(self.path) as database, ThreadPoolExecutor(1) as pool:
            unit = pool.submit(self._direction, picture_recipe(database), query)
            search = Search(query, example, filters, limit, bool(deleted))
            return search.hits(database, self._load(database), unit.result)

    def like(self, file: Where, **options: Any) -> list[Hit]:
        """The scenes that look most like a picture or a clip. It takes the options of `search`."""
        return self.search(like=file, **options)

    def save(self, hits: Sequence[Hit], folder: Where, *, on_error: OnError = stop) -> list[Path]:
        """Copy the photos among them into a folder, and cut the scenes out. Replaces no file."""
        from alsonet.catalogue.handing_out import save_hits

        return save_hits(hits, Path(folder).expanduser(), on_error)

    def write_xmp(self, paths: Where | Iterable[Where] = (), *, on_error: OnError = stop) -> int:
        """Write each file's caption into its sidecar, unless a person has described it.

        Says how many sidecars have changed. With no path, it takes all files.
        """
        from alsonet.catalogue.handing_out import write_sidecars

        with sole_writer(self.path, wait=False), opened(self.path, write=True) as database:
            return write_sidecars(database, _whole_paths(paths), on_error)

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

    def _direction(self, recipe: Recipe | None, query: str) -> np.ndarray | None:
        """None if the backbone has no text tower."""
        if not (recipe and query):
            return None
        if recipe not in self._towers:
            self._towers[recipe] = _text_tower(recipe)
        tower = self._towers[recipe]
        return direction(tower([" ".join(tokenise(query))])) if tower else None

    def _load(self, database: Database) -> Loaded:
        """From here on, the search reads one state of the catalogue."""
        database.execute("begin")
        revision = self.path.stat().st_ino, setting(database, "revision")
        if (loaded := self._loaded) is None or loaded[0] != revision:
            loaded = self._loaded = None  # frees the memory first
            loaded = self._loaded = revision, Loaded(database)
        return loaded[1]


def _whole_paths(names: Where | Iterable[Where]) -> list[Path]:
    names = [names] if isinstance(names, str | PathLike) else names
    return [Path(name).expanduser().resolve() for name in names]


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
