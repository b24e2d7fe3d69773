"""Build the vocabulary, visual words, verb list and length histograms of the usable clips."""

from alsonet.datasets.copies import count_copies, usable_clips
from alsonet.datasets.folder import read_annotations
from alsonet.datasets.settings import Columns
from alsonet.pipeline.stage_files import Paths, run
from alsonet.store.inventory import Inventory
from alsonet.store.starting_point import StartingPoint
from alsonet.text.corpus import build_corpus
from alsonet.text.settings import CorpusSettings


def main(dataset: str) -> None:
    paths = Paths(dataset)
    inventory, start = Inventory.load(paths.inventory), StartingPoint.load(paths.start)
    annotations = read_annotations(paths.data, Columns.load(paths.settings("columns")))
    clips, settings = (
        usable_clips(annotations, inventory),
        CorpusSettings.load(paths.settings("corpus")),
    )
    corpus = build_corpus(clips, settings, start, inventory.prints)
    corpus = corpus.model_copy(update={"copies": count_copies(annotations, inventory)})
    corpus.save(paths.corpus)
    captions = sum(len(clip.captions) for clip in corpus.train.values())
    print(
        f"{dataset}: {len(corpus.train)} / {len(corpus.val)} / {len(corpus.test)} clips;"
        f" {captions} training captions, {len(corpus.words)} words, {len(corpus.verbs)} verbs"
    )


if __name__ == "__main__":
    run(main)
