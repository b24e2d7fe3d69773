"""A paragraph captioner: its folder, and writing with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from alsonet.common.devices import default_device
from alsonet.common.files import atomic
from alsonet.common.records import StoredRecord
from alsonet.model.weights import load_weights, save_weights
from alsonet.paragraph.data.records import VideoText
from alsonet.paragraph.model.batches import gather_events
from alsonet.paragraph.model.network import ParagraphArchitecture, ParagraphNetwork
from alsonet.store.features import FORMAT_VERSION, Features, Recipe
from alsonet.store.vocabulary import FIRST_WORD, Vocabulary

CARD, WEIGHTS = "paragraph.json", "model.safetensors"
BATCH_VIDEOS = 16


class ParagraphCard(StoredRecord):
    VERSION = FORMAT_VERSION  # it changes with the recipes

    architecture: ParagraphArchitecture
    features: dict[str, Recipe]
    words: list[str]
    verbs: list[str]
    seed: int


@dataclass(frozen=True)
class ParagraphModel:
    card: ParagraphCard
    network: ParagraphNetwork

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = ParagraphCard.load(folder / CARD)
        network = load_weights(lambda: ParagraphNetwork(card.architecture), folder / WEIGHTS, CARD)
        return cls(card, network.to(default_device()))

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            self.card.save(scratch / CARD)
            save_weights(self.network, scratch / WEIGHTS)

    def write(self, videos: Mapping[str, VideoText], features: Features) -> Iterator[list[str]]:
        """For each video, a sentence for each of its events."""
        network, vocabulary, items = self.network, Vocabulary(self.card.words), iter(videos.items())
        while batch := dict(islice(items, BATCH_VIDEOS)):
            events = gather_events(batch, features, network.architecture.network, network.device)
            sentences = (
                " ".join(vocabulary.decode(token for token in tokens if token >= FIRST_WORD))
                for tokens in network.write(events).tolist()
            )
            yield from (list(islice(sentences, count)) for count in events.counts)
