"""VLTinT (Yamazaki et al., AAAI 2023), with or without ALSO-Net's action predictor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from alsonet.common.devices import default_device
from alsonet.common.files import atomic
from alsonet.common.records import Record, StoredRecord
from alsonet.model.encoder import ActionPredictor
from alsonet.model.layers import Dropout
from alsonet.model.packing import to_device
from alsonet.model.weights import load_weights, save_weights
from alsonet.paragraph.batches import Events, gather_events
from alsonet.paragraph.blocks import Block, MemoryLayer, SetPool, projection, sinusoids
from alsonet.paragraph.corpus import AGENTS, SCENE_WORDS, VideoText
from alsonet.paragraph.settings import ParagraphNetworkSettings
from alsonet.store.corpus import BOS, EOS, FIRST_WORD, PAD, Vocabulary
from alsonet.store.features import FORMAT_VERSION, Features
from alsonet.store.recipes import Recipe

# Reads some videos' next event, given each layer's memory. Returns an output, and each layer's H.
EventReader = Callable[[Tensor, Sequence[Tensor]], tuple[Tensor, Sequence[Tensor]]]

CONFIG, WEIGHTS = "paragraph.json", "model.safetensors"
BATCH_VIDEOS = 16


class ParagraphArchitecture(Record):
    network: ParagraphNetworkSettings
    environment: dict[str, int]  # stream -> width
    agent_width: int  # 0: no agents
    scene_words: bool
    vocabulary_size: int
    verb_count: int  # 0: no action predictor


class Encoded(NamedTuple):
    video: Tensor  # [events, video slots, width]: CLS, F, SEP and padding
    present: Tensor  # [events, video slots]
    action: Tensor  # [events, width], added to each word
    verb_logits: Tensor | None


class SnippetEncoder(nn.Module):
    """F: one vector a snippet, from its environment, agents and scene words."""

    def __init__(self, architecture: ParagraphArchitecture) -> None:
        super().__init__()
        settings, self.width = architecture.network, architecture.network.width
        sets = {
            AGENTS: architecture.agent_width,
            SCENE_WORDS: self.width * architecture.scene_words,
        }
        self.environment = nn.ModuleDict(
            {name: projection(width, settings) for name, width in architecture.environment.items()}
        )
        self.members = nn.ModuleDict({s: projection(w, settings) for s, w in sets.items() if w})
        self.pools = nn.ModuleDict({stream: SetPool(settings) for stream in self.members})
        self.block = Block(settings)

    def forward(self, events: Events, words: nn.Embedding) -> Tensor:
        snippets = events.snippets
        parts = [project(snippets[name]) for name, project in self.environment.items()]
        vectors = [torch.stack(parts).mean(0)] if parts else []
        for stream, project in self.members.items():
            inputs, present = snippets[stream], events.agents_present
            if stream == SCENE_WORDS:
                inputs, present = words(inputs), inputs != PAD
            members = project(inputs)
            context = vectors[0] if parts else torch.zeros_like(members[:, 0])
            vectors.append(self.pools[stream](context, members, present))
        encoded: Tensor = self.block(torch.stack(vectors, dim=1)).mean(1)
        return encoded


class ParagraphNetwork(nn.Module):
    positions: Tensor

    def __init__(self, architecture: ParagraphArchitecture) -> None:
        super().__init__()
        self.architecture, settings = architecture, architecture.network
        width, self.video_slots = settings.width, settings.video_slots
        self.encoder = SnippetEncoder(architecture)
        self.words = nn.Embedding(architecture.vocabulary_size, width)
        self.markers = nn.Parameter(torch.randn(2, width))  # CLS and SEP
        self.types = nn.Parameter(torch.randn(2, width))  # video and text
        positions = sinusoids(settings.video_slots + settings.text_slots, width)
        self.register_buffer("positions", positions, persistent=False)
        self.input_norm = nn.Sequential(nn.LayerNorm(width), Dropout(settings.dropout))
        self.layers = nn.ModuleList(MemoryLayer(settings) for _ in range(settings.layers))
        self.head = nn.Sequential(
            nn.Linear(width, width),
            nn.GELU(),
            nn.LayerNorm(width),
            nn.Linear(width, architecture.vocabulary_size),
        )
        verbs = architecture.verb_count
        self.action_predictor = ActionPredictor(width, verbs) if verbs else None

    @property
    def device(self) -> torch.device:
        return self.markers.device

    def encode(self, events: Events) -> Encoded:
        filled = events.slots >= 0
        sizes = filled.sum(-1, keepdim=True)
        encoded = self.encoder(events, self.words)[events.slots] * filled[..., None]
        places = torch.arange(self.video_slots, device=self.device)
        is_marker = torch.stack([(places == 0).expand(len(sizes), -1), places == sizes + 1], dim=-1)
        video = F.pad(encoded, (0, 0, 1, 1)) + is_marker.float() @ self.markers
        video = self.input_norm(video + self.types[0] + self.positions[: self.video_slots])
        pooled = encoded.sum(1) / sizes
        verb_logits, action = None, torch.zeros_like(pooled)
        if self.action_predictor is not None:
            # The sentences get worse if the predictor's loss trains the shared encoder too.
            verb_logits, action = self.action_predictor(pooled.detach())
        return Encoded(video, places <= sizes + 1, action, verb_logits)

    def forward(self, events: Events, encoded: Encoded) -> Tensor:
        """The last layer at every slot, given the true words: [events, all slots, width]."""
        inputs = torch.cat([encoded.video, self._embed(events.text, encoded.action)], dim=1)
        present = torch.cat([encoded.present, events.text != PAD], dim=1)
        places = torch.arange(inputs.shape[1], device=self.device)
        allowed = (places < self.video_slots) | (places <= places[:, None])

        def read(numbers: Tensor, memory: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
            x, visible, remembered = inputs[numbers], present[numbers, None] & allowed, []
            for layer, earlier in zip(self.layers, memory, strict=True):
                x, hidden = layer(x, visible, earlier)
                remembered.append(hidden)
            return x, remembered

        return self._in_order(events.counts, read)

    @torch.no_grad()
    def write(self, events: Events) -> Tensor:
        """Greedy sentences, laid out as `Events.text`. The memory takes the written words."""
        encoded = self.encode(events)
        return self._in_order(
            events.counts,
            lambda numbers, memory: self._write_event(
                encoded.video[numbers], encoded.present[numbers], encoded.action[numbers], memory
            ),
        )

    def _write_event(
        self, video: Tensor, present: Tensor, action: Tensor, memory: Sequence[Tensor]
    ) -> tuple[Tensor, Sequence[Tensor]]:
        text = present.new_full(
            (len(video), self.architecture.network.text_slots), PAD, dtype=torch.long
        )
        text[:, 0] = BOS
        seen = video.new_zeros(len(memory), len(video), len(self.positions), 2 * video.shape[2])
        remembered = video.new_zeros(*seen.shape[:3], video.shape[2])

        def read(x: Tensor, start: int) -> Tensor:
            stop = start + x.shape[1]
            visible = torch.cat([present, text != PAD], dim=1)[:, None, :stop]
            for n, layer in enumerate(self.layers):
                assert isinstance(layer, MemoryLayer)
                seen[n, :, start:stop] = layer.block.key_value(x)
                x, hidden = layer(x, visible, memory[n][:, start:stop], seen[n, :, :stop])
                remembered[n, :, start:stop] = hidden
            return x

        read(video, 0)
        for place in range(text.shape[1]):  # padding too, because it joins the memory
            states = read(
                self._embed(text[:, place, None], action, place), self.video_slots + place
            )
            if place + 1 < text.shape[1]:
                logits = self.head(states[:, 0])
                best, word = logits[:, FIRST_WORD:].max(-1)
                stops = (logits[:, EOS] > best) & (place > 0) | (place + 2 == text.shape[1])
                ended = (text[:, place] == EOS) | (text[:, place] == PAD)
                text[:, place + 1] = torch.where(
                    ended, PAD, torch.where(stops, EOS, word + FIRST_WORD)
                )
        return text, list(remembered)

    def _embed(self, text: Tensor, action: Tensor, start: int = 0) -> Tensor:
        positions = self.positions[self.video_slots + start :][: text.shape[1]]
        x: Tensor = self.input_norm(self.words(text) + action[:, None] + self.types[1] + positions)
        return x

    def _in_order(self, event_counts: Sequence[int], read: EventReader) -> Tensor:
        """Read all first events, then all second ones, and so on. Returns each one's output."""
        counts = np.array(event_counts)
        videos = np.argsort(-counts, kind="stable")  # those that go on are then the first ones
        starts = (counts.cumsum() - counts)[videos]
        nothing = self.markers.new_zeros(len(counts), len(self.positions), 0, self.markers.shape[1])
        memory, outputs, order = [nothing] * len(self.layers), [], []
        for event in range(counts.max()):
            numbers = starts[: (counts > event).sum()] + event
            memory = [earlier[: len(numbers)] for earlier in memory]
            output, hidden = read(to_device(numbers, self.device), memory)
            memory = [
                torch.cat([m, h[:, :, None]], dim=2) for m, h in zip(memory, hidden, strict=True)
            ]
            outputs.append(output)
            order.append(numbers)
        return torch.cat(outputs)[to_device(np.concatenate(order).argsort(), self.device)]


