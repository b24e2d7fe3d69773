"""The captioning network. ALSO-Net, NACF and the teacher differ only in their `Architecture`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from alsonet.model.decoder import Decoder, Memory
from alsonet.model.encoder import StreamEncoder
from alsonet.model.predictors import ActionPredictor, length_predictor
from alsonet.model.settings import Architecture
from alsonet.store.streams import CATEGORY


class Encoding(NamedTuple):
    rows: Tensor  # R: [clips, 2K, width], the streams joined along time in order of name
    memory: Memory
    length_logits: Tensor | None  # [clips, max length]
    verb_logits: Tensor | None  # [clips, verbs]


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        width, dropout = architecture.network.width, architecture.network.dropout
        self.encoders = nn.ModuleDict(
            {
                stream: StreamEncoder(feature_width, width, dropout)
                for stream, feature_width in sorted(architecture.streams.items())
            }
        )
        self.decoder = Decoder(architecture)
        self.length_predictor = (
            None
            if architecture.autoregressive
            else length_predictor(width, architecture.max_length, dropout)
        )
        self.action_predictor = (
            ActionPredictor(width, architecture.verb_count) if architecture.action_streams else None
        )
        categories = architecture.category_count
        self.categories = nn.Parameter(torch.randn(categories, width)) if categories else None

    @property
    def device(self) -> torch.device:
        return self.decoder.words.weight.device

    def encode(self, features: Mapping[str, Tensor], raised_verbs: Sequence[int] = ()) -> Encoding:
        """Encode each stream's [clips, K, feature width]."""
        streams = {name: encoder(features[name]) for name, encoder in self.encoders.items()}
        rows = torch.cat(list(streams.values()), dim=1)
        category = torch.zeros_like(rows[:, 0])
        if self.categories is not None:
            category = features[CATEGORY][:, 0] @ self.categories
        if self.length_predictor is None:  # the teacher reads the pictures through attention alone
            return Encoding(rows, self.decoder.remember(rows, category), None, None)

        means = {name: stream.mean(1) for name, stream in streams.items()}
        summary, verb_logits = torch.stack(list(means.values())).mean(0), None
        if self.action_predictor is not None:
            seen = torch.stack([means[name] for name in self.architecture.action_streams])
            verb_logits, action = self.action_predictor(seen.mean(0), raised_verbs)
            summary = summary + action
        memory = self.decoder.remember(rows, summary + category)
        return Encoding(rows, memory, self.length_predictor(summary), verb_logits)

    def start_from(self, teacher: "Network") -> None:
        """Copy the weights of the parts that the teacher has too."""
        self.encoders.load_state_dict(teacher.encoders.state_dict())
        self.decoder.load_state_dict(teacher.decoder.state_dict())
        if self.categories is not None and teacher.categories is not None:
            self.categories.data.copy_(teacher.categories)
