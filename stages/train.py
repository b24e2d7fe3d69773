"""Train one model: the teacher, a variant, or a point of the sweep."""

from pathlib import Path

from alsonet.common.files import write_text
from alsonet.decoding.settings import DecodeSettings
from alsonet.experiments.fitting import fit
from alsonet.model.cpu import tune_cpu
from alsonet.model_folder import SKIPPED, TrainedModel
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.training.launch import launch, start_accelerator
from alsonet.training.settings import Job, RuntimeSettings
from stages.common import Paths, read_yaml, run, write_csv
from stages.training import finish, resume_file


def main(dataset: str, name: str) -> None:
    tune_cpu()
    runtime = RuntimeSettings.parse(read_yaml()["runtime"], Path("params.yaml"), ("runtime",))
    if launch(runtime, "stages.train", [dataset, name]):
        return
    accelerator, paths = start_accelerator(runtime), Paths(dataset)
    job = Job.load(paths.settings(f"models/{name}"))
    features = Features.load(paths.features)
    if job.objective.action_input not in ("both", *features.streams):
        if accelerator.is_main_process:
            reason = f"the dataset has no {job.objective.action_input} stream"
            write_text(paths.models / name / SKIPPED, reason)
            write_csv(paths.curves(name), [{"epoch": 0, "curve": "skipped", "value": 0}])
            print(f"{name}: skipped, {reason}")
        return

    inputs = [
        paths.settings(f"models/{name}"),
        paths.settings("decode"),
        paths.corpus,
        paths.features,
    ]
    teacher = None
    if not job.autoregressive:
        inputs.append(paths.models / "ar")
        teacher = TrainedModel.load(paths.models / "ar", accelerator.device).network
    resume = resume_file(paths, name, inputs, accelerator)
    decode, corpus = DecodeSettings.load(paths.settings("decode")), Corpus.load(paths.corpus)
    model, history = fit(name, job, decode, corpus, features, teacher, accelerator, resume)
    if accelerator.is_main_process:
        model.save(paths.models / name)
        finish(paths, name, history)
    accelerator.end_training()


if __name__ == "__main__":
    run(main)
