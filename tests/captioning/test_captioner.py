"""`alsonet.Captioner`, on a model that has learnt three scenes."""

import json
import os
import shutil
import subprocess
from statistics import geometric_mean
from typing import get_args

import h5py
import numpy as np
import pytest
import torch
from hub import local_hub
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tiny import CPU, SHAPE, as_plus, job_with
from toy import CAPTIONS

from alsonet import Captioner, InputError
from alsonet.captioning.benchmark import lifelike_model
from alsonet.data.synthetic import synthetic_dataset
from alsonet.decoding.settings import DecoderName
from alsonet.decoding.verbs import ChosenVerb
from alsonet.plus.neighbours import Neighbours

DECODERS = [name for name in get_args(DecoderName) if name not in ("path", "likeliest")]
PARALLEL = [name for name in DECODERS if name not in ("beam", "consensus")]
CORPUS, FEATURES = synthetic_dataset(SHAPE)
NEIGHBOURS = Neighbours.fit(CORPUS, FEATURES, 3)
RANDOM_MODEL = as_plus(lifelike_model(job_with(), CORPUS, FEATURES, CPU)).with_neighbours(
    NEIGHBOURS
)
RANDOM = RANDOM_MODEL.generator()
BATCH = FEATURES.take(list(CORPUS.test), 3)


@pytest.fixture(scope="module")
def captioner(toy):
    return Captioner(toy.model)


@pytest.fixture
def imported(toy, tmp_path):
    """The same model, as if its motion stream had been imported."""
    folder = shutil.copytree(toy.model, tmp_path / "imported")
    card = json.loads((folder / "model.json").read_text())
    card["features"]["motion"] = {"backbone": None, "rows": 60, "file": "motion.h5"}
    (folder / "model.json").write_text(json.dumps(card))
    return Captioner(folder)


def texts(results):
    return [result.caption for result in results]


def test_a_result_holds_the_caption_and_how_it_came(captioner, toy):
    result = captioner.caption(str(toy.videos["red"]))
    assert str(result) == result.caption == " ".join(result.words) == "a man is running"
    assert result.template == ("<mask>", "man", "<mask>", "running")
    assert result.confidence == pytest.approx(geometric_mean(result.probabilities))
    assert next(iter(result.verbs)) == "run"
    assert list(result.verbs.values()) == sorted(result.verbs.values(), reverse=True)


@pytest.mark.parametrize("decoder", DECODERS)
def test_paths_and_features_give_the_same_captions_with_each_decoder(captioner, toy, decoder):
    expected = list(CAPTIONS.values())
    assert texts(captioner.caption(toy.videos.values(), decoder=decoder)) == expected
    many = list(toy.rows.values()) * 12
    assert texts(captioner.caption_features(many, decoder=decoder)) == expected * 12
    assert captioner.caption([]) == captioner.caption_features([]) == []


def test_the_precision_is_the_models_own_unless_another_is_asked_for(toy, monkeypatch):
    monkeypatch.setattr("alsonet.features.backbones.precision.has_bfloat16", lambda: True)
    for precision, arithmetic in [(None, "float32"), ("auto", "bfloat16")]:
        captioner = Captioner(toy.model, precision=precision)
        assert captioner.load_backbones()["appearance"].arithmetic == arithmetic
        assert texts(captioner.caption(toy.videos.values())) == list(CAPTIONS.values())
    with pytest.raises(InputError, match="no precision 'int4'"):
        Captioner(toy.model, precision="int4")


def test_a_teacher_captions_without_a_template(toy):
    result = Captioner(toy.ar).caption(toy.videos["blue"])
    assert (result.caption, result.template, result.verbs) == (CAPTIONS["blue"], (), {})


def test_a_bad_video_is_raised_or_takes_its_place_among_the_results(captioner, toy):
    videos = [toy.videos["red"], "missing.mp4", toy.videos["blue"]]
    red, error, blue = captioner.caption_each(videos)
    assert texts([red, blue]) == [CAPTIONS["red"], CAPTIONS["blue"]]
    assert str(error) == "missing.mp4: no such file"
    with pytest.raises(InputError, match="missing"):
        captioner.caption(videos)


def test_an_imported_stream_is_asked_for_and_taken_in_each_form(imported, toy, tmp_path):
    with pytest.raises(InputError, match=r"motion stream was imported.*214.*--features motion="):
        imported.caption(toy.videos["red"])
    with pytest.raises(InputError, match="motion stream was imported"):
        imported.describe(toy.videos["red"])
    (tmp_path / "npy").mkdir()
    with h5py.File(tmp_path / "motion.h5", "w") as file:
        for name in ("red", "blue"):
            file[name] = toy.rows[name]["motion"]
            np.save(tmp_path / "npy" / name, file[name])
    for rows in (toy.rows["red"]["motion"].tolist(), tmp_path / "npy/red.npy"):
        result = imported.caption(toy.videos["red"], features={"motion": rows})
        assert result.caption == CAPTIONS["red"]
        with pytest.raises(InputError, match="cannot serve 3 videos"):
            imported.caption(toy.videos.values(), features={"motion": rows})
    for name in ("npy", "motion.h5"):
        outcomes = imported.caption_each(toy.videos.values(), features={"motion": tmp_path / name})
        red, error, blue = outcomes
        assert texts([red, blue]) == [CAPTIONS["red"], CAPTIONS["blue"]]
        assert "holds no clip 'green'" in str(error)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"motion": np.zeros((4, 5))}, "5 wide, but the model's motion is 214"),
        ({"motion": np.full((4, 214), np.nan)}, "NaN"),
        ({"motion": [[1, 2], [3]]}, "not a whole numeric array"),
        ({"motion": None}, "also needs the stream 'motion'"),
        ({"sound": np.zeros(3)}, "no stream 'sound'"),
    ],
)
def test_bad_features_name_the_cause(captioner, toy, change, cause):
    features = {name: rows for name, rows in (toy.rows["red"] | change).items() if rows is not None}
    with pytest.raises(InputError, match=cause):
        captioner.caption_features(features)


