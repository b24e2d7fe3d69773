import csv
import io
import json
import os
import shutil
import socket
import wave
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from media import bars, grey_frames, noisy_frames, textured_frames, write_video
from PIL import Image
from toy import CAPTIONS, scene
from typer.testing import CliRunner

from alsonet import Captioner
from alsonet.cli import app
from alsonet.common.files import sole_writer
from alsonet.data.annotations import read_annotations
from alsonet.data.tables import read_pairs

RED = CAPTIONS["red"]


@pytest.fixture
def caption(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(toy.videos["red"], "a.mp4")

    def run(*words):
        command = ["caption", "--model", str(toy.model), *words]
        return CliRunner().invoke(app, command, catch_exceptions=False)

    return run


def test_files_and_folders_are_captioned_in_order_whatever_their_names(caption, toy, tmp_path):
    (tmp_path / "clips/deep").mkdir(parents=True)
    names = {
        "-o x.mp4": "red",
        "--é.mp4": "blue",
        "clips/b é.MP4": "green",
        "clips/deep/b.mp4": "red",
    }
    for name, colour in names.items():
        shutil.copy(toy.videos[colour], name)
    (tmp_path / "clips/._b.mp4").write_text("a Mac's side file")
    (tmp_path / "clips/notes.txt").touch()
    result = caption("-o x.mp4", "--é.mp4", "clips")
    assert result.stdout.splitlines() == [f"{n}\t{CAPTIONS[c]}" for n, c in names.items()]
    assert result.exit_code == 0
    assert result.stderr == "warning: clips: 1 file(s) are not taken as clips (1 .txt)\n"


def test_each_bad_file_gets_a_line_and_the_others_their_captions(caption, tmp_path):
    (tmp_path / "none").mkdir()
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "a.mp4").read_bytes()[:900])
    with wave.open("sound.wav", "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    bad = ["none", "empty.mp4", "cut.mp4", "sound.wav"]
    result = caption("--json", *bad, "a.mp4")
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == bad
    assert (json.loads(result.stdout)["caption"], result.exit_code) == (RED, 1)


def test_a_url_or_a_playlist_opens_no_connection_and_no_other_file(caption, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        write_video(tmp_path / "a.ts", scene("red"))
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        (tmp_path / "remote.m3u8").write_text(playlist.format(url))
        (tmp_path / "local.m3u8").write_text(playlist.format("a.ts"))
        (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
        result = caption(url, "file:a.mp4", "concat:a.ts", "remote.m3u8", "local.m3u8", "list.mp4")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 6)


def test_names_stay_text_in_a_spreadsheet_and_on_one_line(caption, tmp_path):
    names = ["=1+1.mp4", "-2.mp4", 'a,"b".mp4', "two\nlines.mp4"]
    for name in names:
        shutil.copy("a.mp4", name)
    assert caption("--output", "out.csv", *names).stdout == ""
    rows = list(
        csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"), newline=""))
    )
    assert [row["video"] for row in rows] == ["./=1+1.mp4", "./-2.mp4", *names[2:]]
    assert {row["caption"] for row in rows} == {RED}
    assert len(caption(*names).stdout.splitlines()) == 4


def test_an_old_output_is_replaced_only_when_asked_and_only_by_captions(caption, tmp_path):
    (tmp_path / "out.jsonl").write_text("mine")
    assert "--overwrite" in caption("--output", "out.jsonl", "a.mp4").stderr
    assert caption("--output", "out.jsonl", "--overwrite", "missing.mp4").exit_code == 1
    assert (tmp_path / "out.jsonl").read_text() == "mine"
    caption("--output", "out.jsonl", "--overwrite", "a.mp4")
    assert json.loads((tmp_path / "out.jsonl").read_text())["caption"] == RED


def test_verbs_features_and_an_explanation_go_together(caption, toy, tmp_path):
    np.save("motion.npy", toy.rows["red"]["motion"])
    choices = ["--verb", "sing", "--features", "motion=motion.npy", "--decoder", "l2r-npd"]
    result = caption(*choices, "--device", "cpu", "--explain", "why.png", "a.mp4")
    assert "singing" in result.stdout
    with Image.open(tmp_path / "why.png") as picture:
        red, green, _ = np.moveaxis(np.asarray(picture.convert("RGB")), -1, 0)
    assert ((red > 180) & (green < 60)).mean() > 0.02  # the red clip's frames are in it


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--jsno", "--jsno: no such option"),
        ("--json --format csv", "contradicts"),
        ("--output a.mp4 --overwrite", "a video, so it cannot be an output"),
        ("--output x.xls", "take .xlsx or .csv"),
        ("--output x.tsv --format text", "contradicts the format text"),
        ("--format xlsx", "needs an --output"),
        ("--output .", "not a plain file"),
        ("--explain why.png a.mp4", "takes one video"),
        ("--format vtt --max-span 0", "1 s or more"),
        ("--format vtt --max-span nan", "1 s or more"),
        ("--features motion", "STREAM=PATH"),
        ("--features motion=gone.h5", "gone.h5: no such file"),
        ("--explain why.pdf", "must end in .png"),
        ("--verb runn", "did you mean 'run'"),
    ],
)
def test_a_wrong_option_gives_one_line(caption, words, cause):
    result = caption(*words.split(), "a.mp4")
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert (result.exit_code, result.stdout) == (1, "")


