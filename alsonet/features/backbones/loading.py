"""From a stream's recipe to its backbone, and which revision of the weights that is.

Each kind of backbone is imported on demand, for a quick start.
"""

import hashlib
from pathlib import Path

from alsonet.common.caching import file_hashes
from alsonet.common.devices import usable_device
from alsonet.common.downloads import known_cause
from alsonet.common.errors import InputError, first_line
from alsonet.features.backbones.flow import FlowBackbone
from alsonet.features.backbones.frame_skipping import FrameSkipper
from alsonet.store.recipes import FLOW, FRAMES, Recipe
from alsonet.video.reading import Backbone

CONFIG = "config.json"
WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pth", ".pt")


def load_backbone(stream: str, recipe: Recipe, device: str | None = None) -> Backbone:
    """In the fastest arithmetic that the device has, unless the recipe asks for float32."""
    name = str(recipe.backbone)
    if stream != "appearance" and name == FLOW:
        return FlowBackbone(recipe.rows)
    recipe = pin_revision(recipe)
    if stream == "appearance":
        backbone = _image_backbone(recipe, device)
        skips_frames = recipe.alike_frames < 1 and recipe.rows == FRAMES
        return FrameSkipper(backbone, recipe.alike_frames) if skips_frames else backbone
    from alsonet.features.backbones.precision import Compute

    compute = Compute.choose(device, recipe.precision)
    if is_weights_file(name):
        from alsonet.features.backbones.resnext import ResNeXtBackbone

        return ResNeXtBackbone(Path(name), recipe.rows, compute)
    from alsonet.features.backbones.video_model import VideoModelBackbone

    return VideoModelBackbone(recipe, compute)


def _image_backbone(recipe: Recipe, device: str | None) -> Backbone:
    if usable_device(device).startswith("cpu") and recipe.precision == "auto":
        from alsonet.features.backbones.int8 import load_int8_backbone

        if quick := load_int8_backbone(recipe):
            return quick
    from alsonet.features.backbones.image_model import ImageBackbone
    from alsonet.features.backbones.precision import Compute

    return ImageBackbone(recipe, Compute.choose(device, recipe.precision))


def is_weights_file(name: str) -> bool:
    return name.lower().endswith((".pth", ".pt")) or Path(name).is_file()


def pin_revision(recipe: Recipe) -> Recipe:
    """The same, with the revision that its backbone has here. Local weights must still have it."""
    name = str(recipe.backbone)
    if recipe.revision is None:
        return recipe.model_copy(update={"revision": revision_of(name)})
    if Path(name).is_absolute() and Path(name).exists() and revision_of(name) != recipe.revision:
        raise InputError(
            f"{name}: its weights have changed since the model's features were made; bring the"
            " old ones back, or train again"
        )
    return recipe


def revision_of(name: str) -> str | None:
    """None for a backbone that has no weights, or whose file is missing."""
    if name == FLOW:
        return None
    if not (path := Path(name)).exists():
        return None if is_weights_file(name) else _hub_commit(name)
    inside = (file for file in sorted(path.glob("*")) if file.suffix.lower() in WEIGHT_SUFFIXES)
    hashes = file_hashes([path] if path.is_file() else list(inside))
    return hashlib.sha256(" ".join(hashes.values()).encode()).hexdigest()[:40]


def _hub_commit(name: str) -> str:
    """The commit that is already on disk, with no word to the network; or else the newest."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, CONFIG)
        file = found if isinstance(found, str) else hf_hub_download(name, CONFIG)
    except Exception as error:  # the hub and its HTTP client raise many kinds
        usual = "no such folder, and not downloadable from the Hugging Face hub"
        cause = known_cause(error) or f"{usual} ({first_line(error)})"
        raise InputError(f"{name}: {cause}") from None
    return Path(file).parent.name  # the hub's cache names a folder after its commit
