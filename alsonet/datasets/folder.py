"""Recognise a dataset from what lies in its folder."""

from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Annotations
from alsonet.datasets.columns import USUAL_COLUMNS, Columns
from alsonet.datasets.documents import read_documents
from alsonet.datasets.msvd import read_msvd
from alsonet.datasets.names import files_named, files_under, only_one
from alsonet.datasets.own import SHEET_NAMES, read_metadata, read_own, read_sidecars
from alsonet.datasets.published import published_annotations
from alsonet.datasets.sentences import SENTENCES_FILE, read_sentences
from alsonet.datasets.sources import videos_folder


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
