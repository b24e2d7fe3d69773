"""Long videos with timed text, and lists of sentences."""

import io
from datetime import time
from itertools import pairwise

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import grey_frames, write_video
from toy import CAPTIONS, scene

from alsonet.build.inspection import inspect_folder
from alsonet.captioning.results import Cue, write_srt, write_vtt
from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.columns import Columns
from alsonet.features.extract import extract
from alsonet.features.settings import ExtractSettings
from alsonet.store.features import Features

LOSSLESS = {"codec": "ffv1", "pix_fmt": "bgr0"}


def dataset(folder, **files):
    """`film_vtt` is videos/film.vtt, and `captions_csv` the sheet."""
    (folder / "videos").mkdir(exist_ok=True)
    for name, text in files.items():
        place = folder if name in ("captions_csv", "sentences_txt") else folder / "videos"
        (place / name.replace("_", ".")).write_bytes(text.encode())
    return folder


def timed(folder, columns=None):
    clips = read_annotations(folder, columns or Columns()).clips
    return [(clip.span, *clip.captions) for clip in clips]


@given(st.sets(st.integers(0, 10**7), min_size=2, max_size=8), st.sampled_from(["vtt", "srt"]))
def test_the_subtitles_that_we_write_are_read_back(tmp_path_factory, ticks, form):
    times = [tick / 1000 for tick in sorted(ticks)]
    cues = [Cue(a, b, f"rock & roll {n}") for n, (a, b) in enumerate(pairwise(times))]
    {"vtt": write_vtt, "srt": write_srt}[form](cues, text := io.StringIO(), "model")
    folder = dataset(tmp_path_factory.mktemp("d"), film_mp4="", **{f"film_{form}": text.getvalue()})
    assert timed(folder) == [((cue.start, cue.end), cue.caption) for cue in cues]


@pytest.mark.parametrize(
    "files",
    [
        {"film_VTT": "\ufeffWEBVTT\n\nNOTE mine\n\nintro\n00:01.500 --> 00:03.000 line:0\n<v Al>a <i>cat</i>\nsits\n\n\n01:15.000 --> 01:20.000\na dog\n\n01:30.000 --> 01:31.000\n"},  # noqa: E501
        {"film_en_srt": "1\r\n00:00:01,500 --> 00:00:03,000\r\n{\\an8}a cat sits\r\n2\r\n00:01:15,000-->00:01:20,000\r\na dog", "film_fr_srt": "?"},  # noqa: E501
        {"captions_csv": "video,start,end,caption\nfilm.mp4,75,80,a dog\nfilm,1.5,3,a cat sits\n"},
        {"captions_csv": "Caption;End time;Start time;File\na cat sits;3,0;1,5;film.mp4\na dog;0:01:20;1:15;film.mp4"},  # noqa: E501
    ],
)  # fmt: skip
def test_spans_as_people_write_them(tmp_path, files):
    folder = dataset(tmp_path, film_mp4="", **files)
    assert timed(folder) == [((1.5, 3), "a cat sits"), ((75, 80), "a dog")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"captions_csv": "video,start,end,caption\nfilm,5,2,a cat"},
            "row 2: ends at 2, not after 5",
        ),
        ({"captions_csv": "video,start,end,caption\nfilm,5,,a cat"}, "row 2: '' is not a time"),
        ({"captions_csv": "video,start,end,caption\nfilm,1:75,90,a cat"}, "'1:75' is not a time"),
        ({"film_srt": "1\n0:1:x --> 0:2\na cat"}, r"film\.srt: line 2: .* is not a time"),
        ({"film_vtt": "WEBVTT\n"}, r"film\.vtt: holds no cue"),
        ({"film_vtt": "", "film_srt": ""}, "holds both"),
        ({"sentences_txt": "a cat sits\n" * 30}, "1 different sentence"),
    ],
)
def test_a_fault_is_named(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_annotations(dataset(tmp_path, film_mp4="", **files))


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"captions_csv": "video,start,duration,caption\nfilm,1,2,a cat"}, "'start' is not used"),
        ({"captions_csv": "video,from,to,caption\nfilm,1,2,a cat"}, "'from' is not used"),
        ({"captions_csv": "video,caption\nfilm,a cat", "sentences_txt": ""}, "txt: not used"),
    ],
)
def test_what_is_not_used_gets_a_note(tmp_path, files, note):
    assert any(note in each for each in read_annotations(dataset(tmp_path, **files)).notes)


