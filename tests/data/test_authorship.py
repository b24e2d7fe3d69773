"""A model's captions stay model-labelled until a person changes their words."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alsonet.captioning.results import CLIP_WRITERS, Cue, Result, write_vtt
from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.authorship import Mark

TEXTS = [f"a {who} is running" for who in ("man", "dog", "cat", "hen")]


def written(form):
    file = io.StringIO()
    if form == "vtt":
        write_vtt([Cue(n, n + 1, text) for n, text in enumerate(TEXTS)], file, "mine/plus")
    else:
        results = [(f"{n}.mp4", Result(t, 1, (), (), (), {})) for n, t in enumerate(TEXTS)]
        CLIP_WRITERS[form](results, file, "mine/plus")
    return file.getvalue()


@given(st.sampled_from(["csv", "tsv", "json", "vtt"]), st.sets(st.sampled_from(TEXTS)))
def test_only_a_changed_caption_counts_as_a_persons(tmp_path_factory, form, changed):
    folder, text = tmp_path_factory.mktemp("data"), written(form)
    for each in TEXTS:  # an editor may change the case and the punctuation of any
        text = text.replace(each, f"{each} home" if each in changed else f"{each.title()}.")
    (folder / "videos").mkdir()
    (folder / "videos/film.mp4").touch()
    (folder / ("videos/film.vtt" if form == "vtt" else f"captions.{form}")).write_text(text)
    found = [(clip.drafted_by, clip.corrected) for clip in read_annotations(folder).clips]
    assert found == [((), (f"{t} home",)) if t in changed else (("mine/plus",), ()) for t in TEXTS]


def test_a_bare_name_holds_until_its_cell_is_emptied(tmp_path):
    (tmp_path / "captions.csv").write_text("video,caption,drafted_by\na,a cat,slow\nb,a dog,\n")
    found = [(clip.drafted_by, clip.corrected) for clip in read_annotations(tmp_path).clips]
    assert found == [(("slow",), ()), ((), ("a dog",))]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("- Where were you that night?", "dialogue"),
        ("I told him to wait in the car.", "dialogue"),
        ("FrameCnt: 1, DiffTime: 33ms [iso: 100]", "a camera's readings"),
        ("2024-05-01 12:00:01 N51.5 W0.12 45km/h", "a camera's readings"),
        ("so today we are making bread", "dialogue"),
        ("He never said that.", "dialogue"),
        ("[door creaks]", "dialogue"),
    ],
)
def test_subtitles_that_describe_nothing_are_never_learned(tmp_path, text, kind):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/film.mp4").touch()
    (tmp_path / "videos/film.srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n")
    with pytest.raises(InputError, match=f"film.srt: holds {kind}"):
        read_annotations(tmp_path)
    (tmp_path / "captions.csv").write_text("video,caption\nother,a cat\nfilm,\n")
    found = read_annotations(tmp_path)
    assert [clip.name for clip in found.clips] == ["other"] and kind in found.notes[0]


def test_rows_at_several_times_are_not_taken_for_the_whole_video(tmp_path):
    rows = "video,start,duration,caption\nfilm,0,5,a cat\nfilm,5,5,a dog\n"
    (tmp_path / "captions.csv").write_text(rows)
    with pytest.raises(InputError, match="row 3: film has rows at several times"):
        read_annotations(tmp_path)


@pytest.mark.parametrize(("count", "are_learned"), [(50, True), (51, False)])
def test_a_few_corrected_drafts_are_all_learned_and_many_are_split(tmp_path, count, are_learned):
    mark = Mark.of("slow", ["a cat"])
    rows = (f"{n},{'a dog' if n < count else 'a cat'},{mark}" for n in range(100))
    (tmp_path / "captions.csv").write_text("video,caption,drafted_by\n" + "\n".join(rows))
    splits = {clip.split for clip in read_annotations(tmp_path).clips if clip.corrected}
    assert (splits == {"train"}) == are_learned
