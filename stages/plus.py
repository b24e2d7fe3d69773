"""Make `alsonet-plus`: `alsonet`, with the neighbours that its decoder consults."""

from alsonet.consensus.neighbours import Neighbours
from alsonet.consensus.whole_model import WholeModel
from alsonet.pipeline.stage_files import Paths, run
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features


def main(dataset: str) -> None:
    paths = Paths(dataset)
    model = WholeModel.load(paths.models / "alsonet")
    frames = model.card.architecture.network.frames
    neighbours = Neighbours.fit(Corpus.load(paths.corpus), Features.load(paths.features), frames)
    model.with_neighbours(neighbours).save(paths.models / "alsonet-plus")


if __name__ == "__main__":
    run(main)