def test_the_sheet_outranks_subtitles_and_its_times_can_be_ignored(tmp_path):
    sheet = "video,start,end,caption\nfilm,Monday,Friday,a cat"
    folder = dataset(tmp_path, film_mp4="", film_srt="0:01 --> 0:02\nHello!", captions_csv=sheet)
    assert timed(folder, Columns(start="none")) == [(None, "a cat")]


@pytest.mark.parametrize("row", ["a cat,slow", ",slow #00000001", ","])
@pytest.mark.parametrize("split", ["train", "test"])
def test_subtitles_replace_a_draft_or_an_empty_row_and_keep_its_split(tmp_path, row, split):
    sheet = f"video,caption,drafted_by,split\nfilm,{row},{split}\na,a hen,,val\nb,a cow,,val\n"
    folder = dataset(tmp_path, film_mp4="", film_srt="0:01 --> 0:02\na dog", captions_csv=sheet)
    found = read_annotations(folder)
    assert [(clip.captions, clip.split) for clip in found.clips[2:]] == [(("a dog",), split)]
    assert not found.movable


@given(st.lists(st.integers(4, 20), min_size=1, max_size=6), st.integers(0, 99))
def test_there_are_clips_to_train_and_validate_and_a_spare_video_stays_whole(
    tmp_path_factory, sizes, salt
):
    rows = (f"v{salt}-{v},{n},{n + 1},a cat\n" for v, size in enumerate(sizes) for n in range(size))
    folder = dataset(
        tmp_path_factory.mktemp("d"), captions_csv="video,start,end,caption\n" + "".join(rows)
    )
    found = read_annotations(folder)
    splits = [clip.split for clip in found.clips]
    assert len(splits) == sum(sizes) and min(splits.count("train"), splits.count("val")) >= 2
    is_whole = len({(clip.video, clip.split) for clip in found.clips}) == len(sizes)
    assert is_whole != any("that video alone" in note for note in found.notes)
    assert is_whole or len(sizes) < 3


def features_of(folder, image_model, **more):
    settings = ExtractSettings(appearance=str(image_model), rows=2, precision="float32", **more)
    store = folder / "features.h5"
    inventory = extract(folder, read_annotations(folder), settings, store, folder / "cache")
    return inventory, Features.load(store).take(inventory.usable, 2)


def test_spans_give_the_features_of_the_clips_also_if_those_were_cut_out(tmp_path, image_model):
    scenes = [scene(name, 20 + 10 * number) for number, name in enumerate([*CAPTIONS, "red"])]
    ends = np.cumsum([len(each) / 10 for each in scenes])
    (cut := tmp_path / "cut").mkdir()
    rows, cues = "video,start,end,caption,split\n", ""
    for number, (frames, end) in enumerate(zip(scenes, ends, strict=True)):
        write_video(dataset(cut) / f"videos/{number}.mkv", frames, **LOSSLESS)
        rows += f"{number},{end - len(frames) / 10},{end},a cat,{['train', 'val'][number // 2]}\n"
        cues += f"{end - len(frames) / 10} --> {end}\na cat\n\n"
    write_video(
        dataset(tmp_path, film_vtt=cues) / "videos/film.mkv", np.concatenate(scenes), **LOSSLESS
    )
    inventory, joined = features_of(tmp_path, image_model)
    apart_inventory, apart = features_of(dataset(cut, captions_csv=rows), image_model)
    assert apart_inventory.usable == ["0", "1", "2", "3"]
    assert (inventory.left_out, inventory.spans["film@00002.000-00005.000"]) == ({}, (2, 5))
    for stream in apart:
        np.testing.assert_allclose(joined[stream], apart[stream], atol=1e-3)

    dataset(cut, captions_csv=rows + "0,12,52,a dog,train")
    with pytest.raises(
        InputError, match=(cause := "lasts 2.0 s, and so has no span from 12 to 52")
    ):
        features_of(cut, image_model)
    (found,) = inspect_folder(cut, Columns())["unreadable_videos"].values()
    assert cause in found
    assert len(features_of(cut, image_model, skip_unreadable=True)[0].usable) == 4


