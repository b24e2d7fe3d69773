"""Check `params.yaml`, and give each later stage a file of just the settings that it reads.

A change then reruns only the stages whose file it alters.
"""

from alsonet.experiments.params import Params, check_tables, resolve_paragraphs, write_settings
from alsonet.experiments.stage_files import read_yaml, run


def main(dataset: str, kind: str = "clips") -> None:
    params = Params.read()
    if kind == "paragraphs":
        write_settings(dataset, resolve_paragraphs(params, dataset))
    else:
        check_tables(
            params.tables, files := params.resolve(dataset), read_yaml("dvc.yaml")["stages"]
        )
        write_settings(dataset, files)


if __name__ == "__main__":
    run(main)
