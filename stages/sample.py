"""Generate one of the two samples."""

from pathlib import Path

from alsonet.common.files import digest, write_json
from alsonet.data.sample import generate_sample
from alsonet.data.settings import SampleSettings
from alsonet.paragraph.sample import generate_paragraph_sample
from alsonet.paragraph.settings import ParagraphSampleSettings
from alsonet.pipeline.paths import Paths, read_yaml, run


def main(name: str = "sample") -> None:
    paths, values = Paths(name), read_yaml().get("dataset", {}).get(name, {}).get("generate")
    where = Path("params.yaml"), ("dataset", name, "generate")
    if name == "sample":
        generate_sample(paths.data, SampleSettings.parse(values, *where))
    else:
        generate_paragraph_sample(paths.data, ParagraphSampleSettings.parse(values, *where))
    write_json(paths.generated, digest([paths.data]))


if __name__ == "__main__":
    run(main)
