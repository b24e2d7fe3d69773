"""Turn a dataset's videos and imported streams into its feature store."""

from pathlib import Path

from alsonet.extraction.extract import extract
from alsonet.extraction.settings import ExtractSettings
from stages.common import Paths, run

CACHE = Path("work", ".feature-cache")  # no DVC output, which would be deleted before each run


def main(dataset: str) -> None:
    paths = Paths(dataset)
    settings = ExtractSettings.load(paths.settings("extract"))
    inventory = extract(paths.data, settings, paths.features, CACHE)
    inventory.save(paths.inventory)
    print(f"{dataset}: {len(inventory.usable)} usable clips")
    for reason, clips in inventory.left_out.items():
        print(f"  left out {len(clips)} with {reason}, such as '{clips[0]}'; see {paths.inventory}")


if __name__ == "__main__":
    run(main)
