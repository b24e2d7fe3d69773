"""Make a model folder from a training, under the same name or another."""

import shutil

from alsonet.common.files import atomic
from alsonet.pipeline.assembly import assemble
from alsonet.pipeline.stage_files import Paths, run


def main(dataset: str, training: str, new_name: str | None = None) -> None:
    paths = Paths(dataset)
    assemble(paths, training, new_name or training)
    if new_name:
        with atomic(paths.curves(new_name)) as scratch:
            shutil.copyfile(paths.curves(training), scratch)


if __name__ == "__main__":
    run(main)
