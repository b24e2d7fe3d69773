"""Find what makes `npd` repeat words, on a dataset's validation clips.

Usage: python -m studies.stutter DATASET [TRIAL...]

Each trial trains `nacf` with one change to a short recipe, and decodes it in several ways. The
dataset's corpus and features must exist. It adds each trial to metrics/DATASET/stutter.json.
"""

import json
from collections.abc import Sequence
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np

from alsonet.build.networks import fit
from alsonet.build.settings import DatasetSettings
from alsonet.common.errors import InputError
from alsonet.common.files import write_json
from alsonet.common.records import merge
from alsonet.common.team import start_accelerator
from alsonet.common.threads import tune_cpu
from alsonet.data.tokens import tokenise
from alsonet.decoding.loaded import plain_generator
from alsonet.decoding.settings import DecoderName, DecodeSettings
from alsonet.evaluation.cider import cider_by_clip
from alsonet.evaluation.statistics import Words, originality
from alsonet.evaluation.timing import timed
from alsonet.model.network import Network
from alsonet.pipeline.params import Params, Variant
from alsonet.pipeline.paths import Paths, run
from alsonet.plus.ngrams import NGramTable, padded
from alsonet.store.corpus import Corpus, TrainingClip
from alsonet.store.features import Features
from alsonet.training.settings import Job

SHORT = {
    "network": {"width": 192, "feed_forward": 768, "heads": 3, "dropout": 0.1},
    "train": {"epochs": 10, "learning_rate_decay": 0.8, "min_mask_ratio": 0.35},
}
ONE_CAPTION = "one-caption"
TRIALS: dict[str, dict[str, Any]] = {
    "short": {},
    "no-dropout": {"network": {"dropout": 0.0}},
    "more-dropout": {"network": {"dropout": 0.5}},
    "wider": {"network": {"width": 384, "feed_forward": 1536, "heads": 6}},
    "longer": {"train": {"epochs": 30, "learning_rate_decay": 0.928}},
    ONE_CAPTION: {},
}
DECODINGS: dict[str, tuple[DecoderName, DecodeSettings]] = {
    **{f"npd, alpha {a}": ("npd", DecodeSettings(alpha=a)) for a in (1.35, 1.0, 0.5)},
    "l2r-npd, alpha 1.35": ("l2r-npd", DecodeSettings(alpha=1.35)),
}


def with_one_caption(corpus: Corpus) -> Corpus:
    """Each clip's most agreed caption in place of all its own, so that an epoch keeps its steps."""
    tokens = [padded(clip.captions, corpus.max_length) for clip in corpus.train.values()]
    owners = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
    table, train = NGramTable.of(np.concatenate(tokens), owners), {}
    for number, (name, clip) in enumerate(corpus.train.items()):
        best = table.agreement(tokens[number], np.eye(1, len(tokens), number)[0]).argmax()
        caption, count = clip.captions[best], len(clip.captions)
        train[name] = TrainingClip(
            captions=[caption] * count,
            visual=[clip.visual[best]] * count,
            verbs=clip.verbs,
            length_counts=[count * (n == len(caption)) for n in range(1, corpus.max_length + 1)],
        )
    return corpus.model_copy(update={"train": train})


def measure(
    captions: Sequence[Words], references: Sequence[Sequence[str]], is_still: np.ndarray
) -> dict[str, float]:
    groups = {
        "repeats": captions,
        "repeats_one_frame": list(compress(captions, is_still)),
        "repeats_several_frames": list(compress(captions, ~is_still)),
    }
    values = {
        "cider": cider_by_clip(list(map(" ".join, captions)), references).mean(),
        "average_length": np.mean(list(map(len, captions))),
        **{name: originality(group, ())["repeats"] for name, group in groups.items() if group},
    }
    return {name: round(float(value), 2) for name, value in values.items()}


def main(dataset: str = "", *trials: str) -> None:
    if not dataset or not set(trials) <= TRIALS.keys():
        raise InputError(f"{str(__doc__).splitlines()[2]}, where a trial is {', '.join(TRIALS)}")
    tune_cpu()
    paths, params = Paths(dataset), Params.read()
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    accelerator, clips = start_accelerator(params.runtime), list(corpus.val)
    references = [[" ".join(tokenise(t)) for t in each.references] for each in corpus.val.values()]
    is_still = np.array([not np.ptp(features.vectors("appearance", c), 0).any() for c in clips])

    def settings_with(changes: dict[str, Any]) -> DatasetSettings:
        return DatasetSettings(**merge(merge(params.of(dataset).model_dump(), SHORT), changes))

    def trained(name: str, job: Job, data: Corpus, teacher: Network | None = None) -> Network:
        return fit(name, job, data, features, teacher, accelerator)[0].network.eval()

    @cache
    def teacher_of(trial: str) -> Network:
        return trained("ar", params.teacher_job(settings_with(TRIALS[trial])), corpus)

    file = paths.metrics / "stutter.json"
    results = json.loads(file.read_bytes())["trials"] if file.exists() else {}
    for trial in trials or TRIALS:
        settings = settings_with(TRIALS[trial])
        data = with_one_caption(corpus) if trial == ONE_CAPTION else corpus
        job = params.job(settings, Variant(**params.variants["nacf"] or {}), params.lambda2)
        teacher = teacher_of("wider" if trial == "wider" else "short")  # whose weights it takes
        network, seconds = timed(partial(trained, trial, job, data, teacher))
        results[trial] = {"minutes": round(seconds / 60, 1)}
        for name, (decoder, decode) in DECODINGS.items():
            generator = plain_generator(network, teacher, corpus.vocabulary, decode)
            captions = [each.words for each in generator.generate_stored(features, clips, decoder)]
            results[trial][name] = measure(captions, references, is_still)
            print(trial, name, results[trial][name], *map(" ".join, captions[:4]), sep="\n  ")
        counts = {"clips": len(clips), "clips_of_one_frame": int(is_still.sum())}
        write_json(file, counts | {"trials": results})


if __name__ == "__main__":
    run(main)
