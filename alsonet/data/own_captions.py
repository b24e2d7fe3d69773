"""A user's own captions: a sheet with a video and a caption a row, or text beside each video."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.data.clip_names import (
    clip_name,
    clip_path,
    has_name,
    ids_by_clip,
    names_apart,
    path_parts,
)
from alsonet.data.clips import HELD_OUT_SHARE, SPLIT_WORDS, Annotations, Clip, Split, splits_by_name
from alsonet.data.columns import Columns
from alsonet.data.folders import VIDEOS, clip_files, files_under, only_one
from alsonet.data.name_matching import pin_rows
from alsonet.data.sentences import language_notes
from alsonet.data.spans import check_times, span_of
from alsonet.data.subtitles import NoDescription, read_sidecar, sidecars_of
from alsonet.data.tables import Pair, read_sheet

SHEET_NAMES = tuple(f"captions.{suffix}" for suffix in ("csv", "tsv", "xlsx", "json", "jsonl"))
METADATA_NAMES = ("metadata.csv", "metadata.jsonl")
UPLOADED = re.compile(r"/data/upload/(?:\d+/)?[0-9a-f]{8}-(.+)")  # as Label Studio renames a file


def read_own(path: Path, columns: Columns) -> Annotations:
    notes: list[str] = []
    pairs = read_sheet(path, columns, needs_header=True, on_note=notes.append)
    return _of_sheet(path, pairs, path.parent, notes)


def read_metadata(folder: Path, columns: Columns) -> Annotations | None:
    """Hugging Face's layout: sheets in any folders. A folder's name may give the split."""
    sheets = [
        f for f in files_under(folder, (".csv", ".jsonl")) if f.name.lower() in METADATA_NAMES
    ]
    notes: list[str] = []
    pairs = []
    for _, siblings in groupby(sheets, lambda sheet: sheet.parent):
        sheet = only_one(list(siblings))
        assert sheet is not None
        own = sheet.relative_to(folder)
        for pair in read_sheet(sheet, columns, needs_header=True, on_note=notes.append):
            key = posixpath.normpath(f"{own.parent.as_posix()}/{pair.key}")
            split = next((part for part in path_parts(key)[:-1] if part.lower() in SPLIT_WORDS), "")
            place = f"{own.as_posix()}, {pair.place}"
            pairs.append(pair._replace(place=place, key=key, split=pair.split or split))
    return _of_sheet(folder, pairs, folder, notes) if pairs else None


def read_sidecars(folder: Path) -> Annotations | None:
    """Of videos that have no sheet. None if none has subtitles or a text."""
    notes: list[str] = []
    pairs, refused = _beside(folder, sidecars := sidecars_of(clip_files(folder)), notes)
    if refused and not pairs:
        raise InputError(f"{refused[0]}; write captions.csv, or let `alsonet draft` write it")
    if _top(folder, sidecars) == folder:
        pairs = pin_rows(pairs, folder, folder, notes.append)
    return _annotations(folder, pairs, notes) if pairs else None


def _of_sheet(path: Path, pairs: list[Pair], folder: Path, notes: list[str]) -> Annotations:
    """Text beside a video counts only if the sheet names that video, and no person's caption."""
    pairs = pin_rows(pairs, path, folder, notes.append)
    if timed := sum(bool(pair.start or pair.end) for pair in pairs):
        notes.append(
            f"{path}: {timed} row(s) are of a span of their video; if they are not, set"
            " columns.start to none"
        )
        check_times(pairs, path, notes.append)
    named = {clip_path(pair.key) for pair in pairs}
    written = {clip_path(p.key) for p in pairs if p.text and not p.drafted_by}
    sidecars = sidecars_of(clip_files(folder))
    if others := [c for c in sidecars if not has_name(c, named)]:
        notes.append(
            f"{path}: the subtitles or texts of {len(others)} other video(s) are not used, such as"
            f" {sidecars[others[0]][0]}; to use one's, give it a row with an empty caption"
        )
    asked = {c: f for c, f in sidecars.items() if has_name(c, named) and not has_name(c, written)}
    cues = _beside(folder, asked, notes)[0]
    return _annotations(path, _with_cues(pairs, cues, _top(folder, asked) != folder), notes)


