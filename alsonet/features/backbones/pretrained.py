"""Load transformers models, by hub name or folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from PIL import Image

from alsonet.common.downloads import known_cause, limit_hub_waits
from alsonet.common.errors import InputError, first_line

MAX_JITTER = 0.01  # of a vector's length; half precision depends on the order of sums

Loaded = TypeVar("Loaded")


@contextmanager
def loading(name: str, kind: str) -> Iterator[None]:
    """Quietly, with one line for a failure, and leaving the host program's settings alone."""
    logging: Any = transformers.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": True})
    )
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    except InputError:
        raise
    except ImportError as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{name}: needs a package that is not installed ({cause})") from None
    except Exception as error:  # the hub, the configs and the weights each raise their own kinds
        hint = "" if Path(name).is_dir() else ", or not downloadable from the Hugging Face hub"
        cause = known_cause(error) or f"not a usable {kind} model{hint} ({first_line(error)})"
        raise InputError(f"{name}: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def check_repeatable(name: str, embed: Callable[[], np.ndarray]) -> None:
    """A model that masks or samples even in evaluation would give features that are noise."""
    with torch.random.fork_rng(devices=[]):
        first, second = embed(), embed()
    if np.linalg.norm(first - second) > MAX_JITTER * np.linalg.norm(first):
        raise InputError(f"{name}: gives the same picture other features each time")


def trial_picture() -> Image.Image:
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))


def disk_first(load: Callable[..., Loaded], name: str, revision: str | None = None) -> Loaded:
    """Call a `from_pretrained`, which may use the network only if files are missing."""
    try:
        return load(name, revision=revision, local_files_only=True)
    except Exception:  # each class raises its own kind for a file that it lacks
        limit_hub_waits()
        return load(name, revision=revision)


def load_pretrained(kind: Any, name: str, revision: str | None = None, **options: Any) -> Any:
    """From the disk if it is there, and never with code of its own."""
    load = partial(kind.from_pretrained, trust_remote_code=False, **options)
    return disk_first(load, name, revision)


def load_tokenizing(kind: Any, name: str, revision: str | None = None) -> Any:
    """A tokenizer, or a processor that holds one. Without their files, some load empty."""

    def load(name: str, **options: Any) -> Any:
        loaded = kind.from_pretrained(name, trust_remote_code=False, **options)
        tokenizer = getattr(loaded, "tokenizer", loaded)
        if tokenizer.get_vocab().keys() <= tokenizer.get_added_vocab().keys():
            raise OSError("its tokenizer has no vocabulary")
        return loaded

    return disk_first(load, name, revision)


def load_model(name: str, revision: str | None = None, **options: Any) -> tuple[Any, bool]:
    """The model without its classifier, and whether all its weights are trained."""
    options |= {"dtype": torch.float32, "output_loading_info": True}
    model, report = load_pretrained(transformers.AutoModel, name, revision, **options)
    # A classifier's checkpoint often lacks the pooler, which transformers then fills at random.
    random_weights = [key for key in report["missing_keys"] if "num_batches_tracked" not in key]
    if any("pooler" not in key for key in random_weights):
        raise InputError(f"{name}: the checkpoint lacks weights, such as {min(random_weights)}")
    return model.eval(), not random_weights
