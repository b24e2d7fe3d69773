"""Train one model: the teacher, a variant, or a point of the sweep."""

from pathlib import Path

from alsonet.common.files import atomic, write_text
from alsonet.model.cpu import tune_cpu
from alsonet.model.folder import TrainedModel
from alsonet.model.weights import save_weights
from alsonet.pipeline.assembly import assemble
from alsonet.pipeline.fitting import fit
from alsonet.pipeline.live import LiveCurves
from alsonet.pipeline.resuming import finish, resume_file
from alsonet.pipeline.stage_files import (
    TEACHER,
    Paths,
    keep_samples_repeatable,
    read_yaml,
    run,
    write_csv,
)
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.model_files import CARD, LEARNED, SKIPPED, VALIDATION, WEIGHTS
from alsonet.store.starting_point import StartingPoint
from alsonet.training.launch import announce_training, launch, start_accelerator
from alsonet.training.settings import Job, RuntimeSettings


def main(dataset: str, name: str) -> None:
    keep_samples_repeatable(dataset)
    tune_cpu()
    runtime = RuntimeSettings.parse(read_yaml()["runtime"], Path("params.yaml"), ("runtime",))
    if launch(runtime, "stages.train", [dataset, name]):
        return
    accelerator, paths = start_accelerator(runtime), Paths(dataset)
    announce_training(accelerator)
    job = Job.load(paths.settings(f"models/{name}"))
    features = Features.load(paths.features)
    if job.objective.action_input not in ("both", *features.streams):
        if accelerator.is_main_process:
            skip(paths, name, f"the dataset has no {job.objective.action_input} stream")
        return

    inputs, teacher = [paths.settings(f"models/{name}"), paths.corpus, paths.features], None
    if not job.autoregressive:
        inputs.append(paths.weights(TEACHER))
        teacher = TrainedModel.load(paths.weights(TEACHER), accelerator.device).network
    resume = resume_file(paths, name, inputs, accelerator)
    corpus, live = Corpus.load(paths.corpus), LiveCurves(dataset, name)
    folder = StartingPoint.load(paths.start).folder if corpus.started_from else None
    start = TrainedModel.load(folder, accelerator.device) if folder else None
    model, history, score = fit(
        name, job, corpus, features, teacher, accelerator, resume, live.update, start
    )
    if accelerator.is_main_process:
        with atomic(paths.weights(name)) as scratch:
            model.card.save(scratch / CARD)
            save_weights(model.network, scratch / WEIGHTS)
            Learned(prints=corpus.learned).save(scratch / LEARNED)
            if score:
                score.save(scratch / VALIDATION)
        finish(paths, name, history)
        live.close()
        assemble(paths, name, name)  # so that this stage, run alone, leaves a usable model
    accelerator.end_training()


def skip(paths: Paths, name: str, reason: str) -> None:
    write_text(paths.weights(name) / SKIPPED, reason)
    write_csv(paths.curves(name), [{"epoch": 0, "curve": "skipped", "value": 0}])
    assemble(paths, name, name)
    print(f"{name}: skipped, {reason}")


if __name__ == "__main__":
    run(main)
