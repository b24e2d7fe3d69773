import json
import shutil

import h5py
import numpy as np
import pytest
from media import noisy_frames, write_video

from alsonet.common.errors import InputError
from alsonet.common.files import digest
from alsonet.data.annotations import read_annotations
from alsonet.data.sample import generate_sample
from alsonet.data.settings import SampleSettings
from alsonet.features.backbones import embedding
from alsonet.features.extract import extract
from alsonet.features.settings import ExtractSettings
from alsonet.store.features import Features

SMALL = SampleSettings(train_clips=4, val_clips=2, test_clips=2, captions_per_clip=2)
CLIPS = [f"clip{number:04}" for number in range(1, 9)]


@pytest.fixture
def data(tmp_path):
    generate_sample(tmp_path / "data", SMALL)
    return tmp_path / "data"


def run(data, **settings):
    store = data.parent / "features.h5"
    settings = ExtractSettings(**{"appearance": "none", **settings})
    inventory = extract(data, read_annotations(data), settings, store, data.parent / "cache")
    return inventory, Features.load(store)


def write_npy(data, arrays):
    (data / "motion").mkdir()
    for name, array in arrays.items():
        np.save(data / "motion" / name, array)


def test_the_sample_is_seeded(data, tmp_path):
    generate_sample(tmp_path / "again", SMALL)
    generate_sample(tmp_path / "other", SMALL.model_copy(update={"seed": 1}))
    assert digest([data]) == digest([tmp_path / "again"]) != digest([tmp_path / "other"])


def test_both_streams_are_computed_and_the_data_is_untouched(data, image_model):
    before = digest([data]), sorted(data.rglob("*"))
    inventory, features = run(data, appearance=str(image_model), rows=3, min_flow_rows=5)
    assert [len(features.vectors(s, CLIPS[0])) for s in ("appearance", "motion")] == [3, 5]
    assert inventory.usable == CLIPS
    assert features.take(CLIPS, 3)["appearance"].shape == (8, 3, 24)
    assert features.recipes["motion"].backbone == "flow"
    assert (digest([data]), sorted(data.rglob("*"))) == before


def test_clips_that_lack_something_are_listed_not_filled(data):
    (data / "videos" / "clip0002.mp4").rename(data / "videos" / "stranger.MP4")
    with h5py.File(data / "appearance.h5", "w") as file:
        file["max_len"] = 60
        for number in (1, 2, 4, 5, 6, 7, 8):
            file[f"vid{number}"] = np.full(5, number, np.float64)
    inventory, features = run(data, appearance="auto")
    assert inventory.left_out == {
        "no captions": ["stranger"],
        "no video": ["clip0002"],
        "no appearance": ["clip0003"],
    }
    assert list(features.clip_numbers) == inventory.usable == [CLIPS[0], *CLIPS[3:]]
    assert features.take(["clip0004"], 2)["appearance"].tolist() == [[[4] * 5] * 2]


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("caf\u00e9 1", "cafe\u0301 1"),
        ("cafe\u0301 1", "caf\u00e9 1"),
        ("take.2.MP4", "take.2"),
        ("C:\\clips\\a.mp4", "a"),
        ("Video7", "Video7"),
    ],
)
def test_a_name_matches_however_it_is_spelt(data, written, stored):
    (data / "youtube_mapping.txt").unlink()
    splits = {"train": [written, CLIPS[1]], "val": CLIPS[2:4], "test": CLIPS[4:5]}
    for split, names in splits.items():
        lines = "".join(f"{name}\ta ball\n" for name in names)
        (data / f"sents_{split}_lc_nopunc.txt").write_text(lines)
    (data / "videos" / "clip0001.mp4").rename(data / "videos" / f"{stored}.mp4")
    with h5py.File(data / "appearance.h5", "w") as file:
        file.update(dict.fromkeys([stored, *CLIPS], np.ones(3)))
    assert len(run(data, appearance="auto")[0].usable) == 5


def test_a_stream_is_imported_unless_a_setting_names_its_backbone(data):
    write_npy(data, dict.fromkeys(CLIPS, np.arange(100.0).reshape(100, 1, 1, 1) * np.ones(3)))
    _, imported = run(data, max_imported_rows=4)
    assert imported.recipes["motion"].backbone is None
    assert imported.take(CLIPS[:1], 4)["motion"][0, :, 0].tolist() == [12, 37, 62, 87]
    assert run(data, motion="flow")[1].recipes["motion"].backbone == "flow"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.full((2, 3), np.nan), "NaN"),
        (np.ones((2, 4)), "4 wide, but earlier clips are 3"),
        (np.ones((0, 3)), "shape"),
        (np.ones((2, 2, 3)), "shape"),
        (np.full((2, 3), 1e6), "limit"),
        (np.array([{"pickled": 1}]), "not a whole numeric array"),
        (np.array(["text"]), "not numbers"),
    ],
)
def test_bad_features_name_the_file_and_the_cause(data, bad, cause):
    write_npy(data, dict.fromkeys(CLIPS, np.ones((2, 3))) | {"clip0003": bad})
    with pytest.raises(InputError, match=f"clip0003.npy: .*{cause}"):
        run(data)
    assert not (data.parent / "features.h5").exists()


