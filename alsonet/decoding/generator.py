"""From features to captions, with any of a model's decoders."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self, get_args

import numpy as np
import torch
from torch import Tensor

from alsonet.common.errors import InputError
from alsonet.decoding.beam import beam_search
from alsonet.decoding.npd import npd
from alsonet.decoding.passes import Draft, Passes
from alsonet.decoding.policies import POLICIES
from alsonet.decoding.settings import OWN_DECODERS, DecoderName, DecodeSettings, ParallelName
from alsonet.decoding.verbs import ChosenVerb, Steering
from alsonet.model.folder import TrainedModel
from alsonet.model.layers import prepack
from alsonet.model.network import Encoding, Network
from alsonet.model.packing import pack
from alsonet.store.corpus import MASK, VIS, Vocabulary
from alsonet.store.features import Features
from alsonet.store.model_folder import CONFIG


@dataclass(frozen=True)
class Caption:
    words: tuple[str, ...]
    probabilities: tuple[float, ...]
    earlier_passes: tuple["Caption", ...] = ()  # when recorded; the first is the template
    expected_cider: float | None = None  # this and the next two: where the decoder knows them
    runners_up: tuple[str, ...] = ()  # the next best captions, in order
    is_doubtful: bool = False

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def template(self) -> tuple[str, ...]:
        """Of a recorded parallel decoding. A template with no gap is already the caption."""
        return (self.earlier_passes[0] if self.earlier_passes else self).words


Streams = Mapping[str, Tensor]
# From a batch on the device, the chosen verbs, and whether to record the earlier passes.
Decoder = Callable[["Generator", Streams, Sequence[ChosenVerb], bool], list[Caption]]


class Generator:
    """Decodes with networks that are in evaluation mode. A teacher is its own teacher.

    `decoders` are the paper's unless others are given, and the first of them is the default.
    """

    def __init__(
        self,
        network: Network,
        teacher: Network,
        vocabulary: Vocabulary,
        settings: DecodeSettings,
        passes: Passes | None = None,
        decoders: Mapping[DecoderName, Decoder] | None = None,
    ) -> None:
        self.network = network
        self.teacher = teacher
        self.vocabulary = vocabulary
        self.settings = settings
        self.passes = passes or Passes.of(network, teacher)
        self.decoders = decoders or paper_decoders(network)

    @torch.inference_mode()
    def generate(
        self,
        features: Mapping[str, np.ndarray],
        decoder: DecoderName | None = None,
        record: bool = False,
        verbs: Sequence[ChosenVerb] = (),
    ) -> list[Caption]:
        """Caption one batch, given as each stream's [clips, K, feature width]."""
        decode = self.decoders[self.choose_decoder(decoder, verbs)]
        return decode(self, self.network.on_device(features), verbs, record)

    def generate_stored(
        self, features: Features, clips: Sequence[str], decoder: DecoderName | None = None
    ) -> Iterator[Caption]:
        """Caption any number of clips from a feature store."""
        for batch in features.batches(clips, self.network.architecture.network.frames):
            yield from self.generate(batch, decoder)

    def choose_decoder(
        self, decoder: DecoderName | None, verbs: Sequence[ChosenVerb] = ()
    ) -> DecoderName:
        """The one asked for, if it suits the model and the verbs, or else the model's default."""
        default = next(iter(self.decoders))
        if (decoder := decoder or default) not in self.decoders:
            if decoder in OWN_DECODERS:
                raise InputError(f"the decoder '{decoder}' needs the model {OWN_DECODERS[decoder]}")
            raise InputError(f"this model decodes with '{default}', not with '{decoder}'")
        if verbs and decoder in ("beam", "likeliest"):
            needed = "a parallel decoder" if decoder == "beam" else f"the decoder '{default}'"
            raise InputError(f"chosen verbs need {needed}, not '{decoder}'")
        if len(verbs) > (most := self.network.architecture.max_length):
            raise InputError(f"more verbs than the {most} words of the model's longest caption")
        return decoder

    @torch.inference_mode()
    def encode(
        self, features: Mapping[str, np.ndarray], verbs: Sequence[ChosenVerb] = ()
    ) -> Encoding:
        raised = Steering(self.network, verbs).raised
        return self.network.encode(self.network.on_device(features), raised)

    def steered(self, verbs: Sequence[ChosenVerb]) -> tuple[int, Steering | None]:
        """The shortest caption that has room for them, and how to put them in."""
        min_length = max(self.network.architecture.min_length, len(verbs))
        return min_length, Steering(self.network, verbs) if verbs else None

    def captions(self, drafts: Sequence[Draft]) -> list[Caption]:
        """Each clip's, from the last of `drafts`. The others are its earlier passes."""
        return [self._caption(drafts, clip) for clip in range(len(drafts[-1].tokens))]

    def _caption(self, drafts: Sequence[Draft], clip: int) -> Caption:
        words = self.vocabulary.decode(drafts[-1].tokens[clip].tolist())
        probabilities = np.exp(drafts[-1].log_probs[clip, : len(words)])
        earlier = tuple(self._caption([draft], clip) for draft in drafts[:-1])
        return Caption(words, tuple(probabilities.tolist()), earlier)


