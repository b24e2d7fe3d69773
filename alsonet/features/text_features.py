"""What a clip's captions mean, as a vector; and a feature store in which those stand in for frames.

Frames and text lie apart in SigLIP's space, so the text is moved to where frames lie.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
from PIL import Image

from alsonet.common.errors import InputError
from alsonet.data.clips import Annotations, Clip
from alsonet.data.sampling import evenly_spaced, most_varied
from alsonet.data.tokens import tokenise
from alsonet.features.backbones.loading import load_backbone, pin_revision
from alsonet.features.backbones.text_tower import TextTower
from alsonet.store.features import write_features
from alsonet.store.recipes import Recipe
from alsonet.store.workspace import Inventory
from alsonet.video.reading import Backbone

MAX_CLIPS = {"train": 10_000, "val": 200}
# Up to here, a clip's typical captions are embedded one by one, which is better than joined.
MAX_CLIPS_APART = 2_000

CENTRE_FILE = Path(__file__).with_name("frame_centre.json")  # from `studies/grounding.py`
# Beside the length of a blur's vector: where the mean of real frames lies, and a frame from there.
CENTRE, RADIUS = 0.5, 0.65
BLUR_PART, TEXT_PART = 0.45, 0.064  # a closer guess at that mean, for sentences of every subject

Words = tuple[str, ...]
Embed = Callable[[Sequence[str]], np.ndarray]


def extract_from_text(
    folder: Path, annotations: Annotations, recipe: Recipe, store: Path, cache: Path
) -> Inventory:
    """Test clips are left out: from its own captions, any would be captioned well."""
    recipe = pin_revision(recipe)
    if (tower := TextTower.of(recipe)) is None:
        raise InputError(f"{folder}: has only text, so {recipe.source} would need SigLIP's tower")
    vectors: dict[str, np.ndarray] = {}
    left_out = {
        "no video, which a test clip needs": [
            c.name for c in annotations.clips if c.split == "test"
        ],
        "no word in its captions": [
            c.name for c in annotations.clips if not any(map(tokenise, c.captions))
        ],
    }
    for split in ("val", "train"):
        clips = [clip for clip in annotations.clips if clip.split == split]
        worded = [clip for clip in clips if any(map(tokenise, clip.captions))]
        kept, how = _within_limit(worded, split)
        captions = {clip.name: list(filter(None, map(tokenise, clip.captions))) for clip in kept}
        left_out[f"no room: {how} {len(kept):,} {split} clips are kept"] = [
            clip.name for clip in worded if clip.name not in captions
        ]
        if len(captions) < 2:
            raise InputError(f"{folder}: has {len(captions)} {split} clip(s), but training needs 2")
        found = clip_vectors(captions, partial(tower.embed, cache=cache), [c.source for c in kept])
        vectors |= zip(captions, found, strict=True)
    text_centre, backbone = found.mean(0), load_backbone("appearance", recipe)
    blur = blur_vector(backbone)
    centre = _measured(blur).get("centre", CENTRE * blur)

    def stand_in(_: str, clip: str) -> np.ndarray:
        direction = vectors[clip] - text_centre
        scale = RADIUS * np.linalg.norm(blur) / (np.linalg.norm(direction) + 1e-9)
        return np.asarray(centre + scale * direction)[None]

    usable = [clip.name for clip in annotations.clips if clip.name in vectors]
    used = recipe.model_copy(update={"arithmetic": backbone.arithmetic, "from_text": True})
    write_features(store, usable, {"appearance": used}, stand_in)
    left_out = {reason: names for reason, names in left_out.items() if names}
    return Inventory(usable=usable, left_out=left_out, videos={})


def _within_limit(clips: Sequence[Clip], split: str) -> tuple[list[Clip], str]:
    """Validation clips must stand for all, and training clips should differ."""
    if split == "val":
        return evenly_spaced(clips, MAX_CLIPS[split]), "an even spread of"
    places = most_varied([clip.captions for clip in clips], MAX_CLIPS[split])
    return [clips[place] for place in places], "the most varied"


def clip_vectors(
    captions: Mapping[str, Sequence[Words]], embed: Embed, sources: Sequence[str]
) -> np.ndarray:
    """`sources` has each clip's. Those of one source lie together, and are judged together."""
    runs = groupby(zip(sources, captions.items(), strict=True), lambda pair: pair[0])
    return np.concatenate([_vectors(dict(clip for _, clip in run), embed) for _, run in runs])


def _vectors(captions: Mapping[str, Sequence[Words]], embed: Embed) -> np.ndarray:
    clip_counts = Counter(w for found in captions.values() for w in set(chain(*found)))
    rarity = {word: np.log(len(captions) / count) ** 2 for word, count in clip_counts.items()}
    typical = [_typical(found, rarity) for found in captions.values()]
    apart = len(captions) <= MAX_CLIPS_APART
    texts = [each[:3] if apart else [", ".join(each)] for each in typical]
    vectors = embed(list(chain.from_iterable(texts)))
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    ends = np.cumsum(list(map(len, texts)))
    return np.stack([part.mean(0) for part in np.split(vectors, ends[:-1])])


def _typical(captions: Sequence[Words], rarity: Mapping[str, float]) -> list[str]:
    """Up to five, spread over the half that agrees most with the clip's other captions."""
    counts = Counter(chain.from_iterable(map(set, captions)))

    def agreement(caption: Words) -> float:
        words = sorted(set(caption))
        shared = sum((counts[word] - 1) * rarity[word] for word in words)
        return float(shared / np.sqrt(1e-6 + sum(rarity[word] for word in words)))

    ranked = sorted(dict.fromkeys(captions), key=agreement, reverse=True)
    half = ranked[: max(3, len(ranked) // 2)]
    return list(dict.fromkeys(" ".join(half[sixth * len(half) // 6]) for sixth in (0, 2, 4, 1, 3)))


def frame_centre(recipe: Recipe, text_vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Where frames of every kind lie on average, which no one dataset's frames can show; and how
    coarse JPEG moves them, if that was measured."""
    blur, text = blur_vector(load_backbone("appearance", recipe)), text_vectors.mean(0, np.float32)
    guess = BLUR_PART * blur + TEXT_PART * np.linalg.norm(blur) / np.linalg.norm(text) * text
    measured = _measured(blur)
    return measured.get("centre", guess), measured.get("artefacts")


def _measured(blur: np.ndarray) -> dict[str, np.ndarray]:
    """Of the default backbone, which is known under any name by its blurs' vector."""
    vectors = {k: np.array(v, np.float32) for k, v in json.loads(CENTRE_FILE.read_bytes()).items()}
    if (known := vectors["blur"]).shape != blur.shape:
        return {}
    return vectors if np.linalg.norm(blur - known) < 0.2 * np.linalg.norm(known) else {}


def blur_vector(backbone: Backbone) -> np.ndarray:
    """The mean of some greyish blurs. They show nothing, and so have what all frames share."""
    rng, inputs = np.random.default_rng(0), []
    for side in (2, 4, 8, 16) * 4:
        cells = rng.uniform(30, 220, (side, side, 1)) + rng.normal(0, 25, (side, side, 3))
        picture = Image.fromarray(cells.clip(0, 255).astype(np.uint8))
        inputs.append(backbone.prepare(picture.resize((224, 224), Image.Resampling.BICUBIC)))
    return np.asarray(backbone.embed(np.stack(inputs)).mean(0))
