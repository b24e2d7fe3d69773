"""Cards and tables state only what was measured."""

from dataclasses import replace

import numpy as np
import pytest
from accelerate import Accelerator
from tiny import CPU, SHAPE, TEACHER_JOB, as_plus, job_with

from alsonet.build.networks import fit
from alsonet.captioning.benchmark import lifelike_model
from alsonet.captioning.loaded_model import load_model
from alsonet.data.clips import Clip
from alsonet.data.synthetic import synthetic_dataset
from alsonet.evaluation.cider import cider_by_clip
from alsonet.evaluation.model_card import write_model_card
from alsonet.pipeline.paths import Paths
from alsonet.pipeline.report.tables import row_notes
from alsonet.pipeline.tables.plan import RETRIEVAL_TEXT, Row, TablePlan
from alsonet.pipeline.tables.scoring import run_table
from alsonet.plus.fitting import calibrated, make_plus
from alsonet.plus.gathering import gather_texts
from alsonet.store.corpus import HeldOutClip
from alsonet.store.model_folder import README, VALIDATION
from alsonet.training.settings import TrainSettings

CORPUS, FEATURES = synthetic_dataset(SHAPE)
# The corpus has none of these words, and the last clip has no input.
CLIPS = [Clip(n, "train", (f"zebra{n} is grazing",)) for n in [*CORPUS.train, "extra"]]
VECTORS = FEATURES.take([*CORPUS.train, *CORPUS.test][: len(CLIPS)], 3)["appearance"].mean(1)
TEXTS = gather_texts(CLIPS, CORPUS.train, CORPUS.max_length, lambda _: VECTORS.astype(np.float32))


def card_of(model, score, folder):
    model.save(folder)
    if score:
        score.save(folder / VALIDATION)
    write_model_card(folder, "mine", CORPUS)
    return (folder / README).read_text()


@pytest.mark.usefixtures("no_paraphrases")
def test_a_copied_caption_is_not_novel_although_its_words_are_rare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TEXTS.save((paths := Paths("mine")).texts)
    plan = TablePlan(baseline="a", rows={"a": Row(model=RETRIEVAL_TEXT)}, seed=0)
    corpus = CORPUS.model_copy(update={"copies": {"test": 4}})
    results, captions, _ = run_table(plan, paths, corpus, FEATURES)
    assert "zebraextra is grazing" in captions["a"].values()
    assert results["a"]["novel"] == 0
    assert "only 12 clips" in row_notes(results)[0] and "4 test clip(s)" in row_notes(results)[1]


def test_averaged_weights_get_their_own_score(tmp_path):
    settings = TrainSettings(epochs=4, average_last=1, learning_rate=0.03)
    job = TEACHER_JOB.model_copy(update={"train": settings})
    model, history, score = fit("x", job, CORPUS, FEATURES, None, Accelerator(cpu=True))
    card = card_of(model, score, tmp_path / "model")
    generator = load_model(tmp_path / "model").generator()
    captions = [each.text for each in generator.generate_stored(FEATURES, list(CORPUS.val))]
    cider = cider_by_clip(captions, [clip.references for clip in CORPUS.val.values()]).mean()
    assert cider != pytest.approx(max(entry["validation_cider"] for entry in history), abs=0.1)
    assert f"On 12 validation clips: CIDEr {cider:.1f}" in card and "only 12 clips" in card


def test_a_model_that_has_seen_no_video_claims_no_score_and_has_no_scale(tmp_path):
    recipes = {s: r.model_copy(update={"from_text": True}) for s, r in FEATURES.recipes.items()}
    features = replace(FEATURES, recipes=recipes)
    plus = make_plus(
        as_plus(lifelike_model(job_with(), CORPUS, features, CPU)), TEXTS, CORPUS, features
    )
    written = plus.generator().generate_stored(features, list(CORPUS.val))
    val = {
        n: HeldOutClip(references=[c.text], verbs=[])
        for n, c in zip(CORPUS.val, written, strict=True)
    }
    corpus = CORPUS.model_copy(update={"val": val})
    assert calibrated(plus, corpus, FEATURES)[0].phrasebook.cider_scale != 1
    model, score = calibrated(plus, corpus, features)
    assert model.phrasebook.cider_scale == 1
    assert "CIDEr" not in card_of(model, score, tmp_path / "new")
    plus.with_phrasebook(replace(plus.phrasebook, cider_scale=2)).save(tmp_path / "released")
    assert load_model(tmp_path / "released").phrasebook.cider_scale == 1
