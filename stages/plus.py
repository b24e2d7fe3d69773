"""Make `alsonet-plus`: `alsonet`, with the neighbours that its decoder consults."""

from alsonet.consensus.neighbours import Neighbours
from alsonet.model_folder import TrainedModel
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from stages.common import Paths, run


def main(dataset: str) -> None:
    paths = Paths(dataset)
    model = TrainedModel.load(paths.models / "alsonet")
    frames = model.card.architecture.network.frames
    neighbours = Neighbours.fit(Corpus.load(paths.corpus), Features.load(paths.features), frames)
    model.with_neighbours(neighbours).save(paths.models / "alsonet-plus")


if __name__ == "__main__":
    run(main)
