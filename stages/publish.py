"""Publish the sweep's model at the current lambda2 as `alsonet`, so that it trains only once."""

import shutil

from alsonet.common.files import atomic
from stages.common import Paths, run


def main(dataset: str, source: str) -> None:
    paths = Paths(dataset)
    with atomic(paths.models / "alsonet") as scratch:
        shutil.copytree(paths.models / source, scratch, copy_function=shutil.copyfile)
    with atomic(paths.curves("alsonet")) as scratch:
        shutil.copyfile(paths.curves(source), scratch)


if __name__ == "__main__":
    run(main)
