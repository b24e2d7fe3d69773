"""Turn a dataset's videos and imported streams into its feature store."""

from alsonet.common.files import write_json
from alsonet.datasets.folder import read_annotations
from alsonet.datasets.settings import Columns
from alsonet.extraction.extract import extract
from alsonet.extraction.settings import ExtractSettings
from alsonet.pipeline.extraction_workers import helpers_for
from alsonet.pipeline.stage_files import CACHE, Paths, keep_samples_repeatable, run
from alsonet.store.features import Features
from alsonet.store.starting_point import StartingPoint


def main(dataset: str) -> None:
    keep_samples_repeatable(dataset)
    paths = Paths(dataset)
    settings = ExtractSettings.load(paths.settings("extract"))
    annotations = read_annotations(paths.data, Columns.load(paths.settings("columns")))
    for note in annotations.notes:
        print(f"note: {note}")
    helpers, start = helpers_for(dataset), StartingPoint.load(paths.start)
    inventory = extract(paths.data, annotations, settings, paths.features, CACHE, helpers, start)
    inventory.save(paths.inventory)
    write_json(paths.backbones, Features.load(paths.features).sources)
    print(f"{dataset}: {len(inventory.usable)} usable clips")
    for line in inventory.report(paths.inventory):
        print(line)


if __name__ == "__main__":
    run(main)
