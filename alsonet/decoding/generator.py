"""From features to captions, with any of the paper's decoders."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from alsonet.common.errors import InputError
from alsonet.decoding.parallel import decode_in_parallel
from alsonet.decoding.settings import ONE_PASS, DecoderName, DecodeSettings
from alsonet.decoding.steering import ChosenVerb, Steering
from alsonet.model.beam import beam_search
from alsonet.model.network import Encoding, Network
from alsonet.model.packing import to_device
from alsonet.model.parallel import Draft
from alsonet.model.passes import Passes
from alsonet.store.features import Features
from alsonet.store.vocabulary import Vocabulary

BATCH_CLIPS = 32


@dataclass(frozen=True)
class Caption:
    words: tuple[str, ...]
    probabilities: tuple[float, ...]
    earlier_passes: tuple["Caption", ...] = ()  # when recorded; the first is the template
    expected_cider: float | None = None  # with a phrasebook, or from a distilled model
    runners_up: tuple[str, ...] = ()  # with a phrasebook: the next best captions, in order
    is_doubtful: bool = False  # where words are checked against the picture

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def template(self) -> tuple[str, ...]:
        """Of a recorded parallel decoding. A template with no gap is already the caption."""
        return (self.earlier_passes[0] if self.earlier_passes else self).words


class Generator:
    """Decodes with networks that are in evaluation mode. A teacher is its own teacher."""

    PARALLEL_DEFAULT: DecoderName = "npd"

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
        verbs: Sequence[ChosenVerb] = (),
    ) -> list[Caption]:
        """Caption one batch, given as each stream's [clips, K, feature width]."""
        decoder, streams = self.choose_decoder(decoder, verbs), self._on_device(features)
        if decoder == "beam":
            size, alpha = self.settings.beam_size, self.settings.beam_alpha
            drafts = [Draft(*beam_search(self.teacher, streams, size, alpha))]
        else:
            min_length = max(self.network.architecture.min_length, len(verbs))
            steering = Steering(self.network, verbs) if verbs else None
            drafts = self._in_parallel([*streams.values()], decoder, min_length, record, steering)
        return [self._caption(drafts, clip) for clip in range(len(drafts[-1].tokens))]

    def choose_decoder(
        self, decoder: DecoderName | None, verbs: Sequence[ChosenVerb] = ()
    ) -> DecoderName:
        """The one asked for, if it suits the model and the verbs, or else the model's default."""
        architecture = self.network.architecture
        decoder = decoder or ("beam" if architecture.autoregressive else self.PARALLEL_DEFAULT)
        if decoder == "consensus" and decoder != self.PARALLEL_DEFAULT:
            raise InputError("the decoder 'consensus' needs the model alsonet-plus")
        if decoder in ONE_PASS:
            raise InputError(f"the decoder '{decoder}' needs the model alsonet-distilled")
        if architecture.autoregressive and decoder != "beam":
            raise InputError(f"an autoregressive model decodes with 'beam', not with '{decoder}'")
        if verbs and decoder == "beam":
            raise InputError("chosen verbs need a parallel decoder, not 'beam'")
        self._require_room(verbs)
        return decoder

    def generate_stored(
        self, features: Features, clips: Sequence[str], decoder: DecoderName | None = None
    ) -> Iterator[Caption]:
        """Caption any number of clips from a feature store."""
        frames = self.network.architecture.network.frames
        for start in range(0, len(clips), BATCH_CLIPS):
            batch = features.take(clips[start : start + BATCH_CLIPS], frames)
            yield from self.generate(batch, decoder)

    @torch.inference_mode()
    def encode(
        self, features: Mapping[str, np.ndarray], verbs: Sequence[ChosenVerb] = ()
    ) -> Encoding:
        return self.network.encode(self._on_device(features), Steering(self.network, verbs).raised)

    def _require_room(self, verbs: Sequence[ChosenVerb]) -> None:
        if len(verbs) > (most := self.network.architecture.max_length):
            raise InputError(f"more verbs than the {most} words of the model's longest caption")

    def _in_parallel(
        self,
        streams: Sequence[Tensor],
        decoder: DecoderName,
        min_length: int,
        record: bool,
        steering: Steering | None,
    ) -> list[Draft]:
        return decode_in_parallel(
            self.passes, streams, decoder, self.settings, min_length, record, steering
        )

    def _on_device(self, features: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
        return {
            name: to_device(features[name].astype(np.float32), self.network.device)
            for name in self.network.architecture.input_widths
        }

    def _caption(self, drafts: Sequence[Draft], clip: int) -> Caption:
        words = self.vocabulary.decode(drafts[-1].tokens[clip].tolist())
        probabilities = np.exp(drafts[-1].log_probs[clip, : len(words)])
        earlier = tuple(self._caption([draft], clip) for draft in drafts[:-1])
        return Caption(words, tuple(probabilities.tolist()), earlier)
