"""Generate the sample of paragraphs."""

from pathlib import Path

from alsonet.common.files import digest, write_json
from alsonet.paragraph.data.sample import generate_paragraph_sample
from alsonet.paragraph.settings import ParagraphSampleSettings
from alsonet.pipeline.stage_files import Paths, read_yaml, run


def main() -> None:
    values = read_yaml()["dataset"]["sample-paragraphs"]["generate"]
    where = ("dataset", "sample-paragraphs", "generate")
    settings = ParagraphSampleSettings.parse(values, Path("params.yaml"), where)
    paths = Paths("sample-paragraphs")
    generate_paragraph_sample(paths.data, settings)
    write_json(paths.generated, digest([paths.data]))


if __name__ == "__main__":
    run(main)
