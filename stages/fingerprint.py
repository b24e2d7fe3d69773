"""Hash a dataset's files, through any links, its backbones, and the model that it starts from."""

from alsonet.common.files import write_json
from alsonet.pipeline.fingerprints import update_backbones, update_fingerprints
from alsonet.pipeline.params import PARAMS, Params
from alsonet.pipeline.stage_files import SAMPLES, Paths, read_yaml, run
from alsonet.pipeline.starting import find_starting_point


def main(dataset: str) -> None:
    paths = Paths(dataset)
    paths.require_data()
    params = read_yaml()
    update_backbones(Params.parse(params, PARAMS), paths)
    find_starting_point(params, paths).save(paths.start)
    if dataset in SAMPLES:  # its own stage, which may not have run yet, writes its hash
        write_json(paths.fingerprints, {})
    else:
        update_fingerprints(paths.data, paths.fingerprints)


if __name__ == "__main__":
    run(main)
