"""Generate the sample dataset."""

from pathlib import Path

from alsonet.common.files import digest, write_json
from alsonet.pipeline.stage_files import Paths, read_yaml, run
from alsonet.sample.generate import generate_sample
from alsonet.sample.settings import SampleSettings


def main() -> None:
    values = read_yaml()["dataset"]["sample"]["generate"]
    settings = SampleSettings.parse(values, Path("params.yaml"), ("dataset", "sample", "generate"))
    paths = Paths("sample")
    generate_sample(paths.data, settings)
    write_json(paths.generated, digest([paths.data]))


if __name__ == "__main__":
    run(main)
