"""A folder of numbered frames, or one picture, as a clip."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from alsonet.common.errors import InputError
from alsonet.features.backbones.embedding import embed_videos
from alsonet.video.files import read_footage
from alsonet.video.frames import even_frames
from alsonet.video.reading import Wanted


def grey(path, level):
    Image.new("L", (8, 6), level).save(path)


class Brightness:
    embedded = 0

    def wanted(self, timeline):
        return Wanted(np.array(timeline.middles(4)))

    def prepare(self, picture):
        return np.asarray(picture)[0, 0]

    def embed(self, inputs):
        self.embedded += len(inputs)
        return inputs


@given(st.sets(st.integers(0, 255), min_size=1, max_size=6), st.sampled_from(["{}", "cam2_{:03}"]))
def test_frames_come_in_the_order_of_their_numbers(tmp_path_factory, numbers, name):
    folder = tmp_path_factory.mktemp("frames")
    for number in numbers:
        grey(folder / f"{name.format(number)}.PNG", number)
    grey(folder / "cover.png", 0)
    (folder / "._1.png").touch()
    assert [f.getpixel((0, 0))[0] for f in even_frames(folder, len(numbers))] == sorted(numbers)


def test_each_frame_is_embedded_once(tmp_path):
    for number in (1, 2):
        grey(tmp_path / f"{number}.png", 10 * number)
    backbone = Brightness()
    folder, one = embed_videos({"only": backbone}, [tmp_path, tmp_path / "2.png"])
    assert (folder["only"][:, 0].tolist(), one["only"][:, 0].tolist()) == (
        [10, 10, 20, 20],
        [20] * 4,
    )
    assert backbone.embedded == 3


def test_a_picture_looks_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.array([[0, 255]] * 3, np.uint8)).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(np.full((2, 2), 100 * 257, np.uint16)).save(tmp_path / "deep.png")
    Image.new("RGBA", (2, 2)).save(tmp_path / "clear.png")
    turned, deep, clear = (
        np.asarray(next(even_frames(tmp_path / f"{name}.png", 1)))[..., 0]
        for name in ("turned", "deep", "clear")
    )
    assert turned.tolist() == [[0] * 3, [255] * 3]
    assert (deep[0, 0], clear[0, 0]) == (100, 255)


def test_an_empty_frame_is_found_without_decoding(tmp_path):
    grey(tmp_path / "1.png", 0)
    (tmp_path / "2.png").touch()
    with pytest.raises(InputError, match=r"2\.png: the file is empty"):
        read_footage(tmp_path)


def test_a_bad_picture_or_folder_is_named(tmp_path):
    (tmp_path / "text.jpg").write_text("no picture")
    Image.effect_noise((64, 64), 50).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:900])
    Image.new("1", (20_000, 10_000)).save(tmp_path / "large.png")
    causes = {"text.jpg": "not a picture", "cut.jpg": "cut short", "large.png": "over the limit"}
    for name, cause in (causes | {"none.jpg": "no such file", "": "numbered frames"}).items():
        with pytest.raises(InputError, match=f"^{tmp_path / name}: .*{cause}"):
            next(even_frames(tmp_path / name, 1))


def exif_with(*entries):
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + b"".join(entries) + bytes(4)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_a_mistyped_tag_does_not_keep_a_photo_from_being_turned(tmp_path, orientation, suffix):
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8))
    turn = struct.pack("<HHII", 0x112, 3, 1, orientation)
    picture.save(tmp_path / f"good.{suffix}", exif=exif_with(turn))
    picture.save(
        tmp_path / f"odd.{suffix}", exif=exif_with(turn, struct.pack("<HHI4s", 0x11A, 2, 3, b"72"))
    )
    (frame,) = even_frames(tmp_path / f"odd.{suffix}", 1)
    with Image.open(tmp_path / f"good.{suffix}") as good:
        np.testing.assert_array_equal(frame, ImageOps.exif_transpose(good))


@given(
    st.binary(min_size=1, max_size=6), st.integers(0, 200), st.sampled_from(["jpg", "png", "tif"])
)
def test_damage_to_a_header_is_at_worst_that_files_error(tmp_path_factory, damage, place, suffix):
    exif = exif_with(struct.pack("<HHII", 0x112, 3, 1, 6))
    Image.new("RGB", (8, 6)).save(path := tmp_path_factory.mktemp("p") / f"a.{suffix}", exif=exif)
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + damage + whole[place + len(damage) :])
    (outcome,) = embed_videos({"only": Brightness()}, [path])
    assert isinstance(outcome, dict) or str(outcome).startswith(str(path))


def test_any_fault_in_one_file_spares_the_others(tmp_path):
    class Fussy(Brightness):
        def prepare(self, picture):
            return np.array([1 // picture.getpixel((0, 0))[0]])

    grey(tmp_path / "a.png", 0), grey(tmp_path / "b.png", 1)
    bad, good = embed_videos({"only": Fussy()}, [tmp_path / "a.png", tmp_path / "b.png"])
    assert "a.png: cannot be read" in str(bad) and good["only"].all()


@pytest.mark.parametrize(
    "kind", ["0 to 1", "-1 to 1", "12 bits", "16 bits", "32 bits", "white", "black"]
)
def test_a_drawing_shows_however_its_levels_are_stored(tmp_path, kind):
    drawing = np.random.default_rng(0).integers(0, 256, (6, 8), np.uint8)
    levels = {
        "0 to 1": (drawing / 255).astype(np.float32),
        "-1 to 1": (drawing / 128 - 1).astype(np.float32),
        "12 bits": drawing.astype(np.uint16) * 16,
        "16 bits": drawing.astype(np.uint16) * 257,
        "32 bits": drawing.astype(np.int32) * 2**20,
    }
    if kind in levels:
        picture = Image.fromarray(levels[kind])
    else:
        (picture := Image.new("RGBA", (8, 6), kind)).putalpha(Image.fromarray(drawing))
    picture.save(tmp_path / "a.tif")
    (frame,) = even_frames(tmp_path / "a.tif", 1)
    expected = 255 - drawing if kind == "black" else drawing
    np.testing.assert_allclose(np.asarray(frame)[..., 0], expected, atol=8)
