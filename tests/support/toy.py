"""Three scenes, and a captioner that has learnt them."""

from types import SimpleNamespace

import numpy as np
from accelerate import Accelerator
from media import features_of, write_video
from tiny import TEACHER_JOB, job_with

from alsonet.build.networks import fit
from alsonet.data.clips import Clip
from alsonet.data.corpus import build_corpus
from alsonet.data.settings import CorpusSettings
from alsonet.features.backbones.loading import load_backbone
from alsonet.plus.fitting import calibrated, make_plus
from alsonet.plus.gathering import gather_texts
from alsonet.plus.model import PlusModel
from alsonet.plus.neighbours import Neighbours
from alsonet.store.features import Features, Stream
from alsonet.store.learned import Learned
from alsonet.store.model_folder import LEARNED
from alsonet.store.recipes import Recipe
from alsonet.training.settings import TrainSettings

CAPTIONS = {"red": "a man is running", "green": "a dog is swimming", "blue": "the woman is singing"}


def scene(name, frames=10, height=32, width=48):
    """A bright bar that crosses a coloured ground each second, a step in each two frames."""
    pixels = np.full((frames, height, width, 3), 40, np.uint8)
    pixels[..., list(CAPTIONS).index(name)] = 200
    for number, picture in enumerate(pixels):
        left = number % 10 // 2 * width // 6
        picture[: height // 4, left : left + width // 6] = 230
    return pixels


def train_toy(folder, image_model):
    videos = {name: write_video(folder / f"{name}.mp4", scene(name)) for name in CAPTIONS}
    clips = [
        Clip(f"{name}{number}", "val" if number == 0 else "train", (text,) * 4)
        for name, text in CAPTIONS.items()
        for number in range(3)
    ]
    corpus = build_corpus(clips, CorpusSettings(max_length=6))
    recipes = {
        "appearance": Recipe(backbone=str(image_model), rows=4, precision="float32"),
        "motion": Recipe(backbone="flow", rows=4),
    }
    rows = {s: features_of(load_backbone(s, r), videos.values()) for s, r in recipes.items()}
    numbers = {clip.name: number // 3 for number, clip in enumerate(clips)}
    features = Features(numbers, {s: Stream.of(found) for s, found in rows.items()}, recipes)

    settings, teacher = TrainSettings(epochs=1, min_epoch_steps=80, learning_rate=0.01), None
    for name, job in [("ar", TEACHER_JOB), ("model", job_with())]:
        job = job.model_copy(update={"train": settings})
        model, *_ = fit("x", job, corpus, features, teacher, Accelerator(cpu=True))
        if teacher is not None:
            neighbours = Neighbours.fit(corpus, features, job.network.frames)
            model = PlusModel(model.config, model.network, teacher).with_neighbours(neighbours)
        model.save(folder / name)
        Learned(prints=corpus.learned).save(folder / name / LEARNED)
        teacher = model.network
    texts = gather_texts(clips, corpus.train, corpus.max_length, None)
    calibrated(make_plus(model, texts, corpus, features), corpus, features)[0].save(folder / "plus")
    by_clip = {name: {s: rows[s][n] for s in rows} for n, name in enumerate(CAPTIONS)}
    return SimpleNamespace(
        model=folder / "model", plus=folder / "plus", ar=folder / "ar", videos=videos, rows=by_clip
    )


def write_dataset(folder, backbone):
    """Five clips of each scene, and `small.yaml` with settings that train in seconds."""
    rows = ["video,caption,split", "gone,a dog runs,train"]
    (folder / "videos").mkdir()
    for name, caption in CAPTIONS.items():
        for number, split in enumerate(["train", "train", "train", "val", "test"]):
            write_video(folder / f"videos/{name}{number}.mp4", scene(name, 10 + number))
            rows.append(f"{name}{number},{caption},{split}")
    (folder / "captions.csv").write_text("\n".join(rows))
    (folder / "small.yaml").write_text(
        f"extract: {{appearance: {backbone}, precision: float32}}\n"
        "network: {width: 16, heads: 2, feed_forward: 16}\n"
        "train: {epochs: 2, min_epoch_steps: 1, captions_per_clip: 1}\n"
        "lessons: {captions: 40, inputs: 500}\n"
        "distil: {topics: 8, epochs: 1, epoch_steps: 120, batch_size: 16, learning_rate: 0.01,"
        " network: {width: 24, feed_forward: 24}}\n"
    )
    return folder
