"""Load transformers models, by hub name or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from alsonet.common.errors import InputError, first_line


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def loading(name: str, kind: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the hub, the configs and the weights each raise their own kinds
        hint = "" if Path(name).is_dir() else ", or not downloadable from the Hugging Face hub"
        raise InputError(f"{name}: not a usable {kind} model{hint} ({first_line(error)})") from None


def load_model(name: str) -> tuple[Any, bool]:
    """The model without its classifier, and whether all its weights are trained."""
    model, report = transformers.AutoModel.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
    )
    # A classifier's checkpoint often lacks the pooler, which transformers then fills at random.
    random_weights = [key for key in report["missing_keys"] if "num_batches_tracked" not in key]
    if any("pooler" not in key for key in random_weights):
        raise InputError(f"{name}: the checkpoint lacks weights, such as {min(random_weights)}")
    return model.eval(), not random_weights