@pytest.mark.parametrize("asked", ["swim", "Swimming", ["swim", "swimming"]])
def test_a_chosen_verb_takes_the_place_of_the_usual_one(toy, asked):
    result = Captioner(toy.model).caption_features(toy.rows["red"], verbs=asked)
    assert result.words.count("swimming") == result.template.count("swimming") == 1
    assert next(iter(result.verbs)) == "run"  # what the clip shows, not what was asked for


@given(st.permutations(range(6, 24)), st.integers(1, 5))
def test_consensus_neither_swaps_nor_drops_a_chosen_verb(tokens, count):
    verbs = [ChosenVerb(n or None, tuple(tokens[2 * n : 2 * n + 2])) for n in range(count)]
    for caption in RANDOM.generate(BATCH, "consensus", verbs=verbs):
        written = set(CORPUS.vocabulary.encode(caption.words))
        assert all(written & set(verb.forms) for verb in verbs)


@given(st.sampled_from(PARALLEL), st.permutations(range(6, 24)), st.integers(1, 5))
def test_chosen_verbs_stay_in_their_slots_in_every_pass(decoder, tokens, count):
    verbs = [ChosenVerb(n or None, tuple(tokens[2 * n : 2 * n + 2])) for n in range(count)]
    for caption in RANDOM.generate(BATCH, decoder, record=True, verbs=verbs):
        passes = np.array([each.words for each in (*caption.earlier_passes, caption)])
        for verb in verbs:
            forms = RANDOM.vocabulary.decode(verb.forms)
            (slot,) = np.flatnonzero(np.isin(passes[0], forms))
            assert set(passes[:, slot]) == {passes[0, slot]}
        assert "<mask>" not in caption.words


def test_a_chosen_verb_is_raised_among_the_predicted_ones():
    plain, raised = (RANDOM.clips(BATCH, verbs).encoded for verbs in ([], [ChosenVerb(2, (6,))]))
    with torch.no_grad():
        column = RANDOM_MODEL.network.action_predictor.project(torch.eye(SHAPE.verbs))[2]
    expected = (1 - torch.tensor(plain.verb_logits[:, 2:3]).sigmoid()) * column
    torch.testing.assert_close(raised.memory[-1] - plain.memory[-1], expected)


def test_wrong_choices_are_refused_before_any_video_is_read(captioner, toy):
    assert captioner.verbs == ["run", "sing", "swim"]
    for choices, cause in [
        ({"verbs": "swimm"}, "no verb 'swimm'; did you mean 'swim'"),
        ({"verbs": "xyz"}, "its commonest verbs are 'run'"),
        ({"verbs": "run", "decoder": "beam"}, "need a parallel decoder"),
        ({"decoder": "fast"}, "no decoder 'fast'"),
    ]:
        with pytest.raises(InputError, match=cause):
            captioner.caption_each(["missing.mp4"], **choices)
    for device in ("cuda:9", "toaster", "meta"):
        with pytest.raises(InputError, match=f"device '{device}'"):
            Captioner(toy.model, device=device)


@pytest.mark.parametrize("decoder", ["npd", "mp"])
def test_an_explanation_is_a_picture_of_the_same_caption(captioner, toy, tmp_path, decoder):
    result = captioner.explain(toy.videos["red"], tmp_path / "why.png", decoder=decoder)
    assert result == captioner.caption(toy.videos["red"], decoder=decoder)
    with Image.open(tmp_path / "why.png") as picture:
        red, green, _ = np.moveaxis(np.asarray(picture.convert("RGB")), -1, 0)
    assert ((red > 180) & (green < 60)).mean() > 0.02  # the clip's frames are in it


def test_a_model_comes_from_a_hub_repository(toy, tmp_path, warm):
    repository = shutil.copytree(toy.plus, tmp_path / "repository")
    shutil.copy(toy.model / "learned.json", repository)

    def answer(path):
        folder = repository if path.startswith("/someone/toy/resolve/") else tmp_path
        return folder / path.split("/")[-1], "a" * 40

    program = f"""
import alsonet, huggingface_hub
from alsonet.captioning.loaded_model import find_model

def say(name, whole=False):
    try:
        print(*sorted(file.name for file in find_model(name, whole).iterdir()))
    except alsonet.InputError as error:
        print(error)

print(alsonet.Captioner("someone/toy").caption({str(toy.videos["blue"])!r}))
say("someone/else")
for huggingface_hub.constants.HF_HUB_OFFLINE in True, False:
    say("someone/toy")
    say("someone/toy", whole=True)
"""
    with local_hub(answer) as hub:
        environment = os.environ | hub | {"HF_HUB_CACHE": str(tmp_path)}
        command = [*warm, "-c", program]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stderr == ""
    caption, absent, offline, incomplete, needed, whole = result.stdout.splitlines()
    assert caption == CAPTIONS["blue"]
    assert absent.startswith("someone/else: no such folder, and Hugging Face gives no model.json")
    assert incomplete.startswith("someone/toy: not all of its files can be downloaded")
    assert offline == needed and "learned.json" not in needed and "learned.json" in whole
