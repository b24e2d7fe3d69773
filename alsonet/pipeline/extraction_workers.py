"""Share the clips of an extraction among the processes that training would use.

Workers only fill the cache. The stage then computes whatever is still missing, so a worker that
is killed costs time and nothing else.
"""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from alsonet.common.devices import announce
from alsonet.common.errors import InputError, print_warning
from alsonet.common.records import Record
from alsonet.extraction.computed import Helpers, compute_streams
from alsonet.pipeline.stage_files import keep_samples_repeatable, read_yaml, run
from alsonet.store.features import Recipe
from alsonet.training.launch import launch, launcher, start_accelerator
from alsonet.training.settings import RuntimeSettings


class Work(Record):
    dataset: str
    runtime: RuntimeSettings
    recipes: dict[str, Recipe]
    videos: dict[str, Path]
    cache: Path


def helpers_for(dataset: str) -> Helpers:
    """`runtime` is not among the stage's `params`, because the features do not depend on it."""
    runtime = RuntimeSettings.parse(read_yaml()["runtime"], Path("params.yaml"), ("runtime",))
    return partial(share_out, dataset, runtime)


def share_out(
    dataset: str,
    runtime: RuntimeSettings,
    recipes: Mapping[str, Recipe],
    videos: Mapping[str, Path],
    cache: Path,
) -> None:
    if launcher(runtime) is None:
        announce(precision=_arithmetic(recipes))
        return
    work = Work(
        dataset=dataset, runtime=runtime, recipes=dict(recipes), videos=dict(videos), cache=cache
    )
    with tempfile.TemporaryDirectory() as folder:
        work.save(file := Path(folder, "work.json"))
        try:
            launch(runtime, __name__, [str(file)])
        except SystemExit:
            print_warning("a process of the extraction stopped; one process does what is left")


def do_share(file: str) -> None:
    work = Work.load(Path(file))
    keep_samples_repeatable(work.dataset)
    accelerator = start_accelerator(work.runtime)
    rank, processes = accelerator.process_index, accelerator.num_processes
    if accelerator.is_main_process:
        announce(accelerator.device, processes, _arithmetic(work.recipes))
    mine = dict(list(work.videos.items())[rank::processes])
    with suppress(InputError):  # the stage meets it too, and says it once
        compute_streams(work.recipes, mine, work.cache, device=str(accelerator.device))


def _arithmetic(recipes: Mapping[str, Recipe]) -> str:
    return ", ".join(f"{stream} in {r.arithmetic or 'float32'}" for stream, r in recipes.items())


if __name__ == "__main__":
    run(do_share)
