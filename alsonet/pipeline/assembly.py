"""Weights, their teacher and the decoding settings become a model folder. It imports no torch."""

import json
import shutil

from alsonet.common.files import atomic, write_json
from alsonet.pipeline.stage_files import TEACHER, Paths
from alsonet.store.model_files import CARD, TEACHER_WEIGHTS, WEIGHTS


def assemble(paths: Paths, training: str, model: str) -> None:
    with atomic(paths.models / model) as folder:
        shutil.copytree(paths.weights(training), folder, copy_function=shutil.copyfile)
        if not (folder / CARD).exists():  # a skipped variant
            return
        card = json.loads((folder / CARD).read_bytes())
        card["decode"] = json.loads(paths.settings("decode").read_bytes())
        write_json(folder / CARD, card)
        if training != TEACHER:
            shutil.copyfile(paths.weights(TEACHER) / WEIGHTS, folder / TEACHER_WEIGHTS)
