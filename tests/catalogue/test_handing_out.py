"""`alsonet search --save`, `alsonet index --xmp`, and subtitles for many videos."""

import json
import os
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import av
import numpy as np
import pytest
from media import write_video
from PIL import ExifTags, Image, PngImagePlugin
from searching import shot, strong
from toy import CAPTIONS, scene

from alsonet import Catalogue
from alsonet.catalogue.metadata import read_metadata
from alsonet.catalogue.xmp import NAMESPACES, Packet
from alsonet.common.errors import InputError, stop
from alsonet.video.cutting import cut
from alsonet.video.files import read_footage
from alsonet.video.frames import even_frames
from alsonet.video.hdr import HLG

LIGHTROOM = f"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
<rdf:Description rdf:about="" xmlns:xmp="{NAMESPACES["xmp"]}" xmlns:dc="{NAMESPACES["dc"]}"
xmp:Rating="5" xmp:Label="two&#xA;lines"><!-- kept -->
<dc:description><rdf:Alt><rdf:li xml:lang="x-default">{{}}</rdf:li></rdf:Alt></dc:description>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""


def description(sidecar):
    return Packet.at(Path("archive", sidecar)).texts("dc:description")


def correct(catalogue, name, caption):
    Path("s.csv").write_text(f"video,caption\narchive/{name},{caption}", "utf-8")
    catalogue.import_("s.csv")


def test_save_copies_photos_and_cuts_scenes_and_replaces_nothing(catalogue, archive, run):
    (out := Path("out")).mkdir()
    (out / "photo.png").write_text("mine")
    for _ in range(2):
        assert run("search", "all", "--save", out).exit_code == 0
    cuts = ["film 0.00-0.10.mp4", "film 0.10-0.20.mp4"]
    assert sorted(p.name for p in out.iterdir()) == [
        "clip.mp4",
        *cuts,
        "photo (2).png",
        "photo.png",
    ]
    assert (out / "photo (2).png").read_bytes() == (archive / "photo.png").read_bytes()
    assert (out / "photo.png").read_text() == "mine"
    for name, channel in zip(cuts, (1, 2), strict=True):
        with av.open(out / name) as video:
            frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
        assert len(frames) == 237 and {f.mean((0, 1)).argmax() for f in frames} == {channel}
    (archive / "photo.png").unlink()
    result = run("search", "all", "--save", "other")
    assert result.exit_code == 1 and "photo.png: is absent" in result.stderr


@pytest.mark.parametrize(
    "settings", [{"rotation": 90}, {"codec": "libx265", "pix_fmt": "yuv420p10le", "color_trc": HLG}]
)
def test_a_cut_is_shown_as_its_source_is(tmp_path, settings):
    source = write_video(tmp_path / "a.mp4", [np.array(shot(1))] * 20, **settings)
    cut(read_footage(source), (0.5, 1.5), tmp_path / "b.mp4")
    before, after = (
        np.array(next(even_frames(tmp_path / n, 1)), float) for n in ("a.mp4", "b.mp4")
    )
    assert np.abs(before - after).mean() < 4


def test_a_cut_has_the_same_bytes_whatever_the_memory_held(tmp_path):
    """`--save` knows a scene that it has saved before by its bytes."""
    pan = [np.roll(shot(1), 3 * step, axis=1) for step in range(20)]
    write_video(tmp_path / "a.mp4", pan)
    program = """if True:
        from pathlib import Path
        from alsonet.video.cutting import cut
        from alsonet.video.files import read_footage
        cut(read_footage(Path("a.mp4")), (0, 2), Path("b.mp4"))"""
    cuts = set()
    for byte in ("1", "128", "254"):  # glibc fills new memory with its complement
        environment = os.environ | {"MALLOC_PERTURB_": byte}
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
        cuts.add((tmp_path / "b.mp4").read_bytes())
    assert len(cuts) == 1


def test_hdr_too_small_for_its_encoder_is_refused(tmp_path):
    source = write_video(tmp_path / "a.mp4", scene("red"), pix_fmt="yuv420p10le", color_trc=HLG)
    with pytest.raises(InputError, match=r"a\.mp4: HDR video under 64 pixels"):
        cut(read_footage(source), (0, 0.5), tmp_path / "b.mp4")


