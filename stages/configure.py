"""Check `params.yaml`, and give each later stage a file of just the settings that it reads.

A change then reruns only the stages whose file it alters.
"""

from alsonet.pipeline.params import PARAMS, Params
from alsonet.pipeline.settings_files import check_tables, write_settings
from alsonet.pipeline.stage_files import read_yaml, run


def main(dataset: str) -> None:
    params = Params.parse(read_yaml(), PARAMS)
    files = params.resolve(dataset)
    check_tables(params.tables, files, read_yaml("dvc.yaml")["stages"])
    write_settings(dataset, files)


if __name__ == "__main__":
    run(main)
