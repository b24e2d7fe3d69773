"""Whether networks may be kept although their clips or captions have changed."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from alsonet.building.workspace import Workspace
from alsonet.common.files import digest
from alsonet.datasets.clip import Clip
from alsonet.datasets.copies import prints_to_seek
from alsonet.model.folder import read_card
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.inventory import Inventory
from alsonet.store.learned import Learned
from alsonet.store.model_files import LEARNED

KEPT = "networks"  # a file that says with which settings the finished networks were trained
NOT_OF_NETWORKS = {"columns", "decode", "plus", "lessons", "distil", "runtime"}


def key_of_networks(space: Workspace, chosen: Mapping[str, Any], version: int) -> str:
    """All that they depend on but the data, and the settings that are sized to it."""
    features = Features.load(space.features)
    settings = json.dumps(
        {k: v for k, v in chosen.items() if k not in NOT_OF_NETWORKS}, sort_keys=True, default=str
    )
    inputs = features.recipes, features.widths, features.category_count
    return digest([space.start], settings, ascii(inputs), str(version))


def may_keep(space: Workspace, key: str, names: Iterable[str], clips: Sequence[Clip]) -> bool:
    """Never if they have learned a clip that has gone, or is now held out."""
    stamp, folders = space.work / KEPT, list(map(space.weights, names))
    if not all(map(Path.exists, [stamp, *folders])) or stamp.read_text() != digest(folders, key):
        return False
    learned, prints = Learned.load(folders[-1] / LEARNED), Inventory.load(space.inventory).prints
    corpus, verbs = Corpus.load(space.corpus), read_card(folders[-1]).verbs
    if not set(learned.prints) <= set(corpus.learned) or (
        verbs and set(verbs).isdisjoint(corpus.verbs)
    ):
        return False
    return not any(learned.knows(prints_to_seek(c, prints)) for c in clips if c.split != "train")
