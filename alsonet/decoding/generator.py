"""From features to captions, with any decoder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from alsonet.common.errors import InputError
from alsonet.decoding.beam import beam_search
from alsonet.decoding.parallel import decode_in_parallel
from alsonet.decoding.passes import Passes
from alsonet.decoding.policies import Draft
from alsonet.decoding.settings import DecoderName, DecodeSettings
from alsonet.model.network import Network
from alsonet.model.packing import to_device
from alsonet.store.features import Features
from alsonet.store.vocabulary import Vocabulary

BATCH_CLIPS = 32


@dataclass(frozen=True)
class Caption:
    words: tuple[str, ...]
    probabilities: tuple[float, ...]
    earlier_passes: tuple["Caption", ...] = ()  # when recorded; the first is the template

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Generator:
    """Decodes with networks that are in evaluation mode. A teacher is its own teacher."""

    def __init__(
        self,
        network: Network,
        teacher: Network,
        vocabulary: Vocabulary,
        settings: DecodeSettings,
        passes: Passes | None = None,
    ) -> None:
        self.network = network
        self.teacher = teacher
        self.vocabulary = vocabulary
        self.settings = settings
        self.passes = passes or Passes.of(network, teacher)

    @torch.inference_mode()
    def generate(
        self,
        features: Mapping[str, np.ndarray],
        decoder: DecoderName | None = None,
        record: bool = False,
    ) -> list[Caption]:
        """Caption one batch, given as each stream's [clips, K, feature width]."""
        architecture = self.network.architecture
        decoder = decoder or ("beam" if architecture.autoregressive else "npd")
        if architecture.autoregressive and decoder != "beam":
            raise InputError(f"an autoregressive model decodes with 'beam', not with '{decoder}'")
        streams = {
            name: to_device(features[name].astype(np.float32), self.network.device)
            for name in architecture.input_widths
        }
        if decoder == "beam":
            drafts = [beam_search(self.teacher, streams, self.settings)]
        else:
            drafts = decode_in_parallel(
                self.passes,
                list(streams.values()),
                decoder,
                self.settings,
                architecture.min_length,
                record,
            )
        return [self._caption(drafts, clip) for clip in range(len(drafts[-1].tokens))]

    def generate_stored(
        self, features: Features, clips: Sequence[str], decoder: DecoderName | None = None
    ) -> Iterator[Caption]:
        """Caption any number of clips from a feature store."""
        frames = self.network.architecture.network.frames
        for start in range(0, len(clips), BATCH_CLIPS):
            batch = features.take(clips[start : start + BATCH_CLIPS], frames)
            yield from self.generate(batch, decoder)

    def _caption(self, drafts: Sequence[Draft], clip: int) -> Caption:
        words = self.vocabulary.decode(drafts[-1].tokens[clip].tolist())
        probabilities = np.exp(drafts[-1].log_probs[clip, : len(words)])
        earlier = tuple(self._caption([draft], clip) for draft in drafts[:-1])
        return Caption(words, tuple(probabilities.tolist()), earlier)
