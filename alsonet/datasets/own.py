"""A user's own captions: a sheet with a video and a caption a row, and subtitle files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Annotations, Clip, Split
from alsonet.datasets.language import language_notes
from alsonet.datasets.names import clip_name, path_parts
from alsonet.datasets.namesakes import known_name, names_apart
from alsonet.datasets.settings import Columns
from alsonet.datasets.spans import read_cues, span_of, subtitles_under
from alsonet.datasets.splits import HELD_OUT_SHARE, SPLIT_WORDS, hashed_split
from alsonet.datasets.tables import Pair, read_sheet

SHEET_NAMES = tuple(f"captions.{suffix}" for suffix in ("csv", "tsv", "xlsx", "json", "jsonl"))


def read_own(path: Path, columns: Columns) -> Annotations:
    notes: list[str] = []
    pairs = read_sheet(path, columns, needs_header=True, on_note=notes.append)
    if timed := sum(bool(pair.start or pair.end) for pair in pairs):
        notes.append(
            f"{path}: {timed} row(s) are of a span of their video; if they are not, set"
            " columns.start to none in params.yaml"
        )
    named = {"/".join(path_parts(pair.key)) for pair in pairs}
    return _annotations(path, pairs + _cues(path.parent / "videos", named, notes), notes)


def read_subtitled(folder: Path) -> Annotations | None:
    """Of videos that have no sheet. None if none has subtitles."""
    notes: list[str] = []
    pairs = _cues(folder, set(), notes)
    return _annotations(folder, pairs, notes) if pairs else None


def _cues(folder: Path, named: set[str], notes: list[str]) -> list[Pair]:
    """A video that the sheet names has no use for subtitles, which may be dialogue."""
    files = subtitles_under(folder, lambda video: not known_name(str(video.absolute()), named))
    pairs = [
        pair
        for video, file in files.items()
        for pair in read_cues(file, video.relative_to(folder).as_posix())
    ]
    if pairs:
        notes.append(f"{folder}: the {len(pairs)} cues of {len(files)} subtitle file(s) are clips")
    return pairs


def _annotations(path: Path, pairs: list[Pair], notes: list[str]) -> Annotations:
    captions = captions_by_clip(pairs)
    if not captions:
        raise InputError(f"{path}: its caption column is empty")
    given = given_splits(pairs, path)
    ids: dict[str, list[str]] = {}
    names = names_apart(pair.key for pair in pairs)
    for key, name in names.items():
        ids.setdefault(name, []).append(key)
    # By the bare name, so that a clip stays in its split when it gets a namesake.
    hashed = {name: hashed_split(clip_name(ids[name][0])) for name in captions}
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
        for clip in _clips(Clip(name, splits[name], (), ids=tuple(ids[name])), own, path)
    ]
    if any(clip.video for clip in clips):
        clips = _with_both_splits(clips, given, notes)
    return Annotations("own", clips, notes)


def _clips(video: Clip, pairs: Iterable[Pair], path: Path) -> list[Clip]:
    """One for each span, in order. A lone one keeps its video's name."""
    by_span: dict[tuple[float, float] | None, list[Pair]] = {}
    for pair in pairs:
        by_span.setdefault(span_of(pair, path), []).append(pair)
    clips = []
    for span in sorted(by_span, key=lambda span: span or ()):
        captions = tuple(pair.text for pair in by_span[span])
        drafters = tuple(pair.drafted_by for pair in by_span[span] if pair.drafted_by)
        clip = replace(video, captions=captions, span=span, drafted_by=drafters)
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
    if small := [own for own in videos if 2 <= len(own) <= len(of("train")) / 3]:
        moved = min(small, key=len)
        notes.append(f"the spans of {moved[0].video} serve as val")
    else:
        longest = max(videos, key=len)
        moved = longest[-max(2, round(HELD_OUT_SHARE * len(longest))) :]
        notes.append(
            f"no whole video can be spared, so the last {len(moved)} spans of"
            f" {moved[0].video or moved[0].name} serve as val, and its scores will flatter"
        )
    return [replace(clip, split="val") if clip in moved else clip for clip in clips]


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
