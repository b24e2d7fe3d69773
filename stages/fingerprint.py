"""Hash a dataset's files, through any links, its backbones, and the model that it starts from."""

from alsonet.building.settings import DatasetSettings
from alsonet.building.starting import find_starting_point
from alsonet.common.files import write_json
from alsonet.experiments.fingerprints import update_backbones, update_fingerprints
from alsonet.experiments.params import Params
from alsonet.experiments.stage_files import SAMPLES, Paths, run


def main(dataset: str) -> None:
    paths = Paths(dataset)
    paths.require_data()
    params = Params.read()
    update_backbones(params, paths)
    own = DatasetSettings() if dataset in params.paragraph_datasets else params.of(dataset)
    find_starting_point(own.train.start_from, [paths.models, paths.work]).save(paths.start)
    if dataset in SAMPLES:  # its own stage, which may not have run yet, writes its hash
        write_json(paths.fingerprints, {})
    else:
        update_fingerprints(paths.data, paths.fingerprints, own.columns)


if __name__ == "__main__":
    run(main)
