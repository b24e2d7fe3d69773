import csv
import json
from pathlib import Path

import pytest
from toy import CAPTIONS, write_dataset

from alsonet.common.errors import InputError
from alsonet.plus.texts import Texts
from studies import starting


@pytest.fixture
def trials(tmp_path, monkeypatch, trained, siglip_with_text):
    monkeypatch.chdir(tmp_path)
    (data := Path("data/toy")).mkdir(parents=True)
    write_dataset(data, siglip_with_text)
    settings = {"extract.appearance": str(siglip_with_text), "extract.precision": "float32"}
    settings |= {"network.width": 16, "network.heads": 2, "network.feed_forward": 16}
    return starting.Trials("toy", settings | {"train.epochs": 1, "train.min_epoch_steps": 1})


def test_a_few_clips_are_taken_from_the_training_clips_that_have_a_video(trials):
    folder = trials.with_one_caption(3)
    rows = list(csv.DictReader((folder / "captions.csv").read_text().splitlines()))
    expected = {f"{name}0.mp4": caption for name, caption in CAPTIONS.items()}
    assert {row["video"]: row["caption"] for row in rows} == expected
    assert {file.name for file in (folder / "videos").iterdir()} == expected.keys()
    with pytest.raises(InputError, match="only 9 training clips"):
        trials.with_one_caption(10)


def test_the_general_model_without_msvd_has_none_of_its_text(trials):
    (msvd := starting.SENTENCES / "msvd").mkdir(parents=True)
    (msvd / "AllVideoDescriptions.txt").write_text("Aaaaaaaaaaa_1_9 a man is riding a camel")
    lines = (
        f"a {a} is sitting on a {b}"
        for a in ("cat", "hen", "cow", "fox", "owl")
        for b in ["hill", "road", "roof", "boat"]
    )
    (starting.SENTENCES / "others.txt").write_text("\n".join(lines))
    assert trials.captions("general-no-msvd").keys() == {f"{name}4" for name in CAPTIONS}
    (file,) = starting.WORK.glob(".models/*/general-no-msvd/texts.npz")
    said = " ".join(caption for clip in Texts.load(file).clips for caption in clip.captions)
    assert "hen" in said and "camel" not in said


@pytest.mark.usefixtures("trials", "no_paraphrases")
def test_a_later_trial_is_added_to_the_file_and_compared_with_its_baseline(monkeypatch):
    right = {f"{name}4": caption for name, caption in CAPTIONS.items()}
    written = {"plus": right, "distilled": dict.fromkeys(right, "no no")}
    monkeypatch.setattr(starting.Trials, "captions", lambda _, trial: written[trial])
    for trial in written:
        starting.main("toy", trial)
    rows = json.loads(Path("metrics/toy/starting.json").read_text())
    assert (rows["plus"]["cider"], rows["distilled"]["cider_diff"]) == (1000, -1000)
    assert (rows["plus"]["repeats"], rows["distilled"]["repeats"]) == (0, 100)


def test_no_test_video_is_drafted_for_training(trials, monkeypatch):
    asked = []
    monkeypatch.setattr(starting.subprocess, "call", lambda command: asked.append(command) or 1)
    with pytest.raises(SystemExit):
        trials.captions("5-drafts")
    (command,) = asked
    offered = {file.stem for file in Path(command[command.index("draft") + 1]).iterdir()}
    assert command[-2:] == ["--limit", "5"]
    assert offered == {f"{name}{number}" for name in CAPTIONS for number in range(4)}
