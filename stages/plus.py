"""Make `alsonet-plus`: `alsonet`, with the phrasebook that its decoder consults."""

from alsonet.building.plus import write_plus
from alsonet.experiments.stage_files import Paths, keep_samples_repeatable, run


def main(dataset: str) -> None:
    keep_samples_repeatable(dataset)
    paths = Paths(dataset)
    write_plus(paths, paths.models / "alsonet", paths.models / "alsonet-plus")


if __name__ == "__main__":
    run(main)
