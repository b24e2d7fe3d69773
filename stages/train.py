"""Train one model: the teacher, a variant, or a point of the sweep."""

from functools import partial

from alsonet.building.networks import train_network
from alsonet.experiments.stage_files import Paths, read_yaml, run
from alsonet.experiments.trainings import run_training
from alsonet.training.settings import Job


def main(dataset: str, name: str) -> None:
    paths = Paths(dataset)
    train = partial(train_network, paths, name, Job.load(paths.settings(f"models/{name}")))
    run_training("stages.train", dataset, name, read_yaml()["runtime"], train)


if __name__ == "__main__":
    run(main)