def test_a_list_of_sentences_is_split_the_same_in_any_order(tmp_path):
    lines = [f"a cat eats {number} fish" for number in range(30)]
    first = read_annotations(dataset(tmp_path, sentences_txt="\n".join(lines)))
    messy = "\ufeff# mine\r\n\r\n" + " \r\n".join(reversed(lines))
    assert read_annotations(dataset(tmp_path, sentences_txt=messy)).clips == first.clips
    assert [clip.split for clip in first.clips].count("val") == 3
    assert inspect_folder(tmp_path, Columns())["splits"]["train"]["usable_clips"] == 27


def film(folder, seconds=20):
    write_video(
        dataset(folder) / "videos/film.mp4", grey_frames([9] * 10), range(0, 10 * seconds, seconds)
    )
    return folder


def srt(*cues):
    return "".join(f"{n}\n{times}\n{text}\n\n" for n, (times, text) in enumerate(cues, 1))


FIRST, SECOND = "00:00:01,000 --> 00:00:02,000", "00:00:03,000 --> 00:00:04,000"
CLEAN = srt((FIRST, "a cat\nsits"), (SECOND, "a dog"))


@pytest.mark.parametrize(
    "files",
    [
        {"film_srt": srt((FIRST, "\na cat\n\nsits"), (SECOND, "\n\na dog"))},
        {"film_srt": CLEAN.replace("\n", "\r\r\n")},
        {"film_eng_sdh_srt": CLEAN.replace(":01,0", ":1,0").replace("04,000", "04:000")},
        {"film_srt": CLEAN.replace("-->", "\u2014>")},
        {"film_srt": CLEAN.replace("a cat\n", '<font color="red"><b>a cat</b></font><br>')},
        {"film_vtt": "WEBVTT\n\nSTYLE\n::cue {}\n\n00:01.000 --> 00:02.000\n<c.red>a cat</c> <00:01.500>sits\n\nNOTE one\ntwo\n\nname 2\n00:03.000 --> 00:04.000\n\na dog\n\nNOTE the end"},  # noqa: E501
    ],
)  # fmt: skip
def test_subtitles_as_a_player_reads_them(tmp_path, files):
    assert timed(dataset(film(tmp_path), **files)) == [((1, 2), "a cat sits"), ((3, 4), "a dog")]


@pytest.mark.parametrize(
    "text",
    ["a sign says 3 < 5 and 7 > 2", "x <y and z> w", "a --> b", "We see a boat", "NOTE on a door"],
)
def test_signs_in_a_cue_stay_text(tmp_path, text):
    assert timed(dataset(film(tmp_path), film_srt=srt((FIRST, text)))) == [((1, 2), text)]


@pytest.mark.parametrize(
    "times",
    [
        "00:00:0x,000 --> 00:00:03,000",
        "00:00:03,000 --> 00:00:02,000",
        "00:00:02,500 -->",
        "00:00:02,500",
        "00:00:25,000 --> 00:00:29,000",
    ],
)
def test_a_bad_or_stray_cue_costs_itself_and_gets_a_note(tmp_path, times):
    folder = dataset(
        film(tmp_path), film_srt=srt((FIRST, "a cat"), (times, "a hen"), (SECOND, "a dog"))
    )
    assert timed(folder) == [((1, 2), "a cat"), ((3, 4), "a dog")]
    assert any("left out" in note and "line 6" in note for note in read_annotations(folder).notes)


