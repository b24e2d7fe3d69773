"""Check `params.yaml`, and give each later paragraph stage just the settings that it reads."""

from alsonet.pipeline.paragraph_params import resolve_paragraphs
from alsonet.pipeline.params import PARAMS, Params
from alsonet.pipeline.settings_files import write_settings
from alsonet.pipeline.stage_files import read_yaml, run


def main(dataset: str) -> None:
    write_settings(dataset, resolve_paragraphs(Params.parse(read_yaml(), PARAMS), dataset))


if __name__ == "__main__":
    run(main)
