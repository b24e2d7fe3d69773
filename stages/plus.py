"""Make `alsonet-plus`: `alsonet`, with the phrasebook that its decoder consults."""

from alsonet.consensus.texts import Texts
from alsonet.consensus.whole_model import WholeModel
from alsonet.pipeline.plus import calibrated, make_plus
from alsonet.pipeline.stage_files import Paths, keep_samples_repeatable, run
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features


def main(dataset: str) -> None:
    keep_samples_repeatable(dataset)
    paths = Paths(dataset)
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    model = WholeModel.load(paths.models / "alsonet")
    model = make_plus(model, Texts.load(paths.texts), corpus, features)
    calibrated(model, corpus, features).save(paths.models / "alsonet-plus")


if __name__ == "__main__":
    run(main)
