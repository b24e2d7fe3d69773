"""Hash a dataset's files, through any links."""

from alsonet.common.files import write_json
from alsonet.pipeline.fingerprints import update_fingerprints
from alsonet.pipeline.stage_files import SAMPLES, Paths, run


def main(dataset: str) -> None:
    paths = Paths(dataset)
    paths.require_data()
    if dataset in SAMPLES:  # its own stage, which may not have run yet, writes its hash
        write_json(paths.fingerprints, {})
    else:
        update_fingerprints(paths.data, paths.fingerprints)


if __name__ == "__main__":
    run(main)
