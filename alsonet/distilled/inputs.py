"""The inputs of the lessons: mixtures of real clips, of uncaptioned videos and of text vectors."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from alsonet.common.errors import InputError, print_warning
from alsonet.common.progress import Progress
from alsonet.data.annotations import read_annotations
from alsonet.data.columns import Columns
from alsonet.data.copies import with_splits
from alsonet.data.name_matching import dataset_sources
from alsonet.data.sampling import evenly_spaced
from alsonet.distilled.lessons import Inputs
from alsonet.features.computed import compute_streams
from alsonet.features.identity import video_content
from alsonet.store.features import Features, Stream
from alsonet.store.learned import Learned, content_print
from alsonet.store.workspace import NO_CAPTIONS, Inventory, Workspace

OTHER_CLIP = 0.5  # at most, beside 1 of the main clip
NOISE, NOISE_PARTS = 0.4, 4  # a random sum of a few clips varies as the clips do
TEXT_NOISE, TEXT_PARTS = 0.07, 4  # likewise, each; a real frame is a little like many sentences
FEWEST_BACKGROUNDS = 1000  # with fewer real clips, random directions make up the number
NO_OWNER = -1


@dataclass(frozen=True)
class Sources:
    """Real clips, then random directions, then text vectors. Each is centred, and equally long."""

    vectors: np.ndarray  # [sources, K, the streams' widths together]
    centre: np.ndarray
    owners: np.ndarray  # [sources]: `alsonet-plus`'s training clip that it stands for, or NO_OWNER
    real: int
    backgrounds: int  # the real clips and the random directions
    borrowed: int = (
        0  # the last text vectors, which lead at most half of the inputs beside own ones
    )

    @classmethod
    def of(
        cls,
        clips: Mapping[str, np.ndarray],
        captioned: int,
        centre: np.ndarray,
        texts: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """`clips` has each stream's [clips, K, width], and the first `captioned` have captions.

        `texts` are directions in the first stream, one for each of `alsonet-plus`'s clips, or none.
        """
        ends = np.cumsum([each.shape[-1] for each in clips.values()])[:-1]
        parts: list[np.ndarray] = []
        for vectors, own in zip(clips.values(), np.split(centre, ends), strict=True):
            (real, frames, width), centred = vectors.shape, vectors.astype(np.float32) - own
            radius = _lengths(centred).mean() if real else np.linalg.norm(own)
            random = rng.standard_normal((max(0, FEWEST_BACKGROUNDS - real), 1, width), np.float32)
            said = np.zeros((len(texts), 1, width), np.float32) if parts else texts[:, None]
            made_up = np.concatenate([random, said]).repeat(frames, axis=1)
            directions = np.concatenate([centred, made_up])
            parts.append((radius * directions / _lengths(directions)).astype(np.float16))
        backgrounds = max(real, FEWEST_BACKGROUNDS)
        unowned = np.full(backgrounds - captioned, NO_OWNER)
        owners = np.concatenate([np.arange(captioned), unowned, np.arange(len(texts))])
        return cls(np.concatenate(parts, axis=-1), centre, owners, real, backgrounds)

    def mix(self, count: int, text: float, rng: np.random.Generator) -> Inputs:
        """A main source, some of another clip, and noise.

        The main source stands for any of `alsonet-plus`'s clips. If that has no video, it is up to
        the amount `text` of its text vector: most of a real frame lies in no sentence's direction.
        """
        parts = rng.integers(self.backgrounds, size=(count, 2 + NOISE_PARTS + TEXT_PARTS))
        amounts = rng.normal(0, NOISE / NOISE_PARTS**0.5, parts.shape)
        amounts[:, 0], amounts[:, 1] = 1, rng.uniform(0, OTHER_CLIP, count)
        if self.real:
            parts[:, :2] = rng.integers(self.real, size=(count, 2))
        if texts := len(self.vectors) - self.backgrounds:
            parts[:, -TEXT_PARTS:] = self.backgrounds + rng.integers(
                texts, size=(count, TEXT_PARTS)
            )
            amounts[:, -TEXT_PARTS:] = rng.normal(0, TEXT_NOISE, (count, TEXT_PARTS))
            captioned = (self.owners[: self.real] != NO_OWNER).sum()
            drawn = rng.integers(texts + self.real - captioned, size=count)
            if 0 < (own := texts - self.borrowed) < self.borrowed:
                is_excess = rng.random(count) > texts / (2 * self.borrowed)
                drawn[is_excess] = rng.integers(own, size=is_excess.sum())
            is_text = (drawn >= captioned) & (drawn < texts)
            parts[is_text, 0] = self.backgrounds + drawn[is_text]
            amounts[is_text, 0] = text * rng.uniform(0.3, 1, is_text.sum())
        amounts /= np.linalg.norm(amounts, axis=1, keepdims=True)
        return Inputs(self.vectors, self.centre, parts.astype(np.int32), amounts.astype(np.float32))

    def with_real_clips_first(self, inputs: Inputs) -> Inputs:
        parts = np.zeros((self.real, inputs.parts.shape[1]), np.int32)
        amounts = np.zeros(parts.shape, np.float32)
        parts[:, 0], amounts[:, 0] = np.arange(self.real), 1
        joined = np.concatenate([parts, inputs.parts]), np.concatenate([amounts, inputs.amounts])
        return Inputs(self.vectors, self.centre, *joined)


def _lengths(clips: np.ndarray) -> np.ndarray:
    """Of each one's mean vector, as [clips, 1, 1]."""
    return np.asarray(np.linalg.norm(clips.mean(1, keepdims=True), axis=-1, keepdims=True) + 1e-6)


@dataclass(frozen=True)
class Uncaptioned:
    clips: list[dict[str, np.ndarray]] = field(default_factory=list)  # each stream's vectors
    prints: list[str] = field(default_factory=list)

    def take(self, stream: str, frames: int) -> Iterator[np.ndarray]:
        for clip in self.clips:
            yield Stream.of([clip[stream]]).take(np.array([0]), frames, None)


def read_uncaptioned(
    space: Workspace, columns: Columns, features: Features, most: int
) -> Uncaptioned:
    """None if a stream was imported. A copy of a validation or test clip is left out."""
    inventory, recipes = Inventory.load(space.inventory), features.recipes
    names = evenly_spaced(inventory.left_out.get(NO_CAPTIONS, []), most)
    if not names or any(recipes[stream].file for stream in features.widths):
        return Uncaptioned()
    clips = read_annotations(space.data, columns).clips
    scored = (clip for clip in with_splits(clips, inventory.moved) if clip.split != "train")
    held_out = Learned.of(each for clip in scored for each in inventory.prints.get(clip.name, ()))
    videos, prints = dataset_sources(space.data, clips), {}
    for name in Progress(names, "finding copies", unit="clip"):
        with suppress(OSError, InputError):
            prints[name] = content_print(video_content(videos[name]))
    usable = {name: videos[name] for name in prints if not held_out.knows([prints[name]])}
    own = {stream: recipes[stream] for stream in features.widths}
    _, files, failures = compute_streams(own, usable, space.cache)
    if unreadable := [name for name in names if name not in prints or name in failures]:
        print_warning(
            f"{videos[unreadable[0]]}: cannot be read; {len(unreadable)} such video(s) with no"
            " caption are left out"
        )
    kept = [name for name in usable if name not in failures]
    vectors = [{stream: np.load(files[stream][name]) for stream in own} for name in kept]
    return Uncaptioned(vectors, [prints[name] for name in kept])
