"""Build a paragraph dataset's corpus and features. One stage, because scene words need both."""

from alsonet.common.files import write_json
from alsonet.datasets.folder import read_annotations
from alsonet.paragraph.data.streams import ParagraphStreams
from alsonet.paragraph.settings import StreamSettings, TextSettings
from alsonet.pipeline.extraction_workers import helpers_for
from alsonet.pipeline.stage_files import CACHE, Paths, keep_samples_repeatable, run
from alsonet.store.features import Features


def main(dataset: str) -> None:
    keep_samples_repeatable(dataset)
    paths = Paths(dataset)
    annotations = read_annotations(paths.data)
    settings = StreamSettings.load(paths.settings("extract"))
    streams = ParagraphStreams(paths.data, settings, CACHE, helpers_for(dataset))
    text = TextSettings.load(paths.settings("corpus"))
    corpus, inventory = streams.write(annotations, text, paths.features, paths.word_vectors)
    corpus.save(paths.corpus)
    inventory.save(paths.inventory)
    write_json(paths.backbones, Features.load(paths.features).sources)
    print(
        f"{dataset}: {len(corpus.train)} / {len(corpus.val)} / {len(corpus.test)} videos;"
        f" {len(corpus.words)} words, {len(corpus.verbs)} verbs"
    )
    for line in inventory.report(paths.inventory):
        print(line)


if __name__ == "__main__":
    run(main)
