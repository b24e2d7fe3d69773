"""From a stream's recipe to its backbone. Each kind is imported on demand, for a quick start."""

from pathlib import Path

from alsonet.store.features import Recipe
from alsonet.video.backbone import Backbone
from alsonet.video.motion.flow import FlowBackbone
from alsonet.video.revisions import find_revision

FLOW = "flow"


def pin_revision(recipe: Recipe) -> Recipe:
    """The same, with the commit that a hub's backbone has here."""
    name = str(recipe.backbone)
    if recipe.revision or name == FLOW or _is_weights_file(name) or Path(name).exists():
        return recipe
    return recipe.model_copy(update={"revision": find_revision(name)})


def load_backbone(stream: str, recipe: Recipe, device: str | None = None) -> Backbone:
    """In the fastest arithmetic that the device has, unless the recipe asks for float32."""
    name = str(recipe.backbone)
    if stream != "appearance" and name == FLOW:
        return FlowBackbone(recipe.rows)
    from alsonet.video.arithmetic import Compute

    recipe, compute = pin_revision(recipe), Compute.choose(device, recipe.precision)
    if stream == "appearance":
        if compute.device.type == "cpu" and recipe.precision == "auto":
            from alsonet.video.appearance.int8_cache import load_int8_backbone

            if quick := load_int8_backbone(recipe):
                return quick
        from alsonet.video.appearance.image_model import ImageBackbone

        return ImageBackbone(recipe, compute)
    if _is_weights_file(name):
        from alsonet.video.motion.resnext import ResNeXtBackbone

        return ResNeXtBackbone(Path(name), recipe.rows, compute)
    from alsonet.video.motion.video_model import VideoModelBackbone

    return VideoModelBackbone(recipe, compute)


def _is_weights_file(name: str) -> bool:
    return name.lower().endswith((".pth", ".pt")) or Path(name).is_file()
