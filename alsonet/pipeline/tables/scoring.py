"""Decode and score the rows of a table on the test clips."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from alsonet.captioning.loaded_model import load_model
from alsonet.common.progress import Progress
from alsonet.evaluation.intervals import intervals
from alsonet.evaluation.scores import Scores, score_systems
from alsonet.evaluation.statistics import (
    diversity,
    originality,
    rank_correlation,
    reading_statistics,
    verb_ranking,
)
from alsonet.model.network import Network
from alsonet.pipeline.paths import Paths
from alsonet.pipeline.tables.baselines import commonest, retrieval, retrieval_by_text
from alsonet.pipeline.tables.plan import COMMONEST, RETRIEVAL, RETRIEVAL_TEXT, Row, TablePlan
from alsonet.plus.fitting import make_plus
from alsonet.plus.model import PlusModel
from alsonet.plus.texts import Texts
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.model_folder import SKIPPED, TEXTS

Results = dict[str, dict[str, float | str]]
BASELINES = {COMMONEST: commonest, RETRIEVAL: retrieval}


class Decoded(NamedTuple):
    words: list[tuple[str, ...]]  # each test clip's
    statistics: dict[str, float]
    expected_ciders: Sequence[float] = ()
    texts: Texts | None = None

    @property
    def further_captions(self) -> set[tuple[str, ...]]:
        """What it learned that the corpus lacks: rare words, and the extra text."""
        clips = self.texts.clips if self.texts else ()
        return {tuple(caption.split()) for clip in clips for caption in clip.captions}


class Rows:
    """Decodes the test clips as a row says."""

    def __init__(self, paths: Paths, corpus: Corpus, features: Features, with_ours: bool) -> None:
        self._paths, self._corpus, self._features = paths, corpus, features
        self._with_ours = with_ours

    @cached_property
    def _texts(self) -> Texts:
        return Texts.load(self._paths.texts)

    def reason_to_skip(self, row: Row) -> str | None:
        if row.is_ours and not self._with_ours:
            return "it is not of the paper, so its table must stand under `our_extra_tables`"
        if (note := self._paths.models / row.model / SKIPPED).exists():
            return note.read_text().strip()
        needs_tower = row.model == RETRIEVAL_TEXT or row.without in ("extra_text", "text_tower")
        if needs_tower and not self._texts.vectors.size:
            return "the backbone has no text tower"
        if row.without == "extra_text" and not self._texts.extra_clips:
            return "the model has no extra text"
        return None

    def decode(self, row: Row) -> Decoded:
        corpus, features, clips = self._corpus, self._features, self._corpus.test_clips()
        if row.model in BASELINES:
            chosen = BASELINES[row.model](corpus, features, clips)
            return Decoded(list(map(corpus.vocabulary.decode, chosen)), {})
        if row.model == RETRIEVAL_TEXT:
            words = retrieval_by_text(self._texts, corpus, features, clips)
            return Decoded(words, _extra_text(self._texts.extra_clips), (), self._texts)
        model = load_model(self._paths.models / row.model)
        if row.without:
            assert isinstance(model, PlusModel)
            model = make_plus(model, self._texts, corpus, features, row.without)
        generator = model.generator(model.decode.model_copy(update=row.decode))
        captions = list(generator.generate_stored(features, clips, row.decoder))
        expected = [each.expected_cider for each in captions if each.expected_cider is not None]
        statistics: dict[str, float] = {}
        if model.network.action_predictor is not None and model.config.verbs == corpus.verbs:
            statistics |= verb_statistics(model.network, corpus, features)
        texts = None
        if isinstance(model, PlusModel) and model.phrasebook and expected:
            statistics |= _extra_text(model.phrasebook.extra_clips)
            texts = Texts.load(self._paths.models / row.model / TEXTS)
            texts = texts if model.phrasebook.extra_clips else texts.without_extra()
        if model.config.architecture.distilled:
            statistics |= _extra_text(model.config.extra_clips)
            texts = self._texts if model.config.extra_clips else self._texts.without_extra()
        return Decoded([each.words for each in captions], statistics, expected, texts)


def _extra_text(clips: int) -> dict[str, float]:
    return {"extra_clips": clips} if clips else {}


def run_table(
    plan: TablePlan, paths: Paths, corpus: Corpus, features: Features, with_ours: bool = True
) -> tuple[Results, dict[str, dict[str, str]], dict[str, Scores]]:
    """Each row's metrics, and its caption and scores for each test clip."""
    clips, vocabulary = corpus.test_clips(), corpus.vocabulary
    rows = Rows(paths, corpus, features, with_ours)
    seen = {
        vocabulary.decode(caption) for clip in corpus.train.values() for caption in clip.captions
    }
    results: Results = {}
    decoded = {}
    for name, row in Progress(plan.rows.items(), "decoding", unit="row"):
        if reason := rows.reason_to_skip(row):
            results[name] = {"skipped": reason}
        else:
            decoded[name] = rows.decode(row)

    references = {clip: corpus.test[clip].references for clip in clips}
    words = {name: each.words for name, each in decoded.items()}
    captions = {n: dict(zip(clips, map(" ".join, own), strict=True)) for n, own in words.items()}
    reading = reading_statistics(words, list(references.values()))
    scores = score_systems(captions, references)
    for name, own in scores.items():
        baseline = plan.baseline_of(name)
        compared = scores[baseline].by_clip if baseline in scores.keys() - {name} else None
        values = own.summary | intervals(own.by_clip, compared) | decoded[name].statistics
        known = seen | decoded[name].further_captions
        values |= diversity(words[name], corpus.words) | originality(words[name], known)
        values |= reading[name] | rank_correlation(decoded[name].expected_ciders, own.by_clip[:, 0])
        if share := corpus.drafted.get("test"):
            values["model_labelled"] = 100 * share
        if copies := corpus.copies.get("test"):
            values["copies_left_out"] = copies
        results[name] = {metric: round(value, 2) for metric, value in values.items()}
        results[name] |= {"clips": len(clips), "seed": plan.seed}
    return {name: results[name] for name in plan.rows}, captions, scores


@torch.inference_mode()
def verb_statistics(network: Network, corpus: Corpus, features: Features) -> dict[str, float]:
    """The action predictor's ranking, beside that of a predictor that knows only frequencies."""
    clips, logits = list(corpus.test), []
    for batch in features.batches(clips, network.architecture.network.frames):
        streams = network.on_device(batch)
        logits.append(np.asarray(torch.as_tensor(network.encode(streams).verb_logits).cpu()))
    labels = np.zeros((len(clips), len(corpus.verbs)), bool)
    for number, clip in enumerate(corpus.test.values()):
        labels[number, clip.verbs] = True
    by_frequency = verb_ranking(np.tile(corpus.verb_clip_counts(), (len(clips), 1)), labels)
    return verb_ranking(np.concatenate(logits), labels) | {
        f"frequency_{metric}": value for metric, value in by_frequency.items()
    }
