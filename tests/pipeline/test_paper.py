"""`make paper` says what it will take, and runs on each dataset the tables that the paper has."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from project import ROOT

from alsonet import InputError
from scripts import paper


@pytest.fixture
def made(tmp_path, monkeypatch, capsys):
    """What was asked for, each with what had been printed before it."""
    shutil.copy(ROOT / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    calls, file = [], SimpleNamespace(file_size=179e6, will_download=True)
    monkeypatch.setattr(
        paper, "make", lambda *words: calls.append((words, capsys.readouterr().out))
    )
    monkeypatch.setattr(paper, "hf_hub_download", lambda *_, dry_run: file)
    return calls


def write_vatex(split="training", video=True):
    clips = [{"videoID": f"v{n}_000000_000010", "enCap": ["a dog runs"] * 10} for n in range(120)]
    Path("data/vatex/videos").mkdir(parents=True)
    Path(f"data/vatex/vatex_{split}.json").write_text(json.dumps(clips))
    if video:
        Path("data/vatex/videos/v0_000000_000010.mp4").write_text("never read")


def test_it_says_what_it_will_download_and_train_before_it_starts(made):
    write_vatex()
    paper.main()
    assert [words for words, _ in made] == [("all", "msvd"), ("comparison", "vatex")]
    said = made[0][1]
    assert "MSVD: under 2 GB" in said and said.count("microsoft/resnet-101: 179 MB") == 1
    assert "MSVD: 13 networks" in said  # the teacher, 7 variants and 5 values of lambda2
    assert "VATEX: 3 networks, each for up to 50 epochs of 1,200 captions" in said
    assert f"{Path('data/msrvtt')} is absent" in said


@pytest.mark.parametrize(
    ("split", "video", "lack"),
    [("training", False, "videos or features"), ("validation", True, "training captions")],
)
def test_a_dataset_that_cannot_train_is_left_out_before_anything_starts(made, split, video, lack):
    write_vatex(split, video)
    Path("data/youcook2").mkdir()
    paper.main()
    ((words, said),) = made
    assert words == ("all", "msvd") and f"vatex has no {lack}, and is left out" in said
    assert "youcook2 has no videos or features" in said


def test_nothing_starts_after_a_no_or_for_another_dataset(made, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: "")
    paper.main("msvd")
    with pytest.raises(InputError, match="DATASETS=mine: the paper has only"):
        paper.main("mine")
    assert made == []
