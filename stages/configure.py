"""Check `params.yaml`, and give each later stage files of just the settings and code that it uses.

A change then reruns only the stages whose files it alters.
"""

from alsonet.pipeline.code import code_files
from alsonet.pipeline.params import Params, check_tables, resolve_paragraphs
from alsonet.pipeline.paths import Paths, run


def main(dataset: str, kind: str = "clips") -> None:
    params = Params.read()
    files = resolve_paragraphs(params, dataset) if kind == "paragraphs" else params.resolve(dataset)
    check_tables(params.tables)
    Paths(dataset).write_settings(files | code_files())


if __name__ == "__main__":
    run(main)