def test_a_cue_of_no_length_or_past_the_end_lasts_as_long_as_it_can(tmp_path):
    cues = srt(("2 --> 2", "a cat"), ("3 --> 3", "a dog"), ("10 --> 99", "a hen"))
    assert [span for span, _ in timed(dataset(film(tmp_path), film_srt=cues))] == [
        (2, 3),
        (3, 5),
        (10, 18.1),
    ]


def test_beside_a_sheet_subtitles_are_used_only_for_a_video_that_it_names(tmp_path):
    folder = dataset(film(tmp_path), film_srt=CLEAN, captions_csv="video,caption\na,a hen\n")
    assert timed(folder) == [(None, "a hen")]
    assert any("film.srt; to use" in note for note in read_annotations(folder).notes)
    assert len(timed(dataset(folder, captions_csv="video,caption\na,a hen\nfilm,\n"))) == 3


def workbook(folder, times, shown):
    (book := openpyxl.Workbook()).active.append(["video", "start", "end", "caption"])
    book.active.append(["film", *times, "a cat"])
    book.active["B2"].number_format = book.active["C2"].number_format = shown
    book.save(folder / "captions.xlsx")
    return folder


@pytest.mark.parametrize(
    ("times", "shown", "span"),
    [
        ((time(0, 0, 5), time(0, 0, 9)), "h:mm:ss", (5, 9)),
        ((time(0, 0), time(0, 0, 7, 500_000)), "mm:ss.0", (0, 7.5)),
        ((time(0, 0), time(0, 0, 9)), "h:mm", (0, 9)),
    ],
)
def test_a_spreadsheets_times_with_seconds_are_read(tmp_path, times, shown, span):
    assert timed(workbook(film(tmp_path), times, shown)) == [(span, "a cat")]


@pytest.mark.parametrize("seconds", [20, 2000])
@pytest.mark.parametrize(
    ("times", "shown", "cause"),
    [
        ((time(0, 5), time(0, 9)), "h:mm", "start: .* typed 0:05; .* 5 for .* 300 for"),
        ((time(0, 5), time(0, 9)), "h:mm:ss", "start: .* typed 0:05; .* 5 for .* 300 for"),
        ((time(0, 0), time(1, 15)), "h:mm", "end: .* typed 1:15; .* 75 for .* 4500 for"),
        ((time(0, 5), time(0, 0, 7, 500_000)), "mm:ss.0", "start: .* typed 0:05"),
        ((time(0, 0, 5), time(0, 9)), "h:mm", "end: .* typed 0:09"),
    ],
)
def test_a_time_that_a_spreadsheet_may_have_changed_is_named(
    tmp_path, seconds, times, shown, cause
):
    with pytest.raises(InputError, match=rf"captions\.xlsx: row 2, column {cause}"):
        read_annotations(workbook(film(tmp_path, seconds), times, shown))


def test_also_after_the_spreadsheet_has_saved_it_as_text(tmp_path):
    sheet = "video,start,end,caption\nother,0:00:01,0:00:02,a dog\nfilm,00:05:00,00:09:00,a cat"
    with pytest.raises(InputError, match=r"captions\.csv: row 3, column start: .* typed 00:05"):
        read_annotations(dataset(film(tmp_path), captions_csv=sheet))


def test_a_whole_minute_among_times_in_full_is_read_in_full_with_a_note(tmp_path):
    folder = dataset(tmp_path, captions_csv="video,start,end,caption\nfilm,0:04:37,0:05:00,a cat")
    assert timed(folder) == [((277, 300), "a cat")]
    assert any("column end" in n and "300 seconds" in n for n in read_annotations(folder).notes)
