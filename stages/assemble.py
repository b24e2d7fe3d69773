"""Make a model folder, of the training of its name or of another, and put its curves into git."""

import shutil

from alsonet.build.assemble import assemble
from alsonet.common.files import atomic
from alsonet.pipeline.paths import Paths, run


def main(dataset: str, name: str, training: str | None = None) -> None:
    paths = Paths(dataset)
    assemble(paths, name, training or name)
    with atomic(paths.plots / "curves" / f"{name}.csv") as scratch:
        shutil.copyfile(paths.curves(training or name), scratch)


if __name__ == "__main__":
    run(main)
