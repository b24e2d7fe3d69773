"""The samples' folders may hold a user's files."""

import pytest

from alsonet.common.errors import InputError
from alsonet.common.files import digest
from alsonet.data.sample import generate_sample
from alsonet.data.settings import SampleSettings


def generate(folder, clips):
    generate_sample(folder, SampleSettings(train_clips=clips, val_clips=2, test_clips=2))


def test_only_generated_files_are_replaced_or_removed(tmp_path):
    generate(tmp_path, 4)
    for name in ("notes.txt", "videos/mine.mp4", "videos/clip0008.mp4"):
        (tmp_path / name).write_text("mine")
    generate(tmp_path, 2)
    videos = sorted(path.stem for path in (tmp_path / "videos").iterdir())
    assert videos == [*(f"clip000{number}" for number in (1, 2, 3, 4, 5, 6, 8)), "mine"]
    assert (tmp_path / "notes.txt").read_text() == "mine"

    before = digest([tmp_path])
    with pytest.raises(InputError, match=r"clip0008\.mp4: is not as it was generated"):
        generate(tmp_path, 4)
    assert digest([tmp_path]) == before