def test_bench_times_the_files_and_says_where_the_time_goes(toy, tmp_path):
    for video in toy.videos.values():
        shutil.copy(video, tmp_path)
    command = ["bench", "--json", "--videos", str(tmp_path), "--model", str(toy.model)]
    found = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert (found["clips"], found["arithmetic"]) == (3, {"appearance": "float32"})
    assert list(found["shares"]) == ["reading", "appearance", "motion", "decoding"]
    assert sum(found["shares"].values()) == pytest.approx(1, abs=0.01)
    text = CliRunner().invoke(app, ["bench", *command[2:]], catch_exceptions=False).stdout
    assert ["arithmetic", "appearance", "float32"] in map(str.split, text.splitlines())

    (tmp_path / "bad.mp4").touch()
    for words, cause in [(command, "bad.mp4: the file is empty"), (command[:4], "train --general")]:
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 1
        assert cause in result.stderr


def test_a_folder_of_frames_is_one_clip_only_if_the_user_says_so(caption, tmp_path):
    (tmp_path / "frames").mkdir()
    for number, pixels in enumerate(scene("red", frames=25)):
        Image.fromarray(pixels).save(tmp_path / f"frames/{number}.png")
    assert len(caption("frames").stdout.splitlines()) == 25
    result = caption("frames", "frames/0.png", "--frame-folders")
    assert result.stdout.splitlines()[0] == f"frames\t{RED}"
    assert result.stdout.splitlines()[1].startswith("frames/0.png\t")
    result = caption("frames", "--frame-folders", "--explain", "frames/1.png")
    assert "cannot be an output" in result.stderr


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.vtt", "out.srt"])
def test_an_output_that_a_person_has_corrected_is_never_replaced(caption, name):
    assert caption("--output", name, "a.mp4").exit_code == 0
    assert caption("--output", name, "--overwrite", "a.mp4").exit_code == 0
    Path(name).write_text(Path(name).read_text().replace(RED, "Uncle Bob runs"))
    result = caption("--output", name, "--overwrite", "a.mp4")
    assert result.exit_code == 1 and "that a person wrote" in result.stderr
    assert "Uncle Bob" in Path(name).read_text()


def test_an_interrupted_output_goes_on_where_it_stopped(caption, toy, tmp_path, monkeypatch):
    names = ["a.mp4", "b.m2ts", "c.mp4", "d.mp4"]
    for name, colour in zip(names[1:], ["green", "blue", "red"], strict=True):
        shutil.copy(toy.videos[colour], name)
    real, asked = Captioner.caption_each, []

    def caption_each(self, videos, **options):
        asked.append(list(videos))
        for video, outcome in zip(videos, real(self, videos, **options), strict=True):
            if video == "d.mp4" and len(asked) < 3:
                raise KeyboardInterrupt
            yield outcome

    monkeypatch.setattr(Captioner, "caption_each", caption_each)
    for options in ([], ["--decoder", "mp"]):  # other options start afresh
        assert caption("--output", "out.json", *options, *names).exit_code == 130
    assert not (tmp_path / "out.json").exists()
    shutil.copy(toy.videos["red"], "c.mp4")
    assert caption("--output", "out.json", *names).exit_code == 0
    assert asked == [names, names, ["c.mp4", "d.mp4"]]
    assert (tmp_path / "out.json").read_text() == caption("--json", *names).stdout
    assert list(tmp_path.glob(".*")) == []


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    "output", ["out.json", "out.jsonl", "out.csv", "out.tsv", "out.xlsx", "out.txt"]
)
def test_whatever_is_written_is_read_as_predictions(caption, tmp_path, output, count):
    shutil.copy("a.mp4", "b c.mp4")
    names = ["a.mp4", "b c.mp4"][:count]
    caption("--output", output, *names)
    assert [(p.key, p.text) for p in read_pairs(tmp_path / output)] == [(n, RED) for n in names]