def paper_decoders(network: Network) -> dict[DecoderName, Decoder]:
    """Table 6's, and the teacher's beam search."""
    parallel = () if network.architecture.autoregressive else get_args(ParallelName)
    return {name: partial(_in_parallel, name) for name in parallel} | {"beam": _by_beam}


def _in_parallel(
    name: str, generator: Generator, streams: Streams, verbs: Sequence[ChosenVerb], record: bool
) -> list[Caption]:
    """Without `npd` in its name, a decoder writes only the likeliest length."""
    settings, finish = generator.settings, POLICIES[name.removesuffix("-npd")]
    min_length, steering = generator.steered(verbs)
    drafts = npd(
        generator.passes,
        [*streams.values()],
        min_length,
        candidates=settings.candidates if name.endswith("npd") else 1,
        alpha=settings.alpha,
        policy=lambda draft: finish(draft, settings),
        steering=steering,
        record=record,
    )
    return generator.captions(drafts)


def _by_beam(generator: Generator, streams: Streams, *_: object) -> list[Caption]:
    size, alpha = generator.settings.beam_size, generator.settings.beam_alpha
    return generator.captions([Draft(*beam_search(generator.teacher, streams, size, alpha))])


@dataclass(frozen=True)
class LoadedModel(TrainedModel):
    """A model folder, ready to decode. Our own models add their parts and their decoders."""

    @classmethod
    def load(cls, folder: Path, device: torch.device | None = None) -> Self:
        model = super().load(folder, device)
        DecodeSettings.parse(model.config.decode, folder / CONFIG, ("decode",))
        return model

    @property
    def decode(self) -> DecodeSettings:
        return DecodeSettings.model_validate(self.config.decode)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.config.words)

    def generator(
        self, settings: DecodeSettings | None = None, passes: Passes | None = None
    ) -> Generator:
        """A generator tuned for inference. `passes` stand in for the float32 networks."""
        network = self._tuned(self.network)
        teacher = network if self.teacher is self.network else self._tuned(self.teacher)
        return Generator(
            network, teacher, self.vocabulary, settings or self.decode, passes, self._decoders()
        )

    def _decoders(self) -> dict[DecoderName, Decoder]:
        return paper_decoders(self.network)

    def _tuned(self, network: Network) -> Network:
        return prepack(network)


@torch.inference_mode()
def attention_by_stream(
    generator: Generator,
    features: Mapping[str, np.ndarray],
    template: Sequence[str],
    verbs: Sequence[ChosenVerb] = (),
) -> dict[str, np.ndarray]:
    """For one clip, each stream's [words, K]: in the template pass, or for a gap, in the next."""
    network = generator.network
    filled = np.array([generator.vocabulary.tokens.index(word) for word in template])
    places = network.places_read(len(filled))
    tokens = np.full((1, 2, places), VIS)
    tokens[0, 1, : len(filled)] = filled
    wanted = np.broadcast_to(np.arange(places) < len(filled), tokens.shape)
    packed = pack(tokens, wanted, generator.passes.layers, network.device)
    weights = network.decoder.cross_attention(generator.encode(features, verbs).memory, packed)
    by_pass = weights.cpu().numpy().reshape(2, len(filled), len(network.encoders), -1)
    by_word = np.where((filled == MASK)[:, None, None], by_pass[1], by_pass[0])
    return dict(zip(network.encoders, by_word.swapaxes(0, 1), strict=True))