def _beside(
    folder: Path, sidecars: Mapping[Path, Sequence[Path]], notes: list[str]
) -> tuple[list[Pair], list[InputError]]:
    """What the files describe; and why some are refused."""
    pairs: list[Pair] = []
    refused: list[InputError] = []
    top = _top(folder, sidecars)
    for clip, files in Progress(sidecars.items(), "reading captions", unit="file"):
        try:
            pairs += read_sidecar(files, clip, clip.relative_to(top).as_posix(), notes.append)
        except NoDescription as error:
            refused.append(error)
    if pairs:
        used = len(sidecars) - len(refused)
        notes.append(f"{folder}: {len(pairs)} captions come from {used} file(s) beside the videos")
    if refused:
        notes.append(f"{len(refused)} file(s) beside the videos are not used, such as {refused[0]}")
    return pairs, refused


def _top(folder: Path, clips: Iterable[Path]) -> Path:
    """Where their paths start: at `videos/`, if that holds them all."""
    return folder / VIDEOS if all(c.is_relative_to(folder / VIDEOS) for c in clips) else folder


def _with_cues(rows: list[Pair], cues: list[Pair], are_in_videos: bool) -> list[Pair]:
    """Subtitles that a person has written or corrected outrank a video's drafts, and else yield.

    They take the split that the sheet gives their video.
    """
    if not cues:
        return rows
    if _has_top(rows) and are_in_videos:
        cues = [cue._replace(key=f"videos/{cue.key}") for cue in cues]
    names = names_apart(pair.key for pair in (*rows, *cues))
    described = {names[cue.key] for cue in cues if not cue.drafted_by}
    splits = {names[row.key]: row.split for row in rows if row.split}
    rows = [r for r in rows if names[r.key] not in described or (r.text and not r.drafted_by)]
    drafted = {names[row.key] for row in rows}
    kept = (cue for cue in cues if names[cue.key] not in drafted)
    return rows + [cue._replace(split=splits.get(names[cue.key], "")) for cue in kept]


def _has_top(rows: Iterable[Pair]) -> bool:
    """Whether the sheet writes paths from `videos/` on, which tells any two namesakes apart."""
    return any(path_parts(row.key)[:1] == ("videos",) for row in rows)


def _annotations(path: Path, pairs: list[Pair], notes: list[str]) -> Annotations:
    captions = captions_by_clip(pairs)
    if not captions:
        raise InputError(f"{path}: its caption column is empty")
    given = given_splits(pairs, path)
    ids = ids_by_clip(pair.key for pair in pairs)
    names = {key: name for name, own in ids.items() for key in own}
    hashed = splits_by_name({name: ids[name][0] for name in captions})
    corrected = {names[pair.key] for pair in pairs if pair.replaces_draft and pair.text}
    if 2 * len(corrected) <= len(captions):  # whoever corrects a few wants them learned
        hashed |= dict.fromkeys(corrected, "train")
    splits = {name: given.get(name) or hashed[name] for name in captions}

    notes += language_notes(path, [pair.text for pair in pairs])
    if blank := [pair.place for pair in pairs if not pair.text]:
        notes.append(f"{path}: skipped {len(blank)} row(s) with no caption, such as {blank[0]}")
    kind = "videos" if any(pair.end for pair in pairs) else "clips"
    if count := len(captions.keys() - given.keys()):
        notes.append(f"{path}: {count} {kind} have no split, and are split 80/10/10 by their names")
    if given and "val" not in given.values():
        moved = [n for n in captions if given.get(n) == "train" and hashed[n] == "val"]
        splits |= dict.fromkeys(moved, "val")
        notes.append(f"{path}: no clip is marked val, so {len(moved)} train clips serve as val")
    # In order of name, so that sorting the sheet does not change the corpus.
    rows = sorted((pair for pair in pairs if pair.text), key=lambda pair: names[pair.key])
    clips = [
        clip
        for name, own in groupby(rows, lambda pair: names[pair.key])
        for clip in _clips(_whole_video(name, splits[name], ids[name]), own, path)
    ]
    if any(clip.video for clip in clips):
        clips = _with_both_splits(clips, given, notes)
    chosen = {c.name for c in clips if given.get(c.video or c.name) != c.split}
    return Annotations("own", clips, notes, movable=frozenset(chosen))


