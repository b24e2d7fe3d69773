"""`alsonet-distilled`, from its teacher's lessons to captions."""

import json
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from accelerate import Accelerator
from tiny import TEACHER_JOB, exported, job_with

from alsonet import Captioner, InputError
from alsonet.build.networks import fit
from alsonet.build.settings import ModelSettings
from alsonet.captioning.loaded_model import load_model
from alsonet.data.clips import Clip
from alsonet.data.corpus import build_corpus
from alsonet.data.settings import CorpusSettings
from alsonet.distilled.data import make_lessons, shared_triples
from alsonet.distilled.lessons import NO_VERB, Lessons
from alsonet.distilled.model import DistilledModel
from alsonet.distilled.settings import LessonSettings
from alsonet.distilled.training import fit_student
from alsonet.plus.fitting import make_plus
from alsonet.plus.gathering import gather_texts
from alsonet.plus.model import PlusModel
from alsonet.plus.ngrams import padded
from alsonet.plus.texts import ClipText, Texts
from alsonet.store.corpus import Vocabulary
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe
from alsonet.training.settings import TrainSettings
from alsonet.training.trainer import build_network

WHO = {"man": "a man is", "dog": "the small dog is", "people": "people are", "cat": "a cat is"}
DOING = {"running": "running", "swimming": "swimming in a pool", "eating": "eating food"}
PARTS = [*WHO, *DOING]
SETTINGS = ModelSettings.model_validate(
    {
        "lessons": {"captions": 100, "inputs": 3000},
        "distil": {
            "network": {"width": 48, "feed_forward": 48, "frames": 2},
            "topics": 16,
            "epochs": 2,
            "epoch_steps": 150,
            "batch_size": 32,
            "learning_rate": 0.01,
        },
    }
)


def meaning(text):
    """Text and frames share a space, in which each subject and each verb has an axis."""
    return np.array([*(part in text.split() for part in PARTS), *[0] * 25], float)


def frames_of(text, rng):
    return (3 + meaning(text) + rng.normal(0, 0.08, (2, 32))).astype(np.float16)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """No training video shows a cat: only the extra text has one."""
    rng, clips = np.random.default_rng(0), []
    for who, doing, number in product(WHO, DOING, range(6)):
        split = {0: "val", 1: "test"}.get(number, "train")
        clips.append(Clip(f"{who}-{doing}-{number}", split, (f"{WHO[who]} {DOING[doing]}",) * 2))
    seen = [clip for clip in clips if clip.split != "train" or "cat" not in clip.name]
    corpus = build_corpus(seen, CorpusSettings(max_length=10))
    features = Features(
        {clip.name: number for number, clip in enumerate(seen)},
        {"appearance": Stream.of([frames_of(clip.captions[0], rng) for clip in seen])},
        {"appearance": Recipe(backbone=None, rows=2)},
    )
    model, brief = None, {"train": TrainSettings(epochs=1, min_epoch_steps=20, learning_rate=0.01)}
    for job in (TEACHER_JOB, job_with()):
        teacher, job = model and model.network.eval(), job.model_copy(update=brief)
        model, *_ = fit("x", job, corpus, features, teacher, Accelerator(cpu=True))
    texts = gather_texts(clips, corpus.train, 10, lambda said: np.stack([*map(meaning, said)]))
    plus = make_plus(
        PlusModel(model.config, model.network.eval(), teacher), texts, corpus, features
    )
    lessons = make_lessons(plus, texts, corpus, features, SETTINGS.files()["lessons"])
    job, folder = SETTINGS.student_job(SETTINGS), tmp_path_factory.mktemp("distilled") / "model"
    student, _, score = fit_student("x", job, lessons, corpus, features, Accelerator(cpu=True))
    student.save(folder)
    return SimpleNamespace(**locals())


def captions_of(world, split, **options):
    clips = getattr(world.corpus, split)
    vectors = [{"appearance": world.features.vectors("appearance", clip)} for clip in clips]
    captioner = Captioner(world.folder)
    return captioner.caption_features(vectors, **options), [c.references[0] for c in clips.values()]


def test_it_captions_new_clips_also_of_a_subject_that_only_the_text_had(world, capfd):
    results, references = captions_of(world, "test")
    assert capfd.readouterr().err == ""
    pairs = list(zip(results, references, strict=True))
    assert all(result.words[:2] == tuple(text.split()[:2]) for result, text in pairs)
    assert sum(result.caption != text for result, text in pairs) <= 1
    assert all(len(each.probabilities) == len(each.words) and each.verbs for each in results)


def test_expected_cider_has_the_mean_of_the_validation_clips(world):
    results, _ = captions_of(world, "val")
    expected = np.mean([result.expected_cider for result in results])
    assert expected == pytest.approx(world.score.cider, rel=1e-3)


def test_a_chosen_verb_is_used_in_a_whole_sentence(world):
    results, references = captions_of(world, "test", verbs="swim")
    whole = {f"{who} {DOING['swimming']}" for who in WHO.values()}
    assert all("swimming" in result.words for result in results)
    assert np.mean([result.caption in whole for result in results]) >= 0.75
    subjects = [
        r.words[:2] == tuple(t.split()[:2]) for r, t in zip(results, references, strict=True)
    ]
    assert np.mean(subjects) >= 0.75
    free, _ = captions_of(world, "test")
    assert all(a.expected_cider <= b.expected_cider for a, b in zip(results, free, strict=True))
    results, _ = captions_of(world, "test", verbs=["eat", "run"])
    assert all({"eating", "running"} <= set(result.words) for result in results)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"decoder": "npd"}, "decodes with 'path', not with 'npd'"),
        ({"decoder": "likeliest", "verbs": "run"}, "chosen verbs need the decoder 'path'"),
        ({"verbs": "fly"}, "knows no verb 'fly'"),
    ],
)
def test_what_it_cannot_do_is_refused(world, options, cause):
    with pytest.raises(InputError, match=cause):
        captions_of(world, "val", **options)


