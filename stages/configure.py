"""Check `params.yaml`, and give each later stage a file of just the settings that it reads.

A change then reruns only the stages whose file it alters.
"""

from alsonet.pipeline.params import Params, check_tables, resolve_paragraphs
from alsonet.pipeline.paths import Paths, read_yaml, run


def main(dataset: str, kind: str = "clips") -> None:
    params = Params.read()
    if kind == "paragraphs":
        Paths(dataset).write_settings(resolve_paragraphs(params, dataset))
    else:
        check_tables(
            params.tables, files := params.resolve(dataset), read_yaml("dvc.yaml")["stages"]
        )
        Paths(dataset).write_settings(files)


if __name__ == "__main__":
    run(main)
