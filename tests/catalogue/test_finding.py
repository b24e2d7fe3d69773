"""Finding what the owner knows to be there: words, dates, shots, and each moment once."""

import json
import shutil
import sqlite3
import unicodedata
from datetime import date, datetime
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import write_video
from PIL import ExifTags, Image
from searching import BACK_TO_VERSION_2, save_shot, shot, strong
from toy import CAPTIONS, scene

from alsonet import Catalogue, InputError
from alsonet.catalogue import hubness
from alsonet.catalogue.database import changing, opened
from alsonet.catalogue.details import Filters
from alsonet.catalogue.rows import add_scene, correct
from alsonet.catalogue.scanning import File, place_file
from alsonet.catalogue.search_vectors import SearchVectors
from alsonet.common.vectors import unit_vectors
from alsonet.store.recipes import Recipe

TAGS = ExifTags.Base
SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<r:Description xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:e="http://ns.adobe.com/exif/1.0/"
e:DateTimeOriginal="1985-07-01T10:00:00+02:00">
<d:subject><r:Bag><r:li>{}</r:li></r:Bag></d:subject></r:Description></r:RDF></x:xmpmeta>"""


def photo(path, number, taken=None, tags=(), **options):
    (path := Path("archive", path)).parent.mkdir(parents=True, exist_ok=True)
    (exif := Image.Exif()).update(dict(tags))
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[TAGS.DateTimeOriginal] = taken
    shot(number).save(path, exif=exif, **options)
    return path


def tagged_video(path, colour, **tags):
    plain = write_video(Path("plain.mp4"), scene(colour))
    with (
        av.open(plain) as old,
        av.open(path, "w", options={"movflags": "use_metadata_tags"}) as new,
    ):
        new.metadata.update(tags)
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in (each for each in old.demux() if each.size):
            packet.stream = stream
            new.mux(packet)


def names(hits):
    return [Path(hit.video).name for hit in hits]


def test_names_descriptions_and_keywords_are_found_in_any_script(album):
    keywords = ("Zoltán;pier".encode("utf-16-le"),)
    expected = {
        "christmas": photo("2020-12-25 Christmas/day/1.jpg", 10),
        "Ottilie's birthdays": photo("OttilieBirthday2019.jpg", 11),
        "2019": Path("OttilieBirthday2019.jpg"),
        "Bartholomew": photo("2.jpg", 12, tags={TAGS.ImageDescription: "Bartholomew"}),
        "москва": photo("3.jpg", 13, tags={TAGS.ImageDescription: "Это Москва".encode()}),
        "zoltan": photo("4.jpg", 14, tags={TAGS.XPKeywords: keywords[0]}),
        "東京": photo("夏の東京旅行/5.jpg", 15),
        "서울": photo(unicodedata.normalize("NFD", "서울에서/6.jpg"), 16),
        "दिवाली": photo("दिवाली.jpg", 17),
        "embedded": photo("7.webp", 18, xmp=SIDECAR.format("Embedded").encode()),
        "beside": photo("8.jpg", 19),
        "Regatta": Path("9.mp4"),
    }
    photo("दीवाला 京都 東.jpg", 20)
    Path("archive/8.XMP").write_text(SIDECAR.format("Beside"))
    tagged_video("archive/9.mp4", "red", title="Regatta")
    album.index("archive")
    for query, path in expected.items():
        assert names(strong(album, query)) == [path.name], query
    assert not strong(album, Path.cwd().name.replace("_", " "))  # it lies above the archive


def test_words_follow_an_edited_sidecar_and_a_move_and_are_forgotten(album):
    (sidecar := Path("archive/a.png.xmp")).write_text(SIDECAR.format("Quince"))
    shutil.copy("archive/b.png", save_shot("archive/Lisbon/copy.png", 0))
    album.index("archive")
    assert names(strong(album, "quince") + strong(album, "lisbon")) == ["a.png", "copy.png"]
    assert album.search("quince")[0].taken == "1985-07-01T10:00:00"
    sidecar.write_text(SIDECAR.format("Medlar"))
    Path("archive/Lisbon").rename("archive/Porto")
    album.index("archive")
    album.index("archive/Porto/copy.png")
    found = [len(strong(album, word)) for word in ("quince", "medlar", "lisbon", "porto")]
    assert found == [0, 1, 0, 1]
    album.forget("archive/a.png")
    assert b"medlar" not in album.path.read_bytes().lower()


def test_filters_work_with_words_and_without(album, run):
    photo("trip/old.jpg", 10, "2019:12:31 23:59:59")
    photo("trip/new.jpg", 11, "2020:01:01 00:00:00")
    photo("trip 2/unset.jpg", 12, "0000:00:00 00:00:00")
    apple = {"com.apple.quicktime.creationdate": "2020-12-31T23:30:00-0800"}
    tagged_video("archive/trip/v.mov", "red", creation_time="2021-01-01T07:30:00Z", **apple)
    album.index("archive")
    assert names(album.search(since=2019)) == ["v.mov", "new.jpg", "old.jpg"]
    assert names(album.search(until="2019-12")) == ["old.jpg"]
    assert names(album.search(since=date(2020, 1, 2), until="2020")) == ["v.mov"]
    assert names(album.search("old", folder="archive/trip", kind="photos")) == [
        "old.jpg",
        "new.jpg",
    ]
    assert names(album.search(folder="trip 2")) == ["unset.jpg"]
    result = run("search", "--videos", "--html", "page.html")
    assert (
        result.stdout.endswith("\t2020-12-31\n") and "2020-12-31" in Path("page.html").read_text()
    )
    hit = json.loads(run("search", "--in", "trip", "--until", 2019, "--json").stdout)
    assert hit["taken"] == "2019-12-31T23:59:59"
    for words, cause in {
        ("--since", "25.12.2020"): "not a date",
        ("--since", "2020-02-30"): "not a date",
        ("--since", 2021, "--until", 2020): "no day is both",
        ("--in", "TRI"): "no such folder; did you mean 'trip'",
        ("--photos", "--videos"): "contradicts",
        (): "give words",
    }.items():
        assert (result := run("search", *words)).exit_code == 1 and cause in result.stderr


@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), st.sampled_from([4, 7, 10]))
def test_a_year_a_month_or_a_day_holds_each_of_its_times(time, length):
    first, after = Filters(day := time.isoformat()[:length], day).period
    assert first <= (time - datetime(1970, 1, 1)).total_seconds() < after
    assert (after - first) / 86_400 in {4: (365, 366), 7: (28, 29, 30, 31), 10: (1,)}[length]


def test_a_catalogue_of_version_2_is_searched_as_it_is_and_then_gains_dates(album):
    photo("Lisbon/d.jpg", 10, "2019:05:01 12:00:00")
    album.index("archive")
    with opened(album.path) as database:
        correct(database, 1, "Aunt May")
    with sqlite3.connect(album.path) as database:
        database.executescript(BACK_TO_VERSION_2)
    before, old = album.path.read_bytes(), Catalogue()
    assert len(strong(old, "may")) == 1 and len(old.search(kind="photos")) == 4
    with pytest.raises(InputError, match="index the archive again"):
        old.search(since=2019)
    assert album.path.read_bytes() == before and old.index("archive").unchanged == 4
    assert names(strong(old, "lisbon", since=2019)) == ["d.jpg"] and len(strong(old, "may")) == 1


def test_each_shot_of_a_short_clip_is_found_and_the_whole_can_be_corrected(album):
    montage = np.concatenate([scene(colour, 30) for colour in CAPTIONS])
    write_video(Path("archive/montage.mp4"), montage)
    write_video(Path("archive/plain.mp4"), scene("red", 90))
    album.index("archive")
    assert len(album) == 3 + 4 + 1
    for word, times in {"swimming": (3, 6), "singing": (6, 9)}.items():
        assert times in [(hit.start, hit.end) for hit in strong(album, word, kind="videos")]
    Path("s.csv").write_text(
        "video,start,end,caption\narchive/montage.mp4,,,Holiday\narchive/montage.mp4,3,6,Rex"
    )
    album.import_("s.csv")
    with Path("archive/montage.mp4").open("ab") as file:
        file.write(b"\0\0\0\x08free")
    album.index("archive")
    hits = strong(album, "holiday") + strong(album, "rex")
    assert [(hit.start, hit.end, hit.is_absent) for hit in hits] == [(0, 9, False), (3, 6, False)]


def test_one_moment_is_one_hit_and_like_leaves_out_its_own(album):
    for number in (30, 31):
        photo(f"IMG_{number}.JPG", number, quality=95)
        write_video(Path(f"archive/IMG_{number}.MOV"), [np.array(shot(number))] * 9, codec="h264")
    Path("archive/previews").mkdir()
    shot(30).resize((144, 108)).save("archive/previews/0.jpg", quality=90)
    shutil.copy("archive/IMG_31.JPG", "archive/previews/IMG_31.JPG")
    album.index("archive")
    moments = ["IMG_30.JPG", "IMG_31.JPG", "a.png", "b.png", "c.png"]
    assert sorted(names(album.search("all"))) == moments
    assert sorted(names(album.search(kind="videos"))) == ["IMG_30.MOV", "IMG_31.MOV"]
    assert sorted(names(album.like("archive/IMG_30.JPG"))) == moments[1:]
    assert names(album.like(save_shot("outside.png", 30), limit=1)) == ["IMG_30.JPG"]
    assert names(album.search("c", like="archive/a.png"))[0] == "c.png"


def made_of(path, contents):
    """A catalogue of files, each with a scene of ten seconds for each of its vectors."""
    recipes = {"appearance": Recipe(backbone=None, rows=1)}
    with opened(path, create=True) as database, changing(database):
        for name, vectors in contents.items():
            for number, vector in enumerate(vectors):
                span, streams = (10 * number, 10 * number + 10), {"appearance": vector[None]}
                add_scene(database, name, span, False, streams, recipes)
            place_file(database, File(path.with_name(name), "1"), name)
    return Catalogue(path)


def test_one_video_fills_the_list_only_if_nothing_else_does(tmp_path, monkeypatch):
    query, other = np.eye(2)
    film = [query + other * number / 1000 for number in range(50)]
    catalogue = made_of(tmp_path / "c", {"film": film} | {str(n): [other] for n in range(9)})
    monkeypatch.setattr(catalogue, "_direction", lambda *_: query)
    hits = catalogue.search("all")
    assert names(hits).count("film") == 3 and len(hits) == 10
    assert min(np.diff(sorted(hit.start for hit in hits[:3]))) >= 40
    assert names(catalogue.search("all", limit=30)).count("film") == 21


def test_a_scene_that_fits_every_sentence_is_marked_down(tmp_path, monkeypatch):
    query, usual, rare = np.eye(3)
    catalogue = made_of(tmp_path / "c", {"hub": [query + usual], "own": [query + 1.1 * rare]})
    monkeypatch.setattr(catalogue, "_direction", lambda *_: query)
    assert names(catalogue.search("all")) == ["hub", "own"]
    monkeypatch.setattr(hubness, "general_sentences", lambda _: usual[None])
    with opened(catalogue.path) as database:
        hubness.add_hubness(database)
    assert names(catalogue.search("all")) == ["own", "hub"]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6), st.integers(0, 99))
def test_a_scenes_context_is_of_its_own_file(tmp_path_factory, counts, seed):
    rng = np.random.default_rng(seed)
    files = {str(n): unit_vectors(rng.standard_normal((size, 4))) for n, size in enumerate(counts)}
    with opened(made_of(tmp_path_factory.mktemp("c") / "c", files).path) as database:
        vectors = SearchVectors.load(database)
    scores = [each[:, 0] for each in files.values()]
    expected = [own[max(0, n - 3) : n + 4].mean() for own in scores for n in range(len(own))]
    np.testing.assert_allclose(vectors.context(np.concatenate(scores)), expected, atol=1e-6)