def test_features_of_other_clips_and_a_broken_store_are_refused(data):
    write_npy(data, {"unrelated": np.ones(3)})
    with pytest.raises(InputError, match="motion: matches no clip; it holds 'unrelated'"):
        run(data)
    shutil.rmtree(data / "motion")
    (data / "motion.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    with pytest.raises(InputError, match=r"motion.h5: not HDF5, or cut short"):
        run(data)


def test_an_unreadable_video_stops_the_run_unless_it_may_be_skipped(data):
    (data / "videos" / "clip0002.mp4").write_bytes(b"")
    with pytest.raises(InputError, match=r"clip0002.mp4: the file is empty"):
        run(data)
    assert run(data, skip_unreadable=True)[0].left_out == {"an unreadable video": ["clip0002"]}


def test_no_finished_clip_is_done_again(data, monkeypatch):
    read, seen, stop_at = embedding.read_footage, [], {"clip0006"}

    def watched(path):
        if path.stem in stop_at:
            raise KeyboardInterrupt
        seen.append(path.stem)
        return read(path)

    def clips_read(rows=8):
        seen.clear()
        run(data, rows=rows)
        return sorted(seen)

    monkeypatch.setattr(embedding, "read_footage", watched)
    (data / "videos" / "clip0001.mp4").rename(data / "later.mp4")
    with pytest.raises(KeyboardInterrupt):
        run(data, rows=8)
    stop_at.clear()
    assert clips_read() == CLIPS[5:]
    (data / "later.mp4").rename(data / "videos" / "clip0001.mp4")
    write_video(data / "videos" / "clip0003.mp4", noisy_frames(5))
    assert clips_read() == ["clip0001", "clip0003"]
    assert clips_read(rows=9) == CLIPS


def test_a_video_is_read_once_and_only_for_the_streams_that_it_lacks(
    data, image_model, monkeypatch
):
    read, seen = embedding.read_clips, []

    def watched(backbones, footage, threads):
        seen.append(list(backbones))
        return read(backbones, footage)

    monkeypatch.setattr(embedding, "read_clips", watched)
    run(data, appearance=str(image_model))
    assert seen == [["appearance", "motion"]] * 8
    run(data, appearance=str(image_model), image_size=16)
    assert seen[8:] == [["appearance"]] * 8


def test_the_store_says_which_arithmetic_made_it(data, siglip_model):
    for precision, arithmetic in [("auto", "int8"), ("float32", "float32")]:
        _, features = run(data, appearance=str(siglip_model), precision=precision)
        source = f"{siglip_model.name} in {arithmetic}"
        assert features.sources == {"appearance": source, "motion": "flow"}
        assert features.recipes["appearance"].precision == precision


def test_a_missing_dataset_and_an_empty_split_are_named(data):
    with pytest.raises(InputError, match="absent: no such dataset folder"):
        run(data / "absent")
    for clip in CLIPS[4:6]:
        (data / "videos" / f"{clip}.mp4").unlink()
    with pytest.raises(InputError, match="0 val clip"):
        run(data)


def write_published(data, first_id):
    (data / "feats").mkdir()
    for name in ("image_R101_fixed60", "motion_resnext101_kinetics_fixed60", "audio_vggish"):
        with h5py.File(data / "feats" / f"{name}.hdf5", "w") as file:
            file["max_len"] = 60
            file.update({f"video{n + first_id}": np.full((3, 4), n) for n in range(8)})


def test_published_files_import_through_their_own_name_map(data):
    write_published(data, first_id=0)
    with pytest.raises(InputError, match=r"matches no clip.*msvd_mapping.txt"):
        run(data, appearance="auto")
    (data / "msvd_mapping.txt").write_text("".join(f"{c} video{n}\n" for n, c in enumerate(CLIPS)))
    _, features = run(data, appearance="auto")
    for rows in features.take(CLIPS, 1).values():
        assert rows[:, 0, 0].tolist() == list(range(8))
    assert features.sources["appearance"] == "imported from image_R101_fixed60.hdf5"


def test_features_that_count_from_1_under_a_map_from_0_are_refused(data):
    write_published(data, first_id=1)
    (data / "msvd_mapping.txt").write_text("".join(f"{c} video{n}\n" for n, c in enumerate(CLIPS)))
    with pytest.raises(InputError, match="video8 is not in the name map"):
        run(data)


def test_categories_are_those_of_the_training_clips(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    clips = {"a": ("train", 7), "b": ("train", 2), "c": ("validate", 7), "d": ("validate", 5)}
    videos = [{"video_id": n, "split": s, "category": c} for n, (s, c) in clips.items()]
    sentences = [{"video_id": name, "caption": "a dog"} for name in clips]
    (data / "info.json").write_text(json.dumps({"videos": videos, "sentences": sentences}))
    write_npy(data, dict.fromkeys(clips, np.ones(3)))
    _, features = run(data)
    assert features.take("abcd", 1)["category"][:, 0].tolist() == [
        [0, 1],
        [1, 0],
        [0, 1],
        [0.5] * 2,
    ]
    assert (features.widths, features.category_count) == ({"motion": 3}, 2)
    assert run(data, categories=False)[1].category_count == 0


def test_text_alone_needs_a_text_tower(data, image_model):
    with pytest.raises(InputError, match="has only text, so"):
        run(data, appearance=str(image_model), from_text=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda vectors: vectors, None),
        (lambda vectors: vectors[:, :5], "it is 5 wide, not 24"),
        (lambda vectors: -vectors, "their cosine is -"),
        (lambda vectors: 3 * vectors, "have the length"),
    ],
)
def test_a_named_backbone_is_checked_on_a_video(data, image_model, change, cause):
    _, computed = run(data, appearance=str(image_model), motion="none", precision="float32")
    with h5py.File(data / "appearance.h5", "w") as file:
        for clip in CLIPS:
            file[clip] = change(computed.vectors("appearance", clip))
    claim = {"appearance": "auto", "motion": "none", "imported_appearance": str(image_model)}
    if cause:
        with pytest.raises(InputError, match=f"appearance.h5: not made by .*{cause}"):
            run(data, **claim)
    else:
        recipe = run(data, **claim)[1].recipes["appearance"]
        assert (recipe.backbone, recipe.file) == (str(image_model), "appearance.h5")
