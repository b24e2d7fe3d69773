"""`alsonet draft`, with a tiny SmolVLM of random weights."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from media import noisy_frames, write_video
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from typer.testing import CliRunner

from alsonet.cli import app
from alsonet.datasets.folder import read_annotations
from alsonet.drafting import drafter, variety
from alsonet.drafting.drafter import Drafter, first_sentence
from alsonet.report.tables import row_notes
from alsonet.text.corpus import build_corpus
from alsonet.text.settings import CorpusSettings
from alsonet.video.arithmetic import Compute

SPECIAL = ["<unk>", "<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
TEMPLATE = (
    "{% for part in messages[0].content %}{{ '<image>' if part.type == 'image' else part.text }}"
    "{% endfor %} go"
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drafter") / "tiny-vlm"
    words = [*SPECIAL, "go", *(f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<unk>", extra_special_tokens=SPECIAL[1:]
    ).save_pretrained(folder)
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    tower |= {"num_attention_heads": 2, "initializer_range": 0.5}
    torch.manual_seed(0)
    config = transformers.SmolVLMConfig(
        text_config=tower | {"vocab_size": len(words), "pad_token_id": 0, "eos_token_id": 4},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
        image_token_id=1,
        pad_token_id=0,
    )
    network = transformers.SmolVLMForConditionalGeneration(config)
    network.generation_config.suppress_tokens = list(range(len(SPECIAL)))
    network.save_pretrained(folder)
    pixels = {
        "image_processor_type": "SmolVLMImageProcessor",
        "max_image_size": {"longest_edge": 32},
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(pixels))
    (folder / "processor_config.json").write_text('{"image_seq_len": 4}')
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


@pytest.fixture
def draft(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(drafter, "MAX_TOKENS", 6)
    for number, name in enumerate(["=a.mp4", "cats/1.mp4", "dogs/1.mp4"]):
        (path := tmp_path / "videos" / name).parent.mkdir(exist_ok=True)
        write_video(path, noisy_frames(6)[2 * number :])
    usual = ["draft", "videos", "--output", "captions.csv", "--model", str(model)]
    return lambda *more: CliRunner().invoke(app, [*usual, "--captions", "2", *more])


def test_the_first_sentence_is_transformers_own_greedy_one_and_depends_on_the_frames(model):
    ours = Drafter(str(model), "worda", Compute(torch.device("cpu")))
    firsts = []
    for frames in [Image.fromarray(noisy_frames(1)[0])] * 2, [Image.new("RGB", (40, 30), "red")]:
        inputs = ours._inputs(frames)
        tokens = ours._model.generate(**inputs, max_new_tokens=40, do_sample=False)[0]
        plain = ours._processor.decode(
            tokens[inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )
        drafts = ours.draft(frames, 3)
        assert drafts[0].lower() == plain
        assert len(set(drafts)) > 1 and drafts == ours.draft(frames, 3)
        firsts.append(plain)
    assert firsts[0] != firsts[1]


def test_the_sheet_is_a_dataset_whose_tables_say_who_wrote_it(draft, tmp_path):
    assert draft().exit_code == 0
    rows = list(csv.DictReader((tmp_path / "captions.csv").open()))
    assert [row["video"] for row in rows[::2]] == ["./=a.mp4", "cats/1.mp4", "dogs/1.mp4"]
    annotations = read_annotations(tmp_path)
    assert [(c.name, c.drafted_by) for c in annotations.clips] == [
        (name, ("tiny-vlm",) * 2) for name in ("=a", "cats/1", "dogs/1")
    ]
    assert not any("not used" in note for note in annotations.notes)
    corpus = build_corpus(annotations.clips, CorpusSettings())
    assert (corpus.drafters, corpus.drafted["train"]) == (["tiny-vlm"], 1)
    assert "model-labelled" in row_notes({"row": {"model_labelled": 100}})[0]


@pytest.mark.parametrize(
    "saved",
    [
        "video,caption,drafted_by\ncats/1.mp4,my own words,",
        "\ufeffMine\r\n\r\nN;Drafted by;Caption;Video\r\nok;;my own words;videos\\cats\\1.mp4\r\n",
    ],
)
def test_a_corrected_sheet_is_only_added_to(draft, tmp_path, saved):
    (sheet := tmp_path / "captions.csv").write_bytes(saved.encode())
    assert draft().exit_code == 0
    assert (whole := sheet.read_bytes()).startswith(saved.encode())
    clips = {clip.name.removeprefix("videos/"): clip for clip in read_annotations(tmp_path).clips}
    assert (clips["cats/1"].captions, clips["cats/1"].drafted_by) == (("my own words",), ())
    assert len(clips["dogs/1"].captions) == len(clips["=a"].drafted_by) == 2
    assert (draft().exit_code, sheet.read_bytes()) == (0, whole)


def test_after_a_kill_it_goes_on_to_the_same_sheet(draft, tmp_path, monkeypatch):
    draft()
    whole, calls, real = (tmp_path / "captions.csv").read_bytes(), iter([True]), Drafter.draft
    (tmp_path / "captions.csv").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(Drafter, "draft", lambda *given: next(calls) and real(*given))
        assert draft().exit_code != 0
    assert len(read_annotations(tmp_path).clips) == 1
    draft()
    assert (tmp_path / "captions.csv").read_bytes() == whole


def test_a_limit_counts_the_sheets_videos_and_passes_over_a_copy(
    draft, tmp_path, monkeypatch, image_model
):
    settings = variety.ExtractSettings(auto_appearance=str(image_model))
    monkeypatch.setattr(variety, "ExtractSettings", lambda: settings)
    shutil.copy(tmp_path / "videos/=a.mp4", tmp_path / "videos/=b.mp4")
    for limit in 1, 3, 2:
        assert draft("--limit", str(limit)).exit_code == 0
    assert [clip.name for clip in read_annotations(tmp_path).clips][1:] == ["cats/1", "dogs/1"]


def test_a_varied_choice_takes_one_of_each_kind_and_can_be_resumed():
    rng = np.random.default_rng(0)
    kinds = np.repeat(np.arange(4), [30, 10, 5, 3])
    vectors = rng.normal(size=(4, 32))[kinds] + 0.05 * rng.normal(size=(48, 32))
    assert sorted(kinds[variety.covering(vectors, 0, 4)]) == [0, 1, 2, 3]
    assert sorted(kinds[variety.covering(vectors, 1, 3)]) == [1, 2, 3]


def test_a_bad_video_is_named_and_the_others_are_drafted(draft, tmp_path):
    (tmp_path / "videos/broken.mp4").write_text("no video")
    result = draft()
    assert result.exit_code == 1 and "broken.mp4: not a video" in result.stderr
    assert len(read_annotations(tmp_path).clips) == 3


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"video,caption\na.mp4,a cat\n", "needs the columns video, caption, drafted_by"),
        (b"video,caption,drafted_by\na.mp4,a caf\xe9,\n", "only to UTF-8"),
    ],
)
def test_a_sheet_that_cannot_take_drafts_is_left_alone(draft, tmp_path, saved, cause):
    (tmp_path / "captions.csv").write_bytes(saved)
    result = draft()
    assert result.exit_code == 1 and cause in result.stderr
    assert (tmp_path / "captions.csv").read_bytes() == saved


def test_a_model_that_writes_no_text_gives_one_line(draft, image_model):
    result = draft("--model", str(image_model))
    assert result.exit_code == 1 and result.stderr.count("\n") == 1
    assert "not a usable video-language model" in result.stderr


@pytest.mark.parametrize(
    ("answer", "sentence"),
    [
        (" The video shows a cat. It sleeps.", "A cat."),
        ("In this image, Dr. Who is running.\nThen", "Dr. Who is running."),
        ("The video game is loud.", "The video game is loud."),
    ],
)
def test_an_answer_is_cut_to_its_first_sentence(answer, sentence):
    assert first_sentence(answer) == sentence