def test_a_cut_has_the_sound_of_its_span(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        video, audio = container.add_stream("mpeg4", 10), container.add_stream("flac", 8000)
        video.width, video.height, audio.layout = 48, 32, "mono"
        seconds = np.arange(80_000) / 8000
        beep = 20_000 * np.sin(2000 * seconds) * (abs(seconds - 6.25) < 0.25)
        samples = av.AudioFrame.from_ndarray(beep.astype(np.int16)[None], "s16", "mono")
        samples.sample_rate, samples.pts = 8000, 0
        for pixels in scene("red", 100):
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux([*video.encode(), *audio.encode(samples), *audio.encode()])
    cut(read_footage(tmp_path / "a.mkv"), (5, 8), tmp_path / "b.mp4")
    with av.open(tmp_path / "b.mp4") as container:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    loud = np.flatnonzero(abs(sound) > 0.1) / 48_000
    assert [loud[0], loud[-1], len(sound) / 48_000] == pytest.approx([1, 1.5, 3], abs=0.04)


def test_sidecars_get_captions_and_keep_all_that_people_wrote(catalogue, archive, run):
    (exif := Image.Exif())[ExifTags.Base.ImageDescription] = "Grandma"
    shot(1).save(archive / "described.jpg", exif=exif)
    exif[ExifTags.Base.ImageDescription] = "OLYMPUS DIGITAL CAMERA   "
    shot(2).save(archive / "camera.jpg", exif=exif)
    shot(3).save(archive / "broken.jpg")
    (archive / "broken.jpg.xmp").write_text("<not xml")
    (archive / "clip.mp4.xmp").write_text(LIGHTROOM.format("Mine"))
    (archive / "photo.xmp").write_text(LIGHTROOM.format(""))
    before = {path: path.read_bytes() for path in archive.iterdir()}
    result = run("index", archive, "--xmp")
    assert "3 sidecar(s) are written" in result.stdout
    assert result.exit_code == 1 and "broken.jpg.xmp: its XMP cannot be read" in result.stderr
    changed = {p.name for p in archive.iterdir() if p.read_bytes() != before.get(p)}
    assert changed == {"photo.xmp", "camera.jpg.xmp", "film.webm.xmp"}
    assert description("photo.xmp") == [CAPTIONS["red"]]
    assert description("film.webm.xmp") == [f"0:00 {CAPTIONS['green']}\n0:10 {CAPTIONS['blue']}"]
    text = (archive / "photo.xmp").read_text()
    assert all(
        part in text for part in ('Rating="5"', "two&#10;lines", "<!-- kept", "<?xpacket end")
    )
    assert "0 sidecar(s) are written" in run("index", "--xmp").stdout


def test_a_description_is_ours_to_replace_until_a_person_edits_it(album, toy):
    album.write_xmp()
    sidecar, (caption,) = Path("archive/a.png.xmp"), description("a.png.xmp")
    sidecar.write_text(sidecar.read_text().replace(caption, caption.capitalize(), 1))
    correct(album, "a.png", "Rex"), correct(album, "b.png", "Fish & <chips>")
    assert album.write_xmp() == 1
    assert description("a.png.xmp") + description("b.png.xmp") == [
        caption.capitalize(),
        "Fish & <chips>",
    ]
    (rebuilt := Catalogue("rebuilt")).index("archive", model=toy.plus)
    assert rebuilt.write_xmp() == 0 and len(strong(rebuilt, "chips")) == 1


def test_a_models_caption_never_comes_back_as_the_owners_words(album, toy):
    caption = album.search("all")[0].caption
    before = [hit.score for hit in album.search(caption)]
    album.write_xmp()
    (rebuilt := Catalogue("rebuilt")).index("archive", model=toy.plus)
    assert [hit.score for hit in rebuilt.search(caption)] == before
    Path("archive/a.png.xmp").write_text(LIGHTROOM.format(caption))  # a manager dropped our mark
    album.index("archive")
    assert [hit.score for hit in album.search(caption)] == before


def test_exiftool_reads_our_sidecars(album):
    if not (exiftool := shutil.which("exiftool")):
        pytest.skip("needs exiftool")
    correct(album, "a.png", "Zoë & 東京")
    album.write_xmp()
    command = [
        exiftool,
        "-json",
        "-G1",
        "-validate",
        "-warning",
        "-XMP-dc:all",
        "archive/a.png.xmp",
    ]
    (tags,) = json.loads(subprocess.check_output(command))
    assert tags["XMP-dc:Description"] == "Zoë & 東京" and tags["ExifTool:Validate"] == "OK"


def test_many_videos_get_subtitles_each_and_a_persons_stay(archive, toy, run):
    (archive / "sub").mkdir()
    for name in ("sub/a.mp4", "sub/a.mov", "own.mp4"):
        shutil.copy(toy.videos["blue"], archive / name)
    (archive / "broken.mp4").write_text("no video")
    (archive / "own.srt").write_text(own := "1\n00:00:00,000 --> 00:00:01,000\nHello\n")
    words = "caption", archive, "--model", toy.plus, "--format"
    result = run(*words, "srt", "--overwrite")
    assert (
        result.exit_code == 1
        and result.stderr.count("error:") == 1
        and "own.srt: a person wrote it" in result.stderr
    )
    files = ["clip", "film", "own", "sub/a.mov", "sub/a.mp4"]
    assert sorted(archive.rglob("[!.]*.srt")) == [archive / f"{name}.srt" for name in files]
    assert (archive / "own.srt").read_text() == own
    assert CAPTIONS["blue"] in (archive / "sub/a.mov.srt").read_text()
    assert run(*words, "srt").stderr.count("exists; add --overwrite") == 4
    run(*words, "vtt", "--output", "out")
    assert sorted(Path("out").rglob("*.vtt")) == [Path(f"out/{name}.vtt") for name in files]
    assert "must be a folder" in run(*words, "vtt", "--output", "all.vtt").stderr


def test_a_saved_scene_ends_before_the_next_shot_and_keeps_its_date(album):
    frames = [scene("green")[0]] * 52 + [scene("blue")[0]] * 500
    source = write_video(Path("archive/a.mp4"), frames, rate=25)
    Path("archive/a.mp4.xmp").write_text(
        LIGHTROOM.format("").replace("xmp:Rating", 'xmp:CreateDate="1999" xmp:Rating')
    )
    album.index(source)
    (hit,) = (h for h in album.search(kind="videos") if h.start == 0 and h.end < 3)
    (saved,) = album.save([hit], "out")
    with av.open(saved) as video:
        assert {f.to_ndarray(format="rgb24").mean((0, 1)).argmax() for f in video.decode()} == {1}
    assert read_metadata(saved, [], stop).taken == datetime(1999, 1, 1)


def test_a_saved_photo_has_its_sidecar_and_does_not_displace_the_original(album):
    Path("archive/a.xmp").write_text(LIGHTROOM.format("Rupert"))
    album.index("archive")
    album.save(album.search("rupert", limit=1), "archive/picked")
    album.index("archive")
    assert description("picked/a.png.xmp") == ["Rupert"]
    assert album.search("rupert")[0].video == str(Path("archive/a.png").resolve())


def test_our_description_gives_way_to_a_later_one_in_the_file_and_stays_cleared(album):
    album.write_xmp()
    (info := PngImagePlugin.PngInfo()).add_text("Description", "Percival")
    shot(0).save("archive/a.png", pnginfo=info)
    (caption,), cleared = description("b.png.xmp"), Path("archive/b.png.xmp")
    cleared.write_text(cleared.read_text().replace(caption, "", 1))
    album.index("archive")
    assert [album.write_xmp(), album.write_xmp()] == [1, 0]
    assert description("a.png.xmp") == description("b.png.xmp") == []


def test_one_edited_line_of_a_films_description_does_not_make_the_others_yours(catalogue, archive):
    before = catalogue.search("woman")[0].score
    catalogue.write_xmp()
    sidecar = archive / "film.webm.xmp"
    sidecar.write_text(sidecar.read_text().replace("dog", "Rex", 1))
    catalogue.index(archive)
    assert catalogue.search("woman")[0].score == before and strong(catalogue, "rex")
