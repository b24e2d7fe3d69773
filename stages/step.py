"""Take one of the steps in `alsonet/build/steps.py` that train nothing."""

from alsonet.build.steps import step_of
from alsonet.common.files import write_json
from alsonet.common.threads import tune_cpu
from alsonet.pipeline.paths import Paths, keep_samples_repeatable, run
from alsonet.store.features import Features


def main(name: str, dataset: str, *arguments: str) -> None:
    keep_samples_repeatable(dataset)
    tune_cpu()
    step = step_of(paths := Paths(dataset), name, *arguments)
    step.call(paths)
    if paths.features in step.writes:
        write_json(paths.backbones, Features.load(paths.features).sources)


if __name__ == "__main__":
    run(main)
