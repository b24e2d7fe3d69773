"""From annotations, videos and VLTinT's files to a paragraph corpus and its streams."""

import json
import shutil

import numpy as np
import pytest
from media import features_of, noisy_frames, write_video

from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.features.backbones.loading import load_backbone
from alsonet.paragraph.agents import PersonDetector
from alsonet.paragraph.corpus import build_paragraph_corpus
from alsonet.paragraph.settings import StreamSettings, TextSettings
from alsonet.paragraph.streams import PROMPT, ParagraphStreams, nearest_words
from alsonet.store.features import Features
from alsonet.store.recipes import Recipe
from alsonet.video.frames import even_frames

SIGLIP = StreamSettings().image_text
STORY = {
    "duration": 10,
    "timestamps": [[8, 6], [1, 1], [2, 3], [0, 10.01]],
    "sentences": ["Then he jumps.", "A dog sits, too.", " ", "A man runs."],
}
NAMES = {"train": ["v_a", "v_b"], "val": ["v_c", "v_d"]}


@pytest.fixture
def folder(tmp_path):
    """Four snippets a video, in VLTinT's published layout."""
    folder = tmp_path / "data"
    people = [[], [[1, 2, 3], [4, 5, 6]], [], [[7, 8, 9]]]
    files = {f"{split}.json": dict.fromkeys(names, STORY) for split, names in NAMES.items()}
    for name in NAMES["train"] + NAMES["val"]:
        flat = name == "v_b"
        rows = [[n, 0] if flat else [[n, 0]] for n in range(4)]
        files[f"c3d_env/{name}.json"] = {"video_features": [{"features": row} for row in rows]}
        agents = [{"features": [] if name == "v_a" else found} for found in people]
        files[f"c3d_agent/{name}.json"] = {"video_features": agents}
        files[f"lang_feature/{name}.json"] = [["zebra", "Dog", "man", "he"], ["man"], [], ["he"]]
    files |= {f"sent_feature/{name}.json": [[n, n] for n in range(4)] for name in NAMES["train"]}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


def extract(folder, **changes):
    settings = StreamSettings(**{"snippets": 4, "scene_words": 2, "image_text": "none"} | changes)
    stores = [folder.parent / name for name in ("features.h5", "words.h5")]
    streams = ParagraphStreams(folder, settings, folder.parent / "cache")
    corpus, inventory = streams.write(read_annotations(folder), TextSettings(), *stores)
    return corpus, Features.load(stores[0]), inventory


def test_events_are_put_in_time_order_with_their_punctuation(folder):
    corpus = build_paragraph_corpus(read_annotations(folder).clips, TextSettings())
    events = corpus.train["v_a"].events
    assert [(e.number, e.start, e.end) for e in events] == [(3, 0, 1), (1, 0.1, 0.1), (0, 0.6, 0.8)]
    assert corpus.vocabulary.decode(events[1].tokens) == ("a", "dog", "sits", ",", "too", ".")
    assert [corpus.verbs[verb] for event in events for verb in event.verbs] == [
        "run",
        "sit",
        "jump",
    ]
    assert corpus.reported["v_c"].references == ["Then he jumps. A dog sits, too. A man runs."]
    assert not any(event.tokens or event.verbs for event in corpus.val["v_c"].events)


def test_published_files_import_and_sentences_follow_their_events(folder):
    corpus, features, _ = extract(folder)
    for name in ("v_a", "v_b"):
        assert features.vectors("environment", name).tolist() == [[n, 0] for n in range(4)]
    assert features.vectors("agents", "v_a").shape == (0, 4)
    assert features.vectors("agents", "v_b").tolist() == [[1, 1, 2, 3], [1, 4, 5, 6], [3, 7, 8, 9]]
    words = [corpus.vocabulary.decode(row) for row in features.vectors("scene_words", "v_c")]
    assert words == [("dog", "man"), ("man",), (), ("he",)]
    assert features.vectors("sentences", "v_a")[:, 0].tolist() == [3, 1, 0]


@pytest.mark.parametrize(
    ("change", "gone"),
    [
        ({"motion": "none"}, "environment"),
        ({"detector": "none"}, "agents"),
        ({"scene_words": 0}, "scene_words"),
        ({"sentence_vectors": False}, "sentences"),
    ],
)
def test_a_stream_can_be_switched_off(folder, change, gone):
    every = {"environment", "agents", "scene_words", "sentences"}
    assert extract(folder, **change)[1].streams.keys() == every - {gone}


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("c3d_env", '{"video_features": [', "v_b.json: .*cut short"),
        ("c3d_env", '{"video_features": []}', "v_b.json: 0 snippets"),
        ("c3d_env", json.dumps({"video_features": [{"features": [1]}] * 4}), "1 wide for v_b"),
        ("c3d_agent", json.dumps({"video_features": [{"features": [[np.nan]]}] * 4}), "NaN"),
        ("c3d_agent", "[]", "v_b.json: not VLTinT's layout"),
        ("lang_feature", "[1, 2, 3, 4]", "v_b.json: not VLTinT's layout"),
        ("sent_feature", "[[1, 2]]", "v_b.json: 1 sentences, but there is an event 4"),
    ],
)
def test_a_bad_published_file_is_named(folder, file, content, cause):
    (folder / file / "v_b.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        extract(folder)


def test_the_environment_comes_from_video_and_a_missing_one_is_listed(folder, image_model):
    shutil.rmtree(folder / "c3d_env")
    (folder / "videos").mkdir()
    for name, frames in {"a": 6, "b": 7, "c": 8, "d": 9, "f": 6}.items():
        write_video(folder / f"videos/{name}.mp4", noisy_frames(frames))
    (folder / "test.json").write_text(json.dumps({"v_e": STORY, "v_f": STORY}))
    _, features, inventory = extract(folder, motion="flow", appearance=str(image_model))
    assert [features.vectors(s, "v_d").shape for s in ("appearance", "motion")] == [
        (4, 24),
        (4, 214),
    ]
    assert inventory.left_out["no video"] == ["v_e"]
    assert inventory.left_out["a copy in another split"] == ["v_f"]


@pytest.mark.slow
def test_people_and_scene_words_fit_real_clips(real_data, tmp_path):
    videos = {path.stem: path for path in (real_data / "msvd-clips/videos").iterdir()}
    clips = {
        "c_-eFL7Sfw4_19_35": ("motorcycle", True),
        "bxDlC7YV5is_0_12": ("piano", True),
        "0vmoZEaN_-o_5_21": ("watermelon", False),
        "4PcL6-mjRNk_47_55": ("dog", False),
    }
    detector, words = (
        PersonDetector(StreamSettings().detector),
        [word for word, _ in clips.values()],
    )
    vectors = ParagraphStreams(tmp_path, StreamSettings(), tmp_path).embed(
        list(map(PROMPT.format, words))
    )
    backbone = load_backbone("appearance", Recipe(backbone=SIGLIP, rows=1, precision="float32"))
    for name, (word, has_people) in clips.items():
        (frame,), (vector,) = even_frames(videos[name], 1), features_of(backbone, [videos[name]])
        assert bool(len(detector.find(frame))) == has_people
        assert words[nearest_words(vector, vectors, 1).item()] == word
