"""Train one row of Table 4."""

from collections.abc import Callable

from accelerate import Accelerator

from alsonet.experiments.stage_files import Paths, read_yaml, run
from alsonet.experiments.trainings import run_training
from alsonet.paragraph.data.records import ParagraphCorpus
from alsonet.paragraph.settings import ParagraphJob
from alsonet.paragraph.training.fitting import fit_paragraphs
from alsonet.paragraph.training.trainer import ParagraphTrainer
from alsonet.store.features import Features
from alsonet.training.launch import announce_training
from alsonet.training.loop import History, resuming


def main(dataset: str, name: str) -> None:
    paths = Paths(dataset)
    job = ParagraphJob.load(paths.settings(f"models/{name}"))

    def train(accelerator: Accelerator, on_epoch: Callable[[History], object]) -> History:
        announce_training(accelerator)
        corpus, features = ParagraphCorpus.load(paths.corpus), Features.load(paths.features)
        words = Features.load(paths.word_vectors).streams.get("vectors")
        trainer = ParagraphTrainer(
            job, corpus, features, accelerator, words.vectors if words else None
        )
        inputs = [paths.corpus, paths.features, paths.word_vectors]
        with resuming(paths.resume_folder(name), job, inputs, accelerator) as resume_file:
            model, history = fit_paragraphs(name, trainer, resume_file, on_epoch)
            if accelerator.is_main_process:
                model.save(paths.models / name)
        return history

    run_training("stages.paragraph_train", dataset, name, read_yaml()["runtime"], train)


if __name__ == "__main__":
    run(main)