def test_a_workbook_and_a_tsv_are_real_ones_with_no_formula(caption, tmp_path):
    names = ["=1+1.mp4", "@a\t=2.mp4", "bell\a.mp4"]
    for name in names:
        shutil.copy("a.mp4", name)
    caption("--output", "out.tsv", *names)
    caption("--output", "out.xlsx", *names)
    with (tmp_path / "out.tsv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [row["video"] for row in rows] == ["./=1+1.mp4", "./@a\t=2.mp4", names[2]]
    header, *cells = openpyxl.load_workbook("out.xlsx").active.rows
    assert [cell.value for cell in header] == list(rows[0])
    assert [[cell.data_type for cell in row[:3]] for row in cells] == [["s", "s", "n"]] * 3


@pytest.mark.parametrize(
    ("frames", "reason"),
    [(grey_frames([0] * 5), "blank"), (noisy_frames(5), "noise"), ([bars()] * 5, "colour bars")],
)
def test_a_video_of_nothing_gets_a_reason_and_no_caption_or_cue(caption, toy, frames, reason):
    write_video(Path("b.mp4"), frames)
    result = caption("--model", str(toy.plus), "--format", "csv", "b.mp4", "a.mp4")
    empty, full = csv.DictReader(io.StringIO(result.stdout))
    assert (empty["caption"], empty["reason"]) == ("", f"the picture is {reason}")
    assert (empty["expected_cider"], full["caption"], full["reason"]) == ("0.0", RED, "")
    assert result.exit_code == 0 and reason in result.stderr
    assert "-->" not in caption("--format", "vtt", "b.mp4").stdout
    assert "no caption to explain" in caption("--explain", "why.png", "b.mp4").stderr


@pytest.mark.parametrize("form", ["srt", "vtt"])
def test_a_black_stretch_gets_no_cue_and_the_others_come_back_model_labelled(caption, form):
    Path("videos").mkdir()
    write_video(
        Path("videos/f.mp4"), [*scene("red", 20), *grey_frames([0] * 20), *scene("red", 20)]
    )
    caption("--output", f"videos/f.{form}", "videos/f.mp4")
    found = [(clip.span, clip.drafted_by) for clip in read_annotations(Path()).clips]
    assert found == [((0, 2), ("model",)), ((4, 6), ("model",))]


@pytest.mark.parametrize("model", ["~/model", "someone/toy"])
def test_a_resumed_output_never_mixes_two_models(caption, toy, tmp_path, monkeypatch, model):
    folder, real, asked = shutil.copytree(toy.model, tmp_path / "model"), Captioner.caption_each, []
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, file: folder / file)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: folder)

    def interrupted(self, videos, **options):
        asked.append(len(videos))
        yield from real(self, videos[:-1], **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(Captioner, "caption_each", interrupted)
    shutil.copy("a.mp4", "b.mp4")
    for is_retrained in (False, False, True):
        if is_retrained:
            shutil.copytree(toy.plus, folder, dirs_exist_ok=True)
        caption("--model", model, "--output", "out.csv", "a.mp4", "b.mp4")
    assert asked == [2, 1, 2]


def test_an_output_has_one_writer_and_a_file_that_came_meanwhile_stays(caption, monkeypatch):
    with sole_writer(Path("out.csv"), wait=False):
        assert "another run" in caption("--output", "out.csv", "a.mp4").stderr
    real = Captioner.caption_each
    monkeypatch.setattr(
        Captioner,
        "caption_each",
        lambda *a, **k: Path("out.csv").write_text("mine") and real(*a, **k),
    )
    assert caption("--output", "out.csv", "a.mp4").exit_code == 1
    assert Path("out.csv").read_text() == "mine"


@pytest.mark.parametrize("output", ["out.csv", "out.txt", "out.json"])
@pytest.mark.parametrize(
    "names", [["all"], ["all/a.mp4", "all/disk/b.mp4"], ["all/a.mp4", "all/disk"]]
)
def test_a_full_output_is_not_replaced_while_a_disk_of_its_videos_is_gone(caption, output, names):
    Path("all/disk").mkdir(parents=True)
    for name in ("all/a.mp4", "all/disk/b.mp4"):
        shutil.copy("a.mp4", name)
    caption("--output", output, *names)
    whole = Path(output).read_text()
    Path("all/disk/b.mp4").unlink()  # an unplugged disk leaves an empty folder
    names = [name for name in names if output != "out.txt" or "b.mp4" not in name]  # as with *
    result = caption("--output", output, "--overwrite", *names)
    assert (result.exit_code, Path(output).read_text()) == (1, whole)
    assert "has captions of 1 video(s) that cannot be read now" in result.stderr


@pytest.mark.parametrize("output", ["out.csv", "out.txt"])
def test_a_name_in_another_encoding_spoils_no_other_and_loses_no_caption(caption, output):
    odd, away = Path(os.fsdecode(b"all/caf\xe9/a.mp4")), Path("all/disk/あ.mp4")
    for video in (odd, away):
        video.parent.mkdir(parents=True)
        shutil.copy("a.mp4", video)
    caption("--output", output, "all")
    whole = Path(output).read_bytes()
    assert caption("--output", output, "--overwrite", "all").exit_code == 0
    away.unlink()
    caption("--output", output, "--overwrite", "all")
    assert Path(output).read_bytes() == whole and str(away) in whole.decode()
    assert "caf\\udce9" in caption("--format", "csv", "all").stdout


def test_a_deleted_video_and_one_that_was_always_bad_do_not_keep_an_output(caption):
    Path("all").mkdir()
    Path("all/bad.mp4").touch()
    for name in ("all/a.mp4", "all/b.mp4"):
        shutil.copy("a.mp4", name)
    caption("--output", "out.txt", "all")
    Path("all/b.mp4").unlink()
    caption("--output", "out.txt", "--overwrite", "all")
    assert Path("out.txt").read_text() == f"all/a.mp4\t{RED}\n"


def test_namesakes_never_share_imported_features(caption, toy):
    for folder in ("motion", "other"):
        Path(folder).mkdir()
    np.save("motion/a.npy", toy.rows["red"]["motion"])
    shutil.copy(toy.videos["blue"], "other/a.mp4")
    result = caption("--features", "motion=motion", "a.mp4", "other/a.mp4")
    assert (result.stdout, result.stderr.count("another video has its name")) == ("", 2)


@pytest.mark.parametrize("is_burst", [False, True])
def test_numbered_photos_are_captioned_one_by_one_unless_asked(caption, is_burst):
    Path("photos").mkdir()
    exif = Image.Exif()
    exif.update({0x010F: "A camera's maker"} if is_burst else {})
    for number, pixels in enumerate(scene("red", 6) if is_burst else textured_frames(6)):
        Image.fromarray(pixels).save(f"photos/IMG_000{number}.jpg", exif=exif)
    assert len(caption("photos").stdout.splitlines()) == 6
    assert caption("photos", "--frame-folders").stdout.count("\n") == 1


def test_photos_beside_videos_are_captioned_unless_only_videos_are_asked_for(caption):
    Image.fromarray(scene("blue")[0]).save("b.png")
    assert [line.split("\t")[0] for line in caption(".").stdout.splitlines()] == ["a.mp4", "b.png"]
    assert caption(".", "--videos-only").stdout == f"a.mp4\t{RED}\n"
    assert RED in caption(".", "--format", "srt").stdout


def test_a_folder_that_cannot_be_read_is_named_and_its_captions_are_kept(caption, monkeypatch):
    Path("locked").mkdir()
    shutil.copy("a.mp4", "locked")
    assert caption(".", "--output", "out.csv").exit_code == 0
    earlier, real = Path("out.csv").read_bytes(), os.scandir

    def scandir(path):  # rights do not hold for root
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    result = caption(".")
    assert (result.exit_code, result.stdout) == (1, f"a.mp4\t{RED}\n")
    assert "locked: the folder cannot be read (Permission denied)" in result.stderr
    assert caption(".", "--output", "out.csv", "--overwrite").exit_code == 1
    assert Path("out.csv").read_bytes() == earlier
