"""Make a model folder from a training, under the same name or another."""

import shutil

from alsonet.building.assembly import assemble
from alsonet.building.model_card import write_model_card
from alsonet.common.files import atomic
from alsonet.experiments.stage_files import Paths, run
from alsonet.store.corpus import Corpus
from alsonet.store.model_files import CARD


def main(dataset: str, training: str, new_name: str | None = None) -> None:
    paths, name = Paths(dataset), new_name or training
    assemble(paths, training, paths.settings("decode"), paths.models / name)
    if (paths.models / name / CARD).exists():
        write_model_card(paths.models / name, f"{dataset}/{name}", Corpus.load(paths.corpus))
    if new_name:
        with atomic(paths.curves(new_name)) as scratch:
            shutil.copyfile(paths.curves(training), scratch)


if __name__ == "__main__":
    run(main)
