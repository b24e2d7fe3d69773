import pytest

from alsonet.common.errors import InputError
from alsonet.data.clips import Clip
from alsonet.data.folders import Listing, files_under
from alsonet.data.name_matching import dataset_sources


def make(folder, files):
    for file in files.split():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()


def sources(folder, *names, aliases=()):
    found = dataset_sources(
        folder, [Clip(name, "train", ("a",), aliases=aliases) for name in names]
    )
    return {name: path.relative_to(folder).as_posix() for name, path in found.items()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("a/1.jpg a/2.jpg", {"a": "a"}),
        ("a/1.jpg a/2.jpg", {"1": "a/1.jpg", "2.jpg": "a/2.jpg"}),
        ("1/1.jpg 2/1.jpg 2/2.jpg", {"1": "1", "2": "2"}),
        ("cats/1.JPG dogs/1.JPG", {"cats/1.JPG": "cats/1.JPG", "videos\\dogs\\1": "dogs/1.JPG"}),
        ("a.mp4 a.jpg a/1.jpg b/1.jpg thumbs/c.jpg", {"a": "a.mp4", "b": "b"}),
        ("a/f1.jpg a/f1(2).jpg", {"a": "a"}),
        ("IMG_1.JPG IMG_2.JPG", {"IMG_1.jpg": "IMG_1.JPG", "IMG_2": "IMG_2.JPG"}),
    ],
)
def test_the_captions_decide_what_a_clip_is(tmp_path, files, expected):
    make(tmp_path / "videos", files)
    assert sources(tmp_path / "videos", *expected) == expected


def test_a_frames_number_is_no_missing_clips_id(tmp_path):
    make(tmp_path, "video7/1.jpg")
    assert sources(tmp_path, "video1", aliases=("1",)).keys().isdisjoint({"video1", "1"})


def test_folders_may_be_deeper_than_python_can_recurse(tmp_path):
    folders = [tmp_path.joinpath(*"d" * depth) for depth in range(1, 1101)]
    for folder in folders:
        folder.mkdir()
    (file := folders[-1] / "a.mp4").touch()
    (link := folders[5] / "loop").symlink_to(folders[0])
    try:
        assert list(files_under(tmp_path)) == [file]
    finally:  # pytest's own clean-up recurses
        file.unlink(), link.unlink()
        for folder in reversed(folders):
            folder.rmdir()


def test_a_name_that_fits_two_pictures_is_an_error(tmp_path):
    make(tmp_path, "cats/1.jpg dogs/1.jpg")
    with pytest.raises(InputError, match=r"dogs/1\.jpg: the clip '1' could also be cats/1\.jpg"):
        sources(tmp_path, "1")


def test_a_folder_stands_for_its_videos_and_its_pictures(tmp_path):
    make(
        tmp_path,
        "a.mp4 a.jpg clip/f1.jpg clip/f2.jpg clip/cover.jpg photos/cat1.png photos/dog2.png",
    )
    names = ["a.jpg", "a.mp4", "clip", "clip/cover.jpg", "photos/cat1.png", "photos/dog2.png"]
    found = Listing(tmp_path).clips(frame_folders=True)
    assert found == [tmp_path / name for name in names]


@pytest.mark.parametrize(
    "folder",
    [
        "trip/@eaDir/a.mp4",
        "#recycle/trip",
        "$Recycle.Bin/S-1-5",
        "@Recycle",
        "__MACOSX",
        "lost+found",
        ".Trash-1000",
        "M4ROOT/THMBNL",
        "#snapshot/GMT",
    ],
)
def test_bins_and_thumbnails_are_skipped(tmp_path, folder):
    make(tmp_path, f"trip/a.mp4 {folder}/a.mp4 recycle/#1/b.mp4")
    assert sources(tmp_path, "a") == {"a": "trip/a.mp4", "b": "recycle/#1/b.mp4"}
