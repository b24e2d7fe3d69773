"""The captioning network. ALSO-Net, NACF and the teacher differ only in their `Architecture`.

The paper's equations, in its order. The losses and the skeleton serve training alone.

    Eq. 1      visual encoder         model.encoder.StreamEncoder
    Eq. 2-3    action predictor       model.encoder.ActionPredictor
    Eq. 4      its loss               training.losses.action_loss
    Eq. 5-6    actions join the clip  model.network.Network.encode
    Eq. 7      length predictor       model.encoder.length_predictor
    Eq. 8      its loss               training.losses.length_loss
    Eq. 9      caption decoder        model.decoder.Decoder
    Eq. 10     its loss               training.objective.caption
    Eq. 11     template               training.batches.parallel_tasks
    Eq. 12     its loss               training.objective.template
    Eq. 13     skeleton tags          training.skeleton.visual_groups
    Eq. 14     their words            training.objective.Step.visual_words
    Eq. 15     their mask             training.skeleton.Skeleton.read
    Eq. 16     cosine                 training.losses.unit
    Eq. 17     alignment in a clip    training.losses.intra_loss
    Eq. 18     caption against clip   training.losses.clip_similarity
    Eq. 19     alignment among clips  training.losses.inter_loss
    Eq. 20     both alignments        training.settings.paper_weights
    Eq. 21     skeleton loss          training.losses.skeleton_loss
    Eq. 22     the whole objective    training.objective.Objective.forward
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from alsonet.model.decoder import Decoder, Memory
from alsonet.model.encoder import ActionPredictor, StreamEncoder, length_predictor
from alsonet.model.packing import to_device
from alsonet.model.settings import Architecture
from alsonet.store.recipes import CATEGORY


class Encoding(NamedTuple):
    vectors: Tensor  # R: [clips, 2K, width], the streams joined along time in order of name
    memory: Memory
    length_logits: Tensor | None  # [clips, max length]
    verb_logits: Tensor | None  # [clips, verbs]


class Network(nn.Module):
    CHOSEN_VERB = 1.0  # the probability that a verb gets when a user chooses it

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        width, dropout = architecture.network.width, architecture.network.dropout
        self.encoders = nn.ModuleDict(
            {stream: self._encoder(stream) for stream in sorted(architecture.streams)}
        )
        self.decoder = Decoder(architecture)
        self.length_predictor = (
            None
            if architecture.autoregressive
            else length_predictor(width, architecture.max_length, dropout)
        )
        self.action_predictor = (
            ActionPredictor(width, architecture.verb_count, self.CHOSEN_VERB)
            if architecture.action_streams
            else None
        )
        categories = architecture.category_count
        self.categories = nn.Parameter(torch.randn(categories, width)) if categories else None

    @property
    def device(self) -> torch.device:
        return self.decoder.words.weight.device

    def on_device(self, batch: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
        """The streams that it reads, in their order."""
        names = self.architecture.input_widths
        return {name: to_device(batch[name].astype(np.float32), self.device) for name in names}

    def encode(
        self, features: Mapping[str, Tensor], raised_verbs: Tensor | None = None
    ) -> Encoding:
        """Encode each stream's [clips, K, feature width], and add the actions (Eq. 5-6)."""
        streams = {name: encoder(features[name]) for name, encoder in self.encoders.items()}
        vectors = torch.cat(list(streams.values()), dim=1)
        category = torch.zeros_like(vectors[:, 0])
        if self.categories is not None:
            category = features[CATEGORY][:, 0] @ self.categories
        if self.length_predictor is None:  # the teacher reads the pictures through attention alone
            return Encoding(vectors, self.decoder.remember(vectors, category), None, None)

        means = {name: stream.mean(1) for name, stream in streams.items()}
        summary, verb_logits = torch.stack(list(means.values())).mean(0), None
        if self.action_predictor is not None:
            seen = torch.stack([means[name] for name in self.architecture.action_streams])
            verb_logits, action = self.action_predictor(seen.mean(0), raised_verbs)
            summary = summary + action
        memory = self.decoder.remember(vectors, summary + category)
        return Encoding(vectors, memory, self.length_predictor(summary), verb_logits)

    def expected_ciders(self, summaries: Tensor) -> Tensor:
        """[clips, 1] if it predicts them, or else [clips, 0]. From each `Memory.summary`."""
        return summaries[:, :0]

    def places_read(self, length: int) -> int:
        """How many places the decoder reads for a caption of that length."""
        return length

    def start_from(self, teacher: "Network") -> None:
        """Copy the weights of the parts that the teacher has too."""
        self.encoders.load_state_dict(teacher.encoders.state_dict())
        self.decoder.load_state_dict(teacher.decoder.state_dict())
        if self.categories is not None and teacher.categories is not None:
            self.categories.data.copy_(teacher.categories)

    def continue_from(self, earlier: "Network") -> None:
        """Copy its weights. Words, verbs and places that it lacks keep their own."""
        own = self.state_dict()
        for name, weight in earlier.state_dict().items():
            if name in own and name != "categories":  # which mean something else in each dataset
                shared = tuple(map(slice, map(min, own[name].shape, weight.shape)))
                own[name][shared] = weight[shared]

    def _encoder(self, stream: str) -> StreamEncoder:
        sizes = self.architecture.network
        return StreamEncoder(self.architecture.streams[stream], sizes.width, sizes.dropout)
