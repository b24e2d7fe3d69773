"""A model folder that is ready to decode with torch, and where its network looked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from alsonet.decoding.generator import Decoders, Generator, decode_settings, paper_decoders
from alsonet.decoding.networks import passes_of
from alsonet.decoding.passes import Clips
from alsonet.decoding.settings import DecodeSettings
from alsonet.model.decoder import Memory
from alsonet.model.folder import TrainedModel
from alsonet.model.layers import prepack
from alsonet.model.network import Network
from alsonet.model.packing import pack
from alsonet.store.corpus import MASK, VIS, Vocabulary


def plain_generator(
    network: Network, teacher: Network, vocabulary: Vocabulary, settings: DecodeSettings
) -> Generator:
    """With the paper's decoders, and the networks as they are."""
    decoders = paper_decoders(network.architecture, lambda: teacher)
    return Generator(passes_of(network, teacher), vocabulary, settings, decoders)


@dataclass(frozen=True)
class LoadedModel(TrainedModel):
    """A model folder, ready to decode. Our own models add their parts and their decoders."""

    @classmethod
    def load(cls, folder: Path, device: torch.device | None = None) -> Self:
        model = super().load(folder, device)
        decode_settings(model.config, folder)
        return model

    @property
    def decode(self) -> DecodeSettings:
        return DecodeSettings.model_validate(self.config.decode)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.config.words)

    def generator(self, settings: DecodeSettings | None = None) -> Generator:
        """A generator tuned for inference."""
        network = self._tuned(self.network)
        teacher = network if self.teacher is self.network else self._tuned(self.teacher)
        decoders = self._own_decoders() | paper_decoders(network.architecture, lambda: teacher)
        return Generator(
            passes_of(network, teacher), self.vocabulary, settings or self.decode, decoders
        )

    def _own_decoders(self) -> Decoders:
        return {}

    def _tuned(self, network: Network) -> Network:
        return prepack(network)


@torch.inference_mode()
def attention_by_stream(
    model: LoadedModel,
    features: Mapping[str, np.ndarray],
    template: Sequence[str],
    raised_verbs: Sequence[int] = (),
) -> dict[str, np.ndarray]:
    """For one clip, each stream's [words, K]: in the template pass, or for a gap, in the next."""
    network = model.network
    clips = Clips(passes_of(network, network), features, raised_verbs)
    filled = np.array([model.vocabulary.tokens.index(word) for word in template])
    places = network.places_read(len(filled))
    tokens = np.full((1, 2, places), VIS)
    tokens[0, 1, : len(filled)] = filled
    wanted = np.broadcast_to(np.arange(places) < len(filled), tokens.shape)
    packed = pack(tokens, wanted, clips.layers, network.device)
    weights = network.decoder.cross_attention(Memory(*clips.encoded.memory), packed)
    by_pass = weights.cpu().numpy().reshape(2, len(filled), len(network.encoders), -1)
    by_word = np.where((filled == MASK)[:, None, None], by_pass[1], by_pass[0])
    return dict(zip(network.encoders, by_word.swapaxes(0, 1), strict=True))