class ParagraphConfig(StoredRecord):
    VERSION = FORMAT_VERSION  # it changes with the recipes

    architecture: ParagraphArchitecture
    features: dict[str, Recipe]
    words: list[str]
    verbs: list[str]
    seed: int


@dataclass(frozen=True)
class ParagraphModel:
    config: ParagraphConfig
    network: ParagraphNetwork

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = ParagraphConfig.load(folder / CONFIG)
        network = load_weights(
            lambda: ParagraphNetwork(config.architecture), folder / WEIGHTS, CONFIG
        )
        return cls(config, network.to(default_device()))

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            self.config.save(scratch / CONFIG)
            save_weights(self.network, scratch / WEIGHTS)

    def write(self, videos: Mapping[str, VideoText], features: Features) -> Iterator[list[str]]:
        """For each video, a sentence for each of its events."""
        network, vocabulary, items = (
            self.network,
            Vocabulary(self.config.words),
            iter(videos.items()),
        )
        while batch := dict(islice(items, BATCH_VIDEOS)):
            events = gather_events(batch, features, network.architecture.network, network.device)
            sentences = (
                " ".join(vocabulary.decode(token for token in tokens if token >= FIRST_WORD))
                for tokens in network.write(events).tolist()
            )
            yield from (list(islice(sentences, count)) for count in events.counts)
