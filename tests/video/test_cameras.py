"""What phones and cameras write."""

import hashlib
import io
import shutil
import struct
from datetime import datetime

import numpy as np
import pytest
from media import textured_frames, write_video
from PIL import Image
from searching import shot

from alsonet import InputError
from alsonet.catalogue.metadata import read_metadata
from alsonet.common.errors import stop
from alsonet.data.folders import Listing
from alsonet.features.identity import video_content
from alsonet.video.files import read_footage
from alsonet.video.frames import even_frames
from alsonet.video.pictures import is_still, read_picture

BYTE, TEXT, SHORT, LONG = 1, 2, 3, 4


def as_jpeg(picture, **options):
    picture.save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def write_dng(path, preview, orientation=1):
    """A sensor that saw grey, and a JPEG preview."""
    data = bytearray(b"II*\0\0\0\0\0")

    def put(part):
        data.extend(bytes(len(data) % 2) + part)
        return len(data) - len(part)

    def directory(tags):
        entries = []
        for tag, (kind, *values) in sorted(tags.items()):
            form = {BYTE: "B", SHORT: "H", LONG: "I"}.get(kind)
            part = struct.pack(f"<{len(values)}{form}", *values) if form else values[0] + b"\0"
            cell = part.ljust(4, b"\0") if len(part) <= 4 else struct.pack("<I", put(part))
            entries.append(
                struct.pack("<HHI", tag, kind, len(values) if form else len(part)) + cell
            )
        return put(struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4))

    def image(width, height, part):
        strip = {273: (LONG, put(part)), 278: (LONG, height), 279: (LONG, len(part))}
        return {256: (LONG, width), 257: (LONG, height)} | strip

    sensor = image(400, 300, np.full((300, 400), 20_000, "<u2").tobytes())
    sensor |= {254: (LONG, 0), 258: (SHORT, 16), 259: (SHORT, 1), 262: (SHORT, 32803)}
    sensor |= {277: (SHORT, 1), 33421: (SHORT, 2, 2), 33422: (BYTE, 0, 1, 1, 2)}
    main = {271: (TEXT, b"Acme"), 272: (TEXT, b"One"), 274: (SHORT, orientation)}
    main |= {306: (TEXT, b"2018:05:06 07:08:09"), 50706: (BYTE, 1, 4, 0, 0)}
    if preview:
        main |= image(*preview.size, as_jpeg(preview)) | {330: (LONG, directory(sensor))}
        main |= {254: (LONG, 1), 258: (SHORT, 8, 8, 8), 259: (SHORT, 7), 262: (SHORT, 6)}
        main |= {277: (SHORT, 3)}
    data[4:8] = struct.pack("<I", directory(main if preview else main | sensor))
    path.write_bytes(data)
    return path


def gap(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second)).mean()


@pytest.mark.parametrize(("orientation", "turn"), [(1, 0), (3, 180), (6, -90), (8, 90)])
def test_a_raw_file_is_read_by_its_preview_upright_and_has_its_date(tmp_path, orientation, turn):
    path = write_dng(tmp_path / "a.DNG", shot(1), orientation)
    assert gap(read_picture(path), shot(1).rotate(turn, expand=True)) < 3
    assert read_metadata(path, [], stop).taken == datetime(2018, 5, 6, 7, 8, 9)


def test_a_raw_file_with_no_preview_is_developed_and_a_damaged_one_is_named(tmp_path, capfd):
    path = write_dng(tmp_path / "a.dng", None)
    assert read_picture(path).size == (200, 150)
    shot(1).save(path, "TIFF")
    assert gap(read_picture(path), shot(1)) == 0
    path.write_bytes(b"no picture" * 99)
    with pytest.raises(InputError, match=r"a\.dng: not a picture"):
        read_picture(path)
    assert not capfd.readouterr().err


def test_a_raw_file_beside_its_jpeg_is_passed_over_in_silence(tmp_path):
    for name in ("a.CR2", "a.JPG", "a.JPG.xmp", "b.nef"):
        (tmp_path / name).touch()
    clips = (listing := Listing(tmp_path)).clips()
    assert [clip.name for clip in clips] == ["a.JPG", "b.nef"] and not listing.passed_over(clips)


def test_a_jpeg_may_lack_its_end_marker_but_not_its_pixels(tmp_path):
    whole, path = as_jpeg(shot(1).resize((1200, 300))), tmp_path / "a.jpg"
    path.write_bytes(whole[:-2])
    assert gap(read_picture(path), Image.open(io.BytesIO(whole))) == 0
    for share in (0.5, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match="cut short"):
            read_picture(path)


@pytest.mark.parametrize("real", ["a.mp4", "a.mkv"])
def test_a_video_with_a_photos_name_is_read_by_its_content(tmp_path, real):
    video = write_video(tmp_path / real, textured_frames(20))
    misnamed = shutil.copy(video, tmp_path / "a.jpg")
    assert read_footage(misnamed).timeline.frames == 20 and not is_still(misnamed)
    assert gap(*(next(even_frames(each, 1)) for each in (video, misnamed))) == 0


def test_200_megapixels_are_scaled_as_they_are_decoded(tmp_path):
    grey = shot(1).convert("L")
    grey.resize((16320, 12240), Image.Resampling.NEAREST).save(tmp_path / "a.jpg")
    picture = read_picture(tmp_path / "a.jpg")
    assert picture.size == (2040, 1530) and gap(picture.convert("L").resize(grey.size), grey) < 2


def test_a_large_jpeg_keeps_the_print_by_which_stored_models_know_it(tmp_path):
    shot(1).resize((2000, 1500)).save(path := tmp_path / "a.jpg")
    assert read_picture(path).size == (1000, 750)
    assert video_content(path) == hashlib.sha256(b"1" + Image.open(path).tobytes()).digest()