def _whole_video(name: str, split: Split, ids: Sequence[str]) -> Clip:
    uploads = (clip_name(match[1]) for match in map(UPLOADED.fullmatch, ids) if match)
    return Clip(name, split, (), tuple(uploads), ids=tuple(ids))


def _clips(video: Clip, pairs: Iterable[Pair], path: Path) -> list[Clip]:
    """One for each span, in order. A lone one keeps its video's name."""
    by_span: dict[tuple[float, float] | None, list[Pair]] = {}
    for pair in pairs:
        by_span.setdefault(span_of(pair, path), []).append(pair)
    clips = []
    for span in sorted(by_span, key=lambda span: span or ()):
        captions = tuple(pair.text for pair in by_span[span])
        drafters = tuple(pair.drafted_by for pair in by_span[span] if pair.drafted_by)
        corrected = tuple(pair.text for pair in by_span[span] if pair.is_correction)
        clip = replace(video, captions=captions, span=span, drafted_by=drafters)
        clip = replace(clip, corrected=corrected)
        if span and len(by_span) > 1:
            name = f"{video.name}@{span[0]:09.3f}-{span[1]:09.3f}"
            clip = replace(clip, name=name, video=video.name)
        clips.append(clip)
    return clips


def _with_both_splits(
    clips: Sequence[Clip], given: Mapping[str, Split], notes: list[str]
) -> list[Clip]:
    """A few long videos, split by their names, seldom give clips for training and validation."""

    def of(split: Split) -> list[Clip]:
        return [clip for clip in clips if clip.split == split]

    if len(of("train")) < len(of("val")) + len(of("test")):
        clips = [replace(c, split=given.get(c.video or c.name, "train")) for c in clips]
    videos = [list(own) for _, own in groupby(of("train"), lambda clip: clip.video or clip.name)]
    if len(of("val")) >= 2 or not videos:
        return list(clips)
    spare = len(of("train")) / 3
    if small := [own for own in videos if 2 <= len(own) <= spare]:
        moved = min(small, key=len)
        notes.append(f"the spans of {moved[0].video} serve as val")
    else:
        longest = max(videos, key=len)
        moved = longest[-max(2, round(HELD_OUT_SHARE * len(longest))) :]
        notes.append(
            f"no whole video can be spared, so the last {len(moved)} spans of"
            f" {moved[0].video or moved[0].name} serve as val; they measure that video alone"
        )
    names = {clip.name for clip in moved}
    return [replace(clip, split="val") if clip.name in names else clip for clip in clips]


def captions_by_clip(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    """Of the clips that have any."""
    pairs = list(pairs)
    names = names_apart(pair.key for pair in pairs)
    captions: dict[str, list[str]] = {}
    for pair in (pair for pair in pairs if pair.text):
        captions.setdefault(names[pair.key], []).append(pair.text)
    return captions


def given_splits(pairs: list[Pair], path: Path) -> dict[str, Split]:
    first: dict[str, tuple[Split, str, str]] = {}
    names = names_apart(pair.key for pair in pairs)
    for place, key, _, word, *_ in (pair for pair in pairs if pair.split):
        split = SPLIT_WORDS.get(word.lower())
        if split is None:
            raise InputError(f"{path}: {place}: the split '{word}' is not train, val or test")
        earlier, where, other = first.setdefault(names[key], (split, place, key))
        if earlier != split:
            hint = "; if they are two videos, write both paths from videos/ on"
            raise InputError(
                f"{path}: {place}: clip {key} is in {split} here, but in {earlier} in {where}"
                + (hint if path_parts(key) != path_parts(other) else "")
            )
    return {name: split for name, (split, *_) in first.items()}
