"""Choose among the sentences of a dataset's collections: each costs time, and not all pay."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.thinning import evenly_spaced
from alsonet.datasets.clip import Annotations, Clip
from alsonet.datasets.collections import VATEX, collections_folder, read_collections
from alsonet.datasets.columns import Columns
from alsonet.datasets.folder import NoCaptions, read_annotations
from alsonet.datasets.names import files_under
from alsonet.datasets.sentences import FEWEST, SENTENCES
from alsonet.text.sentences import first_clause
from alsonet.text.tagging import tag
from alsonet.text.tokens import tokenise
from alsonet.text.variety import most_varied

MAX_CLIPS, MAX_CAPTIONS = 9_000, 20  # of all collections together, and of one clip
VATEX_CAPTIONS = 5  # of a clip's 10, so that the model is as large as the one that was measured
POOL = 4  # times its room: the clips of a collection among which the most varied are sought
VAL_SHARE, VAL_CLIPS = 0.1, 100  # at most, where the collections are all that there is


def read_dataset(folder: Path, columns: Columns) -> Annotations:
    """Its own clips; or, if it has none, those of its collections."""
    try:
        return read_annotations(folder, columns)
    except NoCaptions:
        if not (clips := chosen_clips(folder)):
            raise
    if len(clips) < FEWEST:
        raise InputError(
            f"{folder}: has {len(clips)} clips' sentences, but training needs {FEWEST}"
        )
    val = set(evenly_spaced(range(len(clips)), min(VAL_CLIPS, int(VAL_SHARE * len(clips)))))
    return Annotations(
        SENTENCES, [replace(c, split="val") if n in val else c for n, c in enumerate(clips)]
    )


def chosen_clips(dataset: Path) -> list[Clip]:
    """None, if it has no collections."""
    if (folder := collections_folder(dataset)) is None:
        return []
    stamps = tuple((file, file.stat().st_ctime_ns) for file in files_under(folder))
    return list(_chosen(folder.resolve(), stamps))


@lru_cache(maxsize=1)
def _chosen(folder: Path, _stamps: object) -> Sequence[Clip]:
    """The collections share the room evenly, and a small one leaves its rest to the others."""
    worded = (clip for clip in read_collections(folder) if any(map(tokenise, clip.captions)))
    collections = sorted((list(own) for _, own in groupby(worded, lambda c: c.source)), key=len)
    chosen: list[Clip] = []
    for number, clips in enumerate(collections):
        room = (MAX_CLIPS - len(chosen)) // (len(collections) - number)
        most = VATEX_CAPTIONS if (is_vatex := clips[0].source == VATEX) else MAX_CAPTIONS
        pool = evenly_spaced(clips, POOL * room)
        pool = [replace(c, captions=tuple(evenly_spaced(c.captions, most))) for c in pool]
        kept = (pool[place] for place in most_varied([clip.captions for clip in pool], room))
        chosen += _shortened(list(kept)) if is_vatex else kept
    return chosen


def _shortened(clips: Sequence[Clip]) -> list[Clip]:
    """VATEX's sentences are long, and their later details seldom hold for another clip."""
    captions = [list(filter(None, map(tokenise, clip.captions))) for clip in clips]
    tags = tag(words for own in captions for words in own)
    return [
        replace(clip, captions=tuple(" ".join(first_clause(w, tags[w].classes)) for w in own))
        for clip, own in zip(clips, captions, strict=True)
    ]
