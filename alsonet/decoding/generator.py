"""From features to captions, with any of a model's decoders."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from alsonet.common.errors import InputError
from alsonet.decoding.npd import npd
from alsonet.decoding.passes import Clips, Draft, Passes
from alsonet.decoding.policies import POLICIES
from alsonet.decoding.settings import OWN_DECODERS, DecoderName, DecodeSettings, ParallelName
from alsonet.decoding.verbs import ChosenVerb, numbers_of
from alsonet.model.config import ModelConfig
from alsonet.model.settings import Architecture
from alsonet.store.corpus import Vocabulary
from alsonet.store.features import Features
from alsonet.store.model_folder import CONFIG

if TYPE_CHECKING:
    from alsonet.model.network import Network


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


# From a batch, the chosen verbs, and whether to record the earlier passes.
Decoder = Callable[["Generator", Clips, Sequence[ChosenVerb], bool], list[Caption]]
Decoders = dict[DecoderName, Decoder]


@dataclass
class Generator:
    passes: Passes
    vocabulary: Vocabulary
    settings: DecodeSettings
    decoders: Decoders  # the first is the default

    def generate(
        self,
        features: Mapping[str, np.ndarray] | Clips,
        decoder: DecoderName | None = None,
        record: bool = False,
        verbs: Sequence[ChosenVerb] = (),
    ) -> list[Caption]:
        """Caption one batch, given as each stream's [clips, K, feature width]."""
        decode = self.decoders[self.choose_decoder(decoder, verbs)]
        clips = features if isinstance(features, Clips) else self.clips(features, verbs)
        return decode(self, clips, verbs, record)

    def clips(self, features: Mapping[str, np.ndarray], verbs: Sequence[ChosenVerb] = ()) -> Clips:
        return Clips(self.passes, features, numbers_of(verbs))

    def generate_stored(
        self, features: Features, clips: Sequence[str], decoder: DecoderName | None = None
    ) -> Iterator[Caption]:
        """Caption any number of clips from a feature store."""
        for batch in features.batches(clips, self.passes.architecture.network.frames):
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
        if len(verbs) > (most := self.passes.architecture.max_length):
            raise InputError(f"more verbs than the {most} words of the model's longest caption")
        return decoder

    def captions(self, drafts: Sequence[Draft]) -> list[Caption]:
        """Each clip's, from the last of `drafts`. The others are its earlier passes."""
        return [self._caption(drafts, clip) for clip in range(len(drafts[-1].tokens))]

    def _caption(self, drafts: Sequence[Draft], clip: int) -> Caption:
        words = self.vocabulary.decode(drafts[-1].tokens[clip].tolist())
        probabilities = np.exp(drafts[-1].log_probs[clip, : len(words)])
        earlier = tuple(self._caption([draft], clip) for draft in drafts[:-1])
        return Caption(words, tuple(probabilities.tolist()), earlier)


def decode_settings(config: ModelConfig, folder: Path) -> DecodeSettings:
    return DecodeSettings.parse(config.decode, folder / CONFIG, ("decode",))


def paper_decoders(architecture: Architecture, teacher: Callable[[], "Network"]) -> Decoders:
    """Table 6's, and the teacher's beam search. A distilled model has none of them."""
    if architecture.distilled:
        return {}
    parallel = () if architecture.autoregressive else get_args(ParallelName)
    beam = partial(_by_beam, teacher)
    return {name: partial(_in_parallel, name) for name in parallel} | {"beam": beam}


def _in_parallel(
    name: str, generator: Generator, clips: Clips, verbs: Sequence[ChosenVerb], record: bool
) -> list[Caption]:
    """Without `npd` in its name, a decoder writes only the likeliest length."""
    settings, finish = generator.settings, POLICIES[name.removesuffix("-npd")]
    drafts = npd(
        clips,
        candidates=settings.candidates if name.endswith("npd") else 1,
        alpha=settings.alpha,
        policy=lambda draft: finish(draft, settings),
        verbs=verbs,
        record=record,
    )
    captions = generator.captions(drafts)
    return list(map(_without_repeats, captions)) if settings.drop_repeats else captions


def _without_repeats(caption: Caption) -> Caption:
    kept = [word != before for before, word in pairwise(("", *caption.words))]
    words, probabilities = compress(caption.words, kept), compress(caption.probabilities, kept)
    return Caption(tuple(words), tuple(probabilities), caption.earlier_passes)


def _by_beam(
    teacher: Callable[[], "Network"], generator: Generator, clips: Clips, *_: object
) -> list[Caption]:
    from alsonet.decoding.beam import beam_search  # the one decoder that needs torch

    size, alpha = generator.settings.beam_size, generator.settings.beam_alpha
    return generator.captions([Draft(*beam_search(teacher(), clips.streams, size, alpha))])
