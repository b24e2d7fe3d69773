"""Recognise a dataset's annotations, in its folder or in one file, and read them."""

from collections import defaultdict
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.data.clip_names import names_apart
from alsonet.data.clips import Annotations, Clip
from alsonet.data.columns import USUAL_COLUMNS, Columns, is_header
from alsonet.data.folders import files_named, files_under, only_one, videos_folder
from alsonet.data.json_files import DOCUMENT_SUFFIXES, read_documents
from alsonet.data.msvd import CLIP_NAME, corpus_pairs, is_corpus_header, read_msvd, standard_split
from alsonet.data.own_captions import (
    SHEET_NAMES,
    captions_by_clip,
    given_splits,
    read_metadata,
    read_own,
    read_sidecars,
)
from alsonet.data.published import published_annotations
from alsonet.data.sentences import SENTENCES_FILE, read_sentences
from alsonet.data.spreadsheets import header_number, read_rows
from alsonet.data.tables import document_pairs, row_pairs


class NoCaptions(InputError):
    """The folder has none of its own."""


def read_annotations(folder: Path, columns: Columns = USUAL_COLUMNS) -> Annotations:
    """Every annotated clip, whether or not it has a video or features."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such dataset folder")
    found, sentences = _of_videos(folder, columns), only_one(files_named(folder, SENTENCES_FILE))
    if sentences and found is None:
        return read_sentences(sentences)
    if sentences and found:
        found.notes.append(f"{sentences}: not used beside other captions; see train.start_from")
    if found is None or not found.clips:
        tables = files_named(folder, "*.csv", "*.tsv", "*.xls*", "*.ods", "*.numbers", "*.json*")
        tables += files_under(folder, [".parquet"])
        hint = f"; if {tables[0].name} holds them, save it under such a name" if tables else ""
        hint = hint or "; `alsonet draft` writes some" * videos_folder(folder).is_dir()
        raise NoCaptions(
            f"{folder}: holds no captions.csv (or .tsv, .xlsx, .json, .jsonl), no metadata.csv,"
            f" no {SENTENCES_FILE}, no subtitles or .txt beside its videos,"
            f" and no captions of a known dataset{hint}"
        )
    return found


def _of_videos(folder: Path, columns: Columns) -> Annotations | None:
    if sheet := only_one(files_named(folder, *SHEET_NAMES)):
        return read_own(sheet, columns)
    found = read_msvd(folder) or published_annotations(
        [each for path in files_named(folder, "*.json", "*.zip") for each in read_documents(path)]
    )
    return found or read_metadata(folder, columns) or read_sidecars(folder)


def read_references(path: Path, columns: Columns) -> list[Clip]:
    """A clip's split matters only in telling which clips lack a prediction."""
    if path.is_dir():
        return read_annotations(path, columns).clips
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        documents = read_documents(path)
        if (published := published_annotations(documents)) is not None:
            if not published.clips:
                raise InputError(f"{path}: holds no captions")
            return published.clips
        pairs = document_pairs(documents, path, columns)
    else:
        rows = read_rows(path, lambda cells: is_corpus_header(cells) or is_header(cells, columns))
        if header_number(rows, is_corpus_header):
            pairs = corpus_pairs(rows, path)
        else:
            pairs = row_pairs(rows, path, columns, needs_header=False)
    captions = captions_by_clip(pairs)
    if not captions:
        raise InputError(f"{path}: holds no rows of an id and a text")
    splits = given_splits(pairs, path)
    if not splits and all(map(CLIP_NAME.fullmatch, captions)):
        splits = {name: standard_split(name) for name in captions}
    names, drafters = names_apart(pair.key for pair in pairs), defaultdict(list)
    for pair in (pair for pair in pairs if pair.text and pair.drafted_by):
        drafters[names[pair.key]].append(pair.drafted_by)
    return [
        Clip(name, splits.get(name, "test"), tuple(texts), drafted_by=tuple(drafters[name]))
        for name, texts in captions.items()
    ]
