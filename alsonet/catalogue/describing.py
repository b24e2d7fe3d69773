"""Turn files into scenes with vectors and thumbnails, with the backbones of a model if given."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from alsonet.captioning.captioner import Captioner
from alsonet.captioning.films import embed_film
from alsonet.captioning.inputs import reason_for_no_caption, with_verdicts
from alsonet.catalogue.rows import PICTURE, THUMBNAIL, THUMBNAIL_SIDE, kind_of
from alsonet.common.devices import usable_device
from alsonet.common.errors import InputError, reading
from alsonet.common.vectors import unit_vectors
from alsonet.features.backbones.embedding import Outcome, embed_spans, embed_videos
from alsonet.features.backbones.loading import load_backbone, pin_revision
from alsonet.features.settings import ExtractSettings, computed_recipe
from alsonet.store.recipes import Recipe
from alsonet.video.files import LARGE_FRAME, Footage, Timeline
from alsonet.video.pictures import is_still
from alsonet.video.reading import Backbone, Part, Span, Streams, Wanted
from alsonet.video.scenes import SHORTEST_SPAN, find_cuts, split_into_spans

LONGEST_SPAN = 10.0  # seconds
# Cosines, which frames of different shots seldom reach. A large clip is slow to decode, and most
# are a phone's, which pans; so its frames must be as unlike as those of different subjects.
ONE_SHOT, ONE_LARGE_SHOT = 0.85, 0.7


class Described(NamedTuple):
    span: Span | None  # on a player's clock; None for a photo
    is_whole: bool
    vectors: Streams

    @property
    def why_empty(self) -> str | None:
        """None unless it seems to show nothing."""
        return reason_for_no_caption(self.vectors)


class Thumbnails:
    """Acts as a backbone that reads the usual frames, so that none is decoded twice."""

    arithmetic = None

    def wanted(self, timeline: Timeline) -> Wanted:
        return Wanted(np.array(timeline.middles(3)))

    def prepare(self, picture: Image.Image) -> np.ndarray:
        size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
        return np.asarray(
            picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=3).convert("L")
        )

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        return inputs


def may_have_cuts(footage: Footage, vectors: np.ndarray) -> bool:
    """Looking for cuts decodes all of a clip, so it needs a sign of one.

    Its sampled frames differ; or its key frames are uneven, since encoders put one at each cut.
    """
    if footage.timeline.duration < 2 * SHORTEST_SPAN:
        return False
    units = unit_vectors(vectors)
    gaps = np.diff([*footage.keys[:, 0], footage.stamps[-1]])
    is_uneven = gaps.size > 1 and gaps.max() > 1.2 * gaps[:-1].min()
    least = ONE_LARGE_SHOT if footage.pixels >= LARGE_FRAME else ONE_SHOT
    return bool(is_uneven or (units @ units.T).min() < least)


def thumbnails(paths: Sequence[Path]) -> Iterator[Outcome]:
    return embed_videos({THUMBNAIL: Thumbnails()}, paths)


class Describer:
    """With no model, it makes the streams that a model has by default."""

    def __init__(self, model: Path | None, picture: Recipe | None, device: str | None) -> None:
        """`picture` is how the catalogue's vectors were made, if it has any."""
        self._device = usable_device(device)
        self.captioner = Captioner(model, device=device) if model else None
        if self.captioner:
            recipes = self.captioner.recipes
        else:
            usual = ExtractSettings()
            recipes = {s: computed_recipe(s, name, usual) for s, (_, name) in usual.choices.items()}
            recipes[PICTURE] = picture or recipes[PICTURE]
        if PICTURE not in recipes or not all(each.backbone for each in recipes.values()):
            raise InputError(f"{model}: its features were imported, so it cannot describe files")
        self.recipes = {stream: pin_revision(recipe) for stream, recipe in recipes.items()}
        if picture and kind_of(PICTURE, picture) != (
            own := kind_of(PICTURE, self.recipes[PICTURE])
        ):
            raise InputError(
                f"{model}: its backbone makes other vectors ({own}) than the"
                f" catalogue has ({kind_of(PICTURE, picture)}); name another --catalogue"
            )

    @cached_property
    def _backbones(self) -> dict[str, Backbone]:
        return {s: load_backbone(s, recipe, self._device) for s, recipe in self.recipes.items()}

    @property
    def _readers(self) -> dict[str, Backbone]:
        return with_verdicts(self._backbones) | {THUMBNAIL: Thumbnails()}

    def of_wholes(self, clips: Sequence[Footage]) -> Iterator[list[Described] | InputError]:
        """Each is one scene. If it has several shots, each of those is one too."""
        for footage, outcome in zip(clips, embed_videos(self._readers, clips), strict=True):
            if isinstance(outcome, InputError):
                yield outcome
            elif is_still(footage.path):
                yield [Described(None, True, outcome)]
            else:
                shots = self._shots(footage) if may_have_cuts(footage, outcome[PICTURE]) else []
                yield [Described((0, footage.timeline.length), True, outcome), *shots]

    def _shots(self, footage: Footage) -> list[Described]:
        """Damage between the frames that stand for the whole clip costs only its shots."""
        with suppress(InputError), reading(footage.path):
            spans = split_into_spans(footage.timeline, find_cuts(footage), inf)
            outcomes = embed_spans(self._readers, footage, spans) if len(spans) > 1 else ()
            origin = footage.timeline.origin
            return [
                Described((start - origin, end - origin), False, outcome)
                for (start, end), outcome in zip(spans, outcomes, strict=False)
                if not isinstance(outcome, InputError)
            ]
        return []

    def of_film(self, footage: Footage) -> list[Described] | InputError:
        backbones, origin = self._readers, footage.timeline.origin
        try:
            with reading(footage.path):
                return [
                    Described((start - origin, end - origin), False, vectors)
                    for (start, end), vectors in embed_film(backbones, footage, LONGEST_SPAN, True)
                ]
        except InputError as error:
            return error

    def further(self, stream: str, clips: Sequence[Path | Part]) -> Iterator[Outcome]:
        """A stream that this model reads, and the catalogue lacks."""
        return embed_videos({stream: self._backbones[stream]}, clips)
