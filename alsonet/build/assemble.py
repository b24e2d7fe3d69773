"""Weights, their teacher and the decoding settings become a model folder. It imports no torch."""

import json
import shutil

from alsonet.common.files import atomic, write_json
from alsonet.evaluation.model_card import write_model_card
from alsonet.store.corpus import Corpus
from alsonet.store.model_folder import CONFIG, TEACHER_WEIGHTS, WEIGHTS
from alsonet.store.workspace import TEACHER, Workspace


def assemble(space: Workspace, name: str, training: str) -> None:
    """The step `assemble`."""
    with atomic(space.models / name) as scratch:
        shutil.copytree(space.weights(training), scratch, copy_function=shutil.copyfile)
        if not (scratch / CONFIG).exists():  # a skipped variant
            return
        config = json.loads((scratch / CONFIG).read_bytes())
        decode = json.loads(space.settings("decode").read_bytes())
        write_json(scratch / CONFIG, config | {"decode": decode})
        if training != TEACHER and not (scratch / TEACHER_WEIGHTS).exists():  # else it has its own
            shutil.copyfile(space.weights(TEACHER) / WEIGHTS, scratch / TEACHER_WEIGHTS)
        write_model_card(scratch, f"{space.name}/{name}", Corpus.load(space.corpus))
