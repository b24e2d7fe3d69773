"""Check `params.yaml`, and give each later paragraph stage just the settings that it reads."""

from alsonet.experiments.params import PARAMS, Params
from alsonet.paragraph.params import resolve_paragraphs
from stages.common import read_yaml, run
from stages.settings_files import write_settings


def main(dataset: str) -> None:
    write_settings(dataset, resolve_paragraphs(Params.parse(read_yaml(), PARAMS), dataset))


if __name__ == "__main__":
    run(main)
