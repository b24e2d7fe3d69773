"""Pair annotated clips with videos and imported features."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.data.clips import Annotations, Clip
from alsonet.data.names import NUMBERED_ID
from alsonet.video.reading import Part


def match_clips(
    annotations: Annotations, available: Collection[str], source: Path
) -> dict[str, str]:
    """Clip name -> the name that it has in `source`."""
    clips = annotations.clips
    found = {clip.name: name for clip in clips for name in clip.names[::-1] if name in available}
    numbered = sorted(filter(NUMBERED_ID.fullmatch, available))
    if not found:
        example = f"'{min(available)}'" if available else "nothing"
        needs_map = numbered and annotations.format == "msvd"
        hint = "; add the name map of those ids, such as msvd_mapping.txt" if needs_map else ""
        raise InputError(
            f"{source}: matches no clip; it holds {example}, not '{clips[0].name}'{hint}"
        )
    # Ids that count from 1, under a map that counts from 0, would all match the wrong clip.
    unmapped = [key for key in numbered if key not in annotations.name_map]
    if unmapped and any(key in annotations.name_map for key in found.values()):
        raise InputError(
            f"{source}: its id {unmapped[0]} is not in the name map; do both count alike?"
        )
    return found


def clip_sources(clips: Iterable[Clip], videos: Mapping[str, Path]) -> dict[str, Path | Part]:
    """The video, or the part of one, of each clip that has any."""
    return {
        clip.name: Part(videos[name], clip.span) if clip.span else videos[name]
        for clip in clips
        for name in clip.names[::-1]
        if name in videos
    }
