"""Tag and embed the training captions, for `alsonet-plus` and the row `retrieval-text`."""

from functools import partial

from alsonet.consensus.settings import PlusSettings
from alsonet.datasets.copies import with_splits
from alsonet.datasets.folder import read_annotations
from alsonet.datasets.settings import Columns
from alsonet.extraction.text_tower import TextTower
from alsonet.pipeline.stage_files import CACHE, Paths, run
from alsonet.pipeline.texts import gather_texts, left_out_notes, with_inherited
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.inventory import Inventory
from alsonet.store.model_files import TEXTS
from alsonet.store.starting_point import StartingPoint
from alsonet.store.texts import Texts


def main(dataset: str) -> None:
    paths = Paths(dataset)
    corpus, settings = Corpus.load(paths.corpus), PlusSettings.load(paths.settings("plus"))
    annotations = read_annotations(paths.data, Columns.load(paths.settings("columns")))
    inventory, longest = Inventory.load(paths.inventory), corpus.max_length
    clips, prints = with_splits(annotations.clips, inventory.moved), inventory.prints
    tower = TextTower.of(Features.load(paths.features).recipes.get("appearance"))
    embed = partial(tower.embed, cache=CACHE) if tower else None
    texts = gather_texts(clips, corpus.train, longest, embed, settings.extra_text, prints)
    has_extra = tower is not None and settings.extra_text
    offered = [c for c in clips if c.name in corpus.train or (has_extra and c.split == "train")]
    notes = left_out_notes(texts, offered, longest)
    start = StartingPoint.load(paths.start).folder
    if start and (start / TEXTS).exists() and settings.extra_text:
        texts = with_inherited(texts, Texts.load(start / TEXTS), longest, clips, prints)
    texts.save(paths.texts)
    how = f"{texts.extra_clips} of them with no input" if tower else "with no text tower"
    print(f"{dataset}: the captions of {len(texts.clips)} training clips, {how}")
    for note in notes:
        print(f"  {note}")


if __name__ == "__main__":
    run(main)
