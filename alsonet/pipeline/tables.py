"""Decode and score the rows of a table on the test clips."""

from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from alsonet.consensus.retrieval import commonest, retrieval
from alsonet.consensus.whole_model import WholeModel
from alsonet.decoding.generator import BATCH_CLIPS
from alsonet.evaluation.intervals import intervals
from alsonet.evaluation.scores import Scores, score_systems
from alsonet.evaluation.statistics import diversity, originality, verb_ranking
from alsonet.model.network import Network
from alsonet.model.packing import to_device
from alsonet.pipeline.table_plan import COMMONEST, RETRIEVAL, TablePlan
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.model_files import SKIPPED

Results = dict[str, dict[str, float | str]]
BASELINES = {COMMONEST: commonest, RETRIEVAL: retrieval}


def run_table(
    plan: TablePlan, models: Path, corpus: Corpus, features: Features
) -> tuple[Results, dict[str, dict[str, str]], dict[str, Scores]]:
    """Each row's metrics, and its caption and scores for each test clip."""
    clips = corpus.test_clips()
    vocabulary = corpus.vocabulary
    seen = {
        vocabulary.decode(caption) for clip in corpus.train.values() for caption in clip.captions
    }
    results: Results = {}
    captions, statistics = {}, {}
    for name, row in tqdm(plan.rows.items(), "decoding", unit="row"):
        if (models / row.model / SKIPPED).exists():
            results[name] = {"skipped": (models / row.model / SKIPPED).read_text().strip()}
            continue
        verbs = {}
        if row.model in BASELINES:
            words = list(map(vocabulary.decode, BASELINES[row.model](corpus, features, clips)))
        else:
            model = WholeModel.load(models / row.model)
            generator = model.generator(model.decode.model_copy(update=row.decode))
            words = [each.words for each in generator.generate_stored(features, clips, row.decoder)]
            if model.network.action_predictor is not None:
                verbs = verb_statistics(model.network, corpus, features)
        captions[name] = dict(zip(clips, map(" ".join, words), strict=True))
        statistics[name] = diversity(words, len(corpus.words)) | originality(words, seen) | verbs

    scores = score_systems(captions, {clip: corpus.test[clip].references for clip in clips})
    for name, own in scores.items():
        baseline = plan.baseline_of(name)
        compared = scores[baseline].by_clip if baseline in scores.keys() - {name} else None
        values = own.summary | intervals(own.by_clip, compared) | statistics[name]
        results[name] = {metric: round(value, 2) for metric, value in values.items()}
        results[name]["seed"] = plan.seed
    return {name: results[name] for name in plan.rows}, captions, scores


@torch.inference_mode()
def verb_statistics(network: Network, corpus: Corpus, features: Features) -> dict[str, float]:
    """The action predictor's ranking, beside that of a predictor that knows only frequencies."""
    clips, logits = list(corpus.test), []
    for start in range(0, len(clips), BATCH_CLIPS):
        batch = features.take(
            clips[start : start + BATCH_CLIPS], network.architecture.network.frames
        )
        streams = {name: to_device(each, network.device).float() for name, each in batch.items()}
        logits.append(np.asarray(torch.as_tensor(network.encode(streams).verb_logits).cpu()))
    labels = np.zeros((len(clips), len(corpus.verbs)), bool)
    for number, clip in enumerate(corpus.test.values()):
        labels[number, clip.verbs] = True
    by_frequency = verb_ranking(np.tile(corpus.verb_clip_counts(), (len(clips), 1)), labels)
    return verb_ranking(np.concatenate(logits), labels) | {
        f"frequency_{metric}": value for metric, value in by_frequency.items()
    }
