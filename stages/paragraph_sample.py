"""Generate the sample of paragraphs."""

from pathlib import Path

from alsonet.paragraph.sample import generate_paragraph_sample
from alsonet.paragraph.settings import ParagraphSampleSettings
from stages.common import Paths, read_yaml, run


def main() -> None:
    values = read_yaml()["dataset"]["sample-paragraphs"]["generate"]
    where = ("dataset", "sample-paragraphs", "generate")
    settings = ParagraphSampleSettings.parse(values, Path("params.yaml"), where)
    generate_paragraph_sample(Paths("sample-paragraphs").data, settings)


if __name__ == "__main__":
    run(main)