def test_another_model_refuses_its_decoder(world):
    with pytest.raises(InputError, match="needs the model alsonet-distilled"):
        world.plus.generator().choose_decoder("path")


def test_a_caption_takes_one_pass_and_no_other_network(world):
    model, calls = load_model(world.folder), []
    model.network.decoder.register_forward_hook(lambda *_: calls.append(1))
    captions = model.generator().generate(batch := world.features.take(list(world.corpus.val), 2))
    assert calls == [1] and model.teacher is model.network
    for ours, theirs in zip(exported(world.folder).generate(batch), captions, strict=True):
        assert ours.words == theirs.words
        assert ours.expected_cider == pytest.approx(theirs.expected_cider, abs=0.01)
    assert {file.name for file in world.folder.iterdir()} == {"model.json", "model.safetensors"}
    assert " is " not in json.dumps(json.loads((world.folder / "model.json").read_text()))


def test_only_triples_that_several_clips_share_are_kept():
    said = ["a man runs", "a man runs", "a man runs home", "bob naps", "bob naps"]
    clips = [ClipText(has_input=True, captions=[text] * 3, classes=[None] * 3) for text in said]
    vocabulary = Vocabulary(["a", "man", "runs", "home", "bob", "naps"])
    kept = shared_triples(
        [tuple(t.split()) for t in said], Texts(clips, np.zeros((5, 0))), vocabulary
    )
    found = {" ".join(vocabulary.decode(triple)) for triple in kept}
    assert found == {"<bos> <bos> a", "<bos> a man", "a man runs"}


def test_captions_with_no_verb_and_one_stream_of_motion_can_be_distilled(world):
    names, rng = {"red": "red sky", "blue": "deep blue sea"}, np.random.default_rng(0)
    splits = ["val", "train", "train"]
    clips = [Clip(f"{c}{n}", s, (t,)) for c, t in names.items() for n, s in enumerate(splits)]
    corpus = build_corpus(clips, CorpusSettings(max_length=10))
    vectors = [rng.normal("red" in clip.name, 0.1, (2, 8)).astype(np.float16) for clip in clips]
    numbers = {clip.name: number for number, clip in enumerate(clips)}
    recipes = {"motion": Recipe(backbone=None, rows=2)}
    features = Features(numbers, {"motion": Stream.of(vectors)}, recipes)
    job, accelerator = job_with({"length": 1, "caption": 1, "template": 1}), Accelerator(cpu=True)
    network = build_network(job, corpus, features, None).eval()
    teacher = build_network(TEACHER_JOB, corpus, features, None).eval()
    changes = {"architecture": network.architecture, "words": corpus.words, "features": recipes}
    texts = gather_texts(clips, corpus.train, 10, None)
    model = PlusModel(world.plus.config.model_copy(update=changes), network, teacher)
    settings = LessonSettings(captions=20, inputs=300, frames=2)
    lessons = make_lessons(
        make_plus(model, texts, corpus, features), texts, corpus, features, settings
    )
    job = SETTINGS.student_job(SETTINGS)
    job = job.model_copy(update={"student": job.student.model_copy(update={"epoch_steps": 30})})
    student, *_ = fit_student("x", job, lessons, corpus, features, accelerator)
    generator = DistilledModel(student.config, student.network, student.network).generator()
    assert [c.text for c in generator.generate_stored(features, [*corpus.val])] == [*names.values()]


def test_no_lesson_depends_on_a_validation_or_test_clip(world, tmp_path):
    vectors = world.features.streams["appearance"].vectors.copy().reshape(-1, 2, 32)
    for clip in [*world.corpus.val, *world.corpus.test]:
        vectors[world.features.clip_numbers[clip]] = np.nan
    features = replace(world.features, streams={"appearance": Stream.of(list(vectors))})
    corpus = world.corpus.model_copy(update={"val": {}, "test": {}})
    settings = SETTINGS.files()["lessons"]
    make_lessons(world.plus, world.texts, corpus, features, settings).save(tmp_path / "lessons")
    found, expected = Lessons.load(tmp_path / "lessons"), world.lessons
    assert found.contents == expected.contents
    for part in ("inputs", "answers", "language"):
        np.testing.assert_equal(vars(getattr(found, part)), vars(getattr(expected, part)))


def test_a_lesson_ranks_sentences_as_the_teacher_does_and_has_its_chosen_verb(world):
    lessons, book, numbers = world.lessons, world.plus.phrasebook, np.arange(0, 3000, 30)
    words = map(Vocabulary(lessons.contents.words).decode, lessons.language.sentences)
    tokens = padded([book.vocabulary.encode(each) for each in words], 10)
    frames = lessons.inputs.take(numbers, lessons.contents.streams)["appearance"]
    verbs = lessons.answers.chosen_verbs[numbers]
    assert 0 < np.mean(verbs != NO_VERB) < 0.5
    weights = book.clip_weights([frames.mean(1, keepdims=True)])
    for number, verb, own in zip(numbers, verbs, weights, strict=True):
        agreements = book.neighbours.table.agreement(tokens, own)
        allowed = lessons.language.has_verb[:, verb] | (verb == NO_VERB)
        assert allowed[choices := lessons.answers.choices[number]].all()
        assert agreements[choices[0]] == pytest.approx(agreements[allowed].max(), abs=0.01)
        assert lessons.answers.agreements[number, 0] == pytest.approx(
            agreements[choices[0]], rel=2e-3, abs=0.01
        )
