"""Record templates, confidences, attention and frames for Figures 7 to 9."""

from alsonet.common.devices import announce
from alsonet.common.files import atomic
from alsonet.common.threads import tune_cpu
from alsonet.consensus.whole_model import WholeModel
from alsonet.experiments.examples import write_examples
from alsonet.experiments.stage_files import Paths, run
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.inventory import Inventory

MODELS = ("nacf", "intra-inter", "alsonet")


def main(dataset: str) -> None:
    tune_cpu()
    announce()
    paths = Paths(dataset)
    models = {name: WholeModel.load(paths.models / name) for name in MODELS}
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    inventory = Inventory.load(paths.inventory)
    with atomic(paths.examples) as scratch:
        write_examples(scratch, models, corpus, features, inventory.videos, inventory.spans)


if __name__ == "__main__":
    run(main)
