"""Make a model folder from the training of its name, or from another."""

import shutil

from alsonet.build.assemble import assemble
from alsonet.common.files import atomic
from alsonet.pipeline.paths import Paths, run


def main(dataset: str, name: str, training: str | None = None) -> None:
    paths = Paths(dataset)
    assemble(paths, name, training or name)
    if training:
        with atomic(paths.curves(name)) as scratch:
            shutil.copyfile(paths.curves(training), scratch)


if __name__ == "__main__":
    run(main)
