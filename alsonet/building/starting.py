"""Find the model that `train.start_from` names."""

from collections.abc import Iterable
from pathlib import Path

from alsonet.common.errors import InputError, print_warning
from alsonet.common.files import digest
from alsonet.datasets.authorship import model_name
from alsonet.store.learned import Learned
from alsonet.store.model_files import CARD, LEARNED, TEACHER_WEIGHTS, TEXTS, WEIGHTS
from alsonet.store.starting_point import StartingPoint
from alsonet.store.streams import NONE
from alsonet.store.texts import learned_by


def find_starting_point(name: str | None, outputs: Iterable[Path]) -> StartingPoint:
    """`outputs` are the folders that this training replaces."""
    if not name or name.lower() == NONE:
        return StartingPoint()
    from alsonet.captioning.hub import find_model  # they import torch, which is slow
    from alsonet.model.folder import read_card

    folder = find_model(name, whole=True)
    if any(folder.resolve().is_relative_to(own.resolve()) for own in outputs):
        raise InputError(f"{name}: training would replace this model; start from a copy of it")
    card = read_card(folder)
    files = [folder / file for file in (CARD, WEIGHTS, TEACHER_WEIGHTS, TEXTS, LEARNED)]
    if (learned := learned_by(folder)) is None:
        print_warning(f"{name}: does not record its training clips, so none can be recognised")
    return StartingPoint(
        folder=folder,
        name=model_name(name),
        digest=digest(filter(Path.exists, files)),
        words=card.words,
        verbs=card.verbs,
        verb_forms=card.verb_forms,
        features={stream: card.features[stream] for stream in card.architecture.streams},
        learned=learned or Learned(),
    )
