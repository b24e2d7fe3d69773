"""Generate the sample dataset."""

from pathlib import Path

from alsonet.sample.generate import generate_sample
from alsonet.sample.settings import SampleSettings
from stages.common import Paths, read_yaml, run


def main() -> None:
    values = read_yaml()["dataset"]["sample"]["generate"]
    settings = SampleSettings.parse(values, Path("params.yaml"), ("dataset", "sample", "generate"))
    generate_sample(Paths("sample").data, settings)


if __name__ == "__main__":
    run(main)
