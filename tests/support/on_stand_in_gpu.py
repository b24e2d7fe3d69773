"""Train and decode on the stand-in GPU. Run it with a folder, for what comes of each case."""

import json
import os
import sys
import traceback
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import torch
from accelerate import Accelerator
from stand_in_gpu import CPU, GPU
from tiny import SHAPE, as_plus, job_with

from alsonet.captioning.benchmark import lifelike_model
from alsonet.captioning.loaded_model import load_model
from alsonet.data.clips import Clip
from alsonet.data.synthetic import synthetic_dataset
from alsonet.decoding.verbs import ChosenVerb
from alsonet.distilled.settings import StudentJob, StudentNetwork, StudentSettings, student_weights
from alsonet.distilled.training import fit_student
from alsonet.plus.fitting import make_plus
from alsonet.plus.gathering import gather_texts
from alsonet.store.corpus import FIRST_WORD
from alsonet.training.loop import train
from alsonet.training.settings import ObjectiveSettings
from scripts.trial_trainings import ALSONET, KINDS, synthetic_lessons

FOLDER = Path(sys.argv[1])
CORPUS, FEATURES = synthetic_dataset(SHAPE)
VERBS = [ChosenVerb(0, (FIRST_WORD, FIRST_WORD + 1)), ChosenVerb(None, (FIRST_WORD + 2,))]


def trained(kind):
    """Two steps and a validation, and then the same after resuming."""
    for epochs in (1, 2):
        trial = KINDS[kind](Accelerator(), epochs, 0.1)
        trial.trainer.plan = lambda epoch, plan=trial.trainer.plan: plan(epoch)[:2]
        history = train(trial.trainer, trial.validation, FOLDER / f"{kind}.pt")
    devices = {str(weight.device) for weight in trial.trainer.objective.state_dict().values()}
    return {"epochs": len(history), "devices": sorted(devices)}


def save_models():
    """Each is made on the device, as it is where there is a GPU."""
    (model := as_plus(lifelike_model(job_with(), CORPUS, FEATURES, GPU))).save(FOLDER / "alsonet")
    clips = [
        Clip(name, "train", tuple(" ".join(CORPUS.vocabulary.decode(c)) for c in clip.captions))
        for name, clip in CORPUS.train.items()
    ]
    texts = gather_texts(clips, CORPUS.train, CORPUS.max_length, None)
    make_plus(model, texts, CORPUS, FEATURES).save(FOLDER / "phrasebook")
    make_plus(model, texts, CORPUS, FEATURES, "phrasebook").save(FOLDER / "neighbours")
    network = StudentNetwork(width=12, feed_forward=8)
    student = StudentSettings(network=network, topics=4, epochs=1, epoch_steps=1, batch_size=8)
    objective = ObjectiveSettings(weights=student_weights(ALSONET, student.true_score))
    job, lessons = (
        StudentJob(student=student, objective=objective),
        synthetic_lessons(CORPUS, FEATURES, 3, 16),
    )
    fit_student("x", job, lessons, CORPUS, FEATURES, Accelerator())[0].save(FOLDER / "distilled")


@cache
def generator_of(model, device):
    loaded = load_model(FOLDER / model, device)
    assert loaded.network.device == loaded.teacher.device == device
    return loaded.generator()


def decoded(model, decoder, verbs=()):
    """The CPU's captions, and the device's."""
    clips = FEATURES.take(list(CORPUS.test)[:3], 3)
    return [
        [each.text for each in generator_of(model, device).generate(clips, decoder, True, verbs)]
        for device in (CPU, GPU)
    ]


def with_batches_left_behind(case):
    def stay(array, _):
        return torch.from_numpy(array)

    with (
        patch("alsonet.model.packing.to_device", stay),
        patch("alsonet.decoding.networks.to_device", stay),
    ):
        return case()


def cases():
    yield from ((f"train {kind}", partial(trained, kind)) for kind in KINDS)
    save_models()
    for model in ("alsonet", "distilled", "neighbours", "phrasebook"):
        for decoder in generator_of(model, CPU).decoders:
            if model in ("alsonet", "distilled") or decoder == "consensus":
                yield f"{model} {decoder}", partial(decoded, model, decoder)
                yield f"{model} {decoder} with verbs", partial(decoded, model, decoder, VERBS)
    (FOLDER / "alsonet.pt").unlink()
    for name, case in [
        ("training", partial(trained, "alsonet")),
        ("decoding", partial(decoded, "alsonet", "npd")),
    ]:
        yield f"misplaced in {name}", partial(with_batches_left_behind, case)
    names = {"torch": torch, "cpu": torch.ones(2), "gpu": torch.ones(2, device=GPU)}
    for expression in sys.argv[2:]:
        yield expression, partial(eval, f"({expression}).tolist()", names)


def outcome(case):
    try:
        return case()
    except Exception:
        return traceback.format_exc()


os.environ["ACCELERATE_TORCH_DEVICE"] = str(GPU)
outcomes = {name: outcome(case) for name, case in cases()}
(FOLDER / "outcomes.json").write_text(json.dumps(outcomes))
