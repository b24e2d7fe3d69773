"""The limits and separators that the manual gives for captions and imported features."""

import numpy as np
import pytest

from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.features.imported import read_vectors


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_each_separator_in_each_encoding(tmp_path, separator, encoding):
    text = "video_caption\na.mp4_a café opens\n".replace("_", separator)
    (tmp_path / "captions.csv").write_text(text, encoding)
    assert [clip.captions for clip in read_annotations(tmp_path).clips] == [("a café opens",)]


def test_a_caption_and_a_file_past_their_limits(tmp_path):
    (sheet := tmp_path / "captions.csv").write_text("video,caption\na.mp4," + "a" * 5001)
    with pytest.raises(InputError, match="row 2 is over the limit of 5000"):
        read_annotations(tmp_path)
    with sheet.open("wb") as file:
        file.truncate(256 * 2**20 + 1)
    with pytest.raises(InputError, match="limit of 256 MB"):
        read_annotations(tmp_path)


@pytest.mark.parametrize(("width", "value"), [(65_537, 1), (1, -70_000)])
def test_imported_features_up_to_their_limits_and_past_them(width, value):
    assert read_vectors(np.full((1, 65_536), -65_504), 1, "x").min() == -65_504
    with pytest.raises(InputError, match="the limit of 655"):
        read_vectors(np.full((1, width), value), 1, "x")
