"""Build the corpus of a dataset's usable clips."""

from alsonet.building.corpus import make_corpus
from alsonet.datasets.columns import Columns
from alsonet.experiments.stage_files import Paths, run
from alsonet.text.settings import CorpusSettings


def main(dataset: str) -> None:
    paths = Paths(dataset)
    columns = Columns.load(paths.settings("columns"))
    make_corpus(paths, columns, CorpusSettings.load(paths.settings("corpus")))


if __name__ == "__main__":
    run(main)
