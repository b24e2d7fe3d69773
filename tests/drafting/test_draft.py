"""`alsonet draft`, with a tiny SmolVLM of random weights."""

import csv
import json
import shutil
import threading
from itertools import permutations

import numpy as np
import pytest
import torch
import transformers
import typer
from media import grey_frames, noisy_frames, textured_frames, write_video
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from typer.testing import CliRunner

from alsonet.cli import app
from alsonet.cli.draft import draft as draft_command
from alsonet.data.annotations import read_annotations
from alsonet.data.corpus import build_corpus
from alsonet.data.name_matching import dataset_sources
from alsonet.data.settings import CorpusSettings
from alsonet.drafting import drafter
from alsonet.drafting import drafter as variety
from alsonet.drafting.drafter import Drafter, first_sentence
from alsonet.features.backbones.precision import Compute
from alsonet.pipeline.report.tables import row_notes
from alsonet.video.frames import even_frames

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
        write_video(path, textured_frames(4, number))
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
    rows = list(csv.DictReader((tmp_path / "captions.csv").open(encoding="utf-8-sig")))
    assert [row["video"] for row in rows[::2]] == [
        f"videos/{name}.mp4" for name in ("=a", "cats/1", "dogs/1")
    ]
    annotations = read_annotations(tmp_path)
    assert [(c.name, c.drafted_by) for c in annotations.clips] == [
        (name, ("tiny-vlm",) * 2) for name in ("=a", "videos/cats/1", "videos/dogs/1")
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
    names = [clip.name for clip in read_annotations(tmp_path).clips]
    assert names[1:] == ["videos/cats/1", "videos/dogs/1"]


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


@pytest.fixture
def by_content(monkeypatch, model):
    """Drafts any videos with a drafter whose sentence is a frame's first pixel."""
    monkeypatch.setattr(Drafter, "__init__", lambda *_: None)
    monkeypatch.setattr(Drafter, "draft", lambda _, frames, count: [first_pixel(frames[0])])

    def run(sheet, *names):
        with pytest.raises(typer.Exit) as stop:
            draft_command(list(map(str, names)), sheet, "slow", captions=1, frames=1, device="cpu")
        return stop.value.exit_code == 0

    return run


def first_pixel(frame):
    return f"a level of {frame.getpixel((0, 0))[0]}"


@pytest.mark.parametrize("order", list(permutations(["cats", "old/cats", "1.mp4"])))
def test_namesakes_get_their_own_drafts_in_any_order_of_folders(by_content, tmp_path, order):
    for seed, name in enumerate(["cats/1.mp4", "old/cats/1.mp4", "1.mp4"]):
        (path := tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        write_video(path, textured_frames(1, seed))
    for name in (*order, "."):
        by_content(tmp_path / "captions.csv", tmp_path / "videos" / name)
    clips = read_annotations(tmp_path).clips
    videos = dataset_sources(tmp_path / "videos", clips)
    assert len({clip.captions for clip in clips}) == 3
    for clip in clips:
        assert clip.captions == (first_pixel(*even_frames(videos[clip.name], 1)),)


def test_drafts_never_displace_subtitles_that_describe(by_content, draft, tmp_path):
    cues = "WEBVTT\n\n00:00.000 --> 00:00.300\n{}\n"
    (tmp_path / "videos/cats/1.vtt").write_text(cues.format("a cat sits"))
    (tmp_path / "videos/=a.vtt").write_text(cues.format("- Where were you?"))
    by_content(tmp_path / "captions.csv", "videos")
    assert "videos/cats/1.mp4,," in (tmp_path / "captions.csv").read_text()
    (tmp_path / "videos/dogs/1.vtt").write_text(cues.format("a dog sits"))  # after its drafts
    found = [(c.captions[0][:7], c.drafted_by) for c in read_annotations(tmp_path).clips]
    assert found == [("a level", ("slow",)), ("a cat s", ()), ("a dog s", ())]


def test_two_runs_on_one_new_sheet_keep_each_others_rows(by_content, draft, tmp_path, monkeypatch):
    first_is_drafting, real = threading.Event(), Drafter.draft
    other = threading.Thread(target=by_content, args=[tmp_path / "captions.csv", "videos/dogs"])

    def slowly(*given):
        if not first_is_drafting.is_set():
            first_is_drafting.set()
            other.start()
            other.join(1)  # it would finish now, if it did not wait for us
        return real(*given)

    monkeypatch.setattr(Drafter, "draft", slowly)
    by_content(tmp_path / "captions.csv", "videos/cats")
    other.join()
    assert len(read_annotations(tmp_path).clips) == 2


def test_a_blank_video_gets_an_empty_row(by_content, draft, tmp_path):
    write_video(tmp_path / "videos/black.mp4", grey_frames([0] * 3))
    by_content(tmp_path / "captions.csv", "videos")
    assert "videos/black.mp4,," in (tmp_path / "captions.csv").read_text()


def test_a_model_that_overflows_in_float16_goes_on_in_float32(model, capsys):
    frames, drafts = [Image.new("RGB", (40, 30), "red")], []
    for arithmetic in ("float32", "float16"):
        ours = Drafter(str(model), "worda", Compute(torch.device("cpu"), arithmetic))
        ours._model.half().to(getattr(torch, arithmetic))
        ours._model.lm_head.register_forward_hook(lambda _, __, out: out * 2**10 * 2**10 / 2**20)
        drafts.append(ours.draft(frames, 2))
    assert drafts[0] == drafts[1] and "overflows in float16" in capsys.readouterr().err
