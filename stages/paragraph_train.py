"""Train one row of Table 4."""

from pathlib import Path

from alsonet.model.cpu import tune_cpu
from alsonet.paragraph.data.records import ParagraphCorpus
from alsonet.paragraph.settings import ParagraphJob
from alsonet.paragraph.training.fitting import fit_paragraphs
from alsonet.paragraph.training.trainer import ParagraphTrainer
from alsonet.pipeline.live import LiveCurves
from alsonet.pipeline.resuming import finish, resume_file
from alsonet.pipeline.stage_files import Paths, keep_samples_repeatable, read_yaml, run
from alsonet.store.features import Features
from alsonet.training.launch import announce_training, launch, start_accelerator
from alsonet.training.settings import RuntimeSettings


def main(dataset: str, name: str) -> None:
    keep_samples_repeatable(dataset)
    tune_cpu()
    runtime = RuntimeSettings.parse(read_yaml()["runtime"], Path("params.yaml"), ("runtime",))
    if launch(runtime, "stages.paragraph_train", [dataset, name]):
        return
    accelerator, paths = start_accelerator(runtime), Paths(dataset)
    announce_training(accelerator)
    inputs = [paths.settings(f"models/{name}"), paths.corpus, paths.features, paths.word_vectors]
    vectors = Features.load(paths.word_vectors).streams.get("vectors")
    trainer = ParagraphTrainer(
        ParagraphJob.load(paths.settings(f"models/{name}")),
        ParagraphCorpus.load(paths.corpus),
        Features.load(paths.features),
        accelerator,
        None if vectors is None else vectors.vectors,
    )
    resume, live = resume_file(paths, name, inputs, accelerator), LiveCurves(dataset, name)
    model, history = fit_paragraphs(name, trainer, resume, live.update)
    if accelerator.is_main_process:
        model.save(paths.models / name)
        finish(paths, name, history)
        live.close()
    accelerator.end_training()


if __name__ == "__main__":
    run(main)
