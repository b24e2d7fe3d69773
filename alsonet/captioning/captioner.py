"""Caption videos or features with a model folder."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby, islice
from os import PathLike
from pathlib import Path
from typing import Any, get_args, overload

import numpy as np

from alsonet.captioning.inputs import (
    Given,
    Inputs,
    Sources,
    Video,
    is_one_video,
    reason_for_no_caption,
)
from alsonet.captioning.loaded_model import find_model, load_model
from alsonet.captioning.results import Cue, Result
from alsonet.common.devices import usable_device
from alsonet.common.errors import InputError
from alsonet.decoding.generator import Caption
from alsonet.decoding.settings import OWN_DECODERS, DecoderName
from alsonet.decoding.verbs import ChosenVerb, choose_verbs, numbers_of
from alsonet.model.config import read_config
from alsonet.store.features import BATCH_CLIPS
from alsonet.store.model_folder import GENERAL
from alsonet.store.recipes import Precision, Recipe
from alsonet.video.files import read_footage
from alsonet.video.reading import Backbone, Streams

LIKELIEST_VERBS = 5

Verbs = str | Iterable[str]


class Captioner:
    """A trained model, from its folder or its Hugging Face repository; or the general model.

    The backbones that made its features load when a video first needs them. They run in the
    fastest arithmetic that the device has, unless the model or `precision` says `float32`. Bad
    input raises `InputError`.
    """

    def __init__(
        self,
        folder: str | Path = GENERAL,
        *,
        device: str | None = None,
        precision: Precision | None = None,
    ) -> None:
        if precision not in (None, *get_args(Precision)):
            raise InputError(f"no precision '{precision}', only {', '.join(get_args(Precision))}")
        place = usable_device(device)
        self.folder = find_model(folder)  # for a repository, the commit's copy on this machine
        self._config, self._model = (
            read_config(self.folder),
            cache(partial(load_model, self.folder, place)),
        )
        exported = None
        # Where torch is there already, its networks are as quick, and need no export.
        if (
            place == "cpu"
            and "torch" not in sys.modules
            and not self._config.architecture.autoregressive
        ):
            from alsonet.captioning.exported import exported_generator

            exported = exported_generator(self.folder, self._config, self._model)
        self._generator = exported or self._model().generator()
        self._inputs = Inputs(str(folder), self._config, place, precision)

    @property
    def verbs(self) -> list[str]:
        """The verbs that can be chosen."""
        return sorted(self._config.verb_forms)

    @property
    def streams(self) -> dict[str, str | None]:
        """Each input stream's backbone, or None if it was imported and so must be given."""
        return {name: recipe.backbone for name, recipe in self.recipes.items()}

    @property
    def recipes(self) -> dict[str, Recipe]:
        """How each input stream is made."""
        return {name: self._config.features[name] for name in self._config.architecture.streams}

    def load_backbones(self) -> dict[str, Backbone]:
        """Load them now, and not for the first video. Each says its `arithmetic`."""
        return self._inputs.all_backbones()

    def warm_up(self) -> None:
        """Load the backbones and caption a made-up clip, so that the first real one is quick."""
        widths = self._config.architecture.streams
        imported = {s: np.zeros((1, widths[s])) for s, name in self.streams.items() if name is None}
        frames = np.indices((8, 64, 64, 3), np.uint8).sum(0, np.uint8)  # a gradient
        self.caption(frames, features=imported)

    @overload
    def caption(  # type: ignore[overload-overlap]
        self,
        videos: Video,
        *,
        verbs: Verbs = (),
        decoder: DecoderName | None = None,
        features: Given | None = None,
    ) -> Result: ...

    @overload
    def caption(
        self,
        videos: Iterable[Video],
        *,
        verbs: Verbs = (),
        decoder: DecoderName | None = None,
        features: Given | None = None,
    ) -> list[Result]: ...

    def caption(
        self,
        videos: Any,
        *,
        verbs: Verbs = (),
        decoder: DecoderName | None = None,
        features: Given | None = None,
    ) -> Result | list[Result]:
        """One video's result, or a list for a list. `features` stand in for computed streams."""
        if is_one_video(videos):
            return self.caption([videos], verbs=verbs, decoder=decoder, features=features)[0]
        results = []
        for outcome in self.caption_each(videos, verbs=verbs, decoder=decoder, features=features):
            if isinstance(outcome, InputError):
                raise outcome
            results.append(outcome)
        return results

    def caption_each(
        self,
        videos: Video | Iterable[Video],
        *,
        verbs: Verbs = (),
        decoder: DecoderName | None = None,
        features: Given | None = None,
    ) -> Iterator[Result | InputError]:
        """Each video's result, or the reason that it has none, as they come and in order."""
        chosen, decoder = self._choices(verbs, decoder)
        given: Any = [videos] if is_one_video(videos) else videos

        def outcomes(listed: Sequence[Video]) -> Iterator[Result | InputError]:
            with Sources() as sources:
                for vectors in self._inputs.of_videos(list(sources.each(listed)), features or {}):
                    if isinstance(vectors, InputError):
                        yield sources.named(vectors)
                    else:
                        yield self._caption_clip(vectors, chosen, decoder)

        return outcomes(list(given))

    @overload
    def caption_features(
        self, features: Given, *, verbs: Verbs = (), decoder: DecoderName | None = None
    ) -> Result: ...

    @overload
    def caption_features(
        self, features: Iterable[Given], *, verbs: Verbs = (), decoder: DecoderName | None = None
    ) -> list[Result]: ...

    def caption_features(
        self,
        features: Given | Iterable[Given],
        *,
        verbs: Verbs = (),
        decoder: DecoderName | None = None,
    ) -> Result | list[Result]:
        """The result for one clip's {stream: [vectors, width]}, or a list for a list of them."""
        if isinstance(features, Mapping):
            return self.caption_features([features], verbs=verbs, decoder=decoder)[0]
        chosen, decoder = self._choices(verbs, decoder)
        clips, results = map(self._inputs.of_arrays, features), []
        while batch := list(islice(clips, BATCH_CLIPS)):
            results += [result for result, _ in self._decode(batch, chosen, decoder)]
        return results

    def describe(
        self,
        video: Video,
        *,
        max_span: float = 10,
        verbs: Verbs = (),
        decoder: DecoderName | None = None,
        progress: bool = False,
    ) -> list[Cue]:
        """Caption a long video scene by scene, in spans of at most `max_span` seconds.

        A span that shows nothing gets no cue.
        """
        from alsonet.video.scenes import SHORTEST_SPAN

        if not max_span >= SHORTEST_SPAN:
            raise InputError(
                f"the longest span must be {SHORTEST_SPAN:g} s or more, not {max_span}"
            )
        chosen, decoder = self._choices(verbs, decoder)
        self.load_backbones()  # a missing one is reported before the long work
        with Sources() as sources:
            footage = read_footage(sources.path_of(video))
            results = [
                (span, self._caption_clip(vectors, chosen, decoder))
                for span, vectors in self._inputs.of_film(footage, max_span, progress)
            ]
        cues, origin = [], footage.timeline.origin
        for caption, run in groupby(results, lambda pair: pair[1].caption):
            own, alike = zip(*run, strict=True)
            expected = [each.expected_cider for each in alike if each.expected_cider is not None]
            start, end = own[0][0] - origin, own[-1][1] - origin
            is_doubtful = any(each.is_doubtful for each in alike)
            cues.append(Cue(start, end, caption, min(expected, default=None), is_doubtful))
        return [cue for cue in cues if cue.caption]

    def explain(
        self,
        video: Video,
        picture: str | PathLike[str],
        *,
        verbs: Verbs = (),
        decoder: DecoderName | None = None,
        features: Given | None = None,
    ) -> Result:
        """Caption one video, and draw its frames, passes, verbs and attention as a PNG."""
        from alsonet.captioning.explanation import draw_explanation
        from alsonet.decoding.loaded import attention_by_stream

        chosen, decoder = self._choices(verbs, decoder)
        if decoder == "beam":
            raise InputError("an explanation needs a parallel decoder, not 'beam'")
        if Path(picture).suffix.lower() != ".png":
            raise InputError(f"{picture}: the picture's name must end in .png")
        with Sources() as sources:
            path = sources.path_of(video)
            (vectors,) = self._inputs.of_videos([path], features or {})
            if isinstance(vectors, InputError):
                raise vectors
            if reason := reason_for_no_caption(vectors):
                raise InputError(f"{path}: {reason}, so there is no caption to explain")
            ((result, caption),) = self._decode([vectors], chosen, decoder)
            batch = self._inputs.batch([vectors])
            attention = attention_by_stream(
                self._model(), batch, result.template, numbers_of(chosen)
            )
            draw_explanation(Path(picture), path, result, caption, attention)
        return result

    def _choices(
        self, verbs: Verbs, decoder: DecoderName | None
    ) -> tuple[list[ChosenVerb], DecoderName]:
        if decoder is not None and decoder not in get_args(DecoderName):
            raise InputError(f"no decoder '{decoder}', only {', '.join(get_args(DecoderName))}")
        chosen = choose_verbs(self._config, verbs)
        return chosen, self._generator.choose_decoder(decoder, chosen)

    def _caption_clip(
        self, clip: Streams, verbs: Sequence[ChosenVerb], decoder: DecoderName
    ) -> Result:
        if reason := reason_for_no_caption(clip):
            has_phrasebook = self._config.phrasebook_words is not None
            has_expectation = decoder in OWN_DECODERS and (decoder != "consensus" or has_phrasebook)
            return Result("", 0.0, (), (), (), {}, 0.0 if has_expectation else None, (), reason)
        return self._decode([clip], verbs, decoder)[0][0]

    def _decode(
        self, clips: Sequence[Streams], verbs: Sequence[ChosenVerb], decoder: DecoderName
    ) -> list[tuple[Result, Caption]]:
        batch = self._generator.clips(self._inputs.batch(clips), verbs)
        captions = self._generator.generate(batch, decoder, record=True, verbs=verbs)
        likelihoods = np.exp(-np.logaddexp(0, -batch.encoded.verb_logits))
        return [
            (self._result(caption, own, has_template=decoder != "beam"), caption)
            for caption, own in zip(captions, likelihoods, strict=True)
        ]

    def _result(self, caption: Caption, likelihoods: np.ndarray, has_template: bool) -> Result:
        likeliest = np.argsort(-likelihoods, kind="stable")[:LIKELIEST_VERBS]
        return Result(
            caption=caption.text,
            confidence=math.prod(p ** (1 / len(caption.words)) for p in caption.probabilities),
            words=caption.words,
            probabilities=caption.probabilities,
            template=caption.template if has_template else (),
            verbs={self._config.verbs[n]: float(likelihoods[n]) for n in likeliest},
            expected_cider=caption.expected_cider,
            runners_up=caption.runners_up,
            is_doubtful=caption.is_doubtful,
        )
