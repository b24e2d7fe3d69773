"""The first step: a dataset's features, on as many processes as training would use.

Workers only fill the cache. The step then computes whatever is still missing, so a worker that is
killed costs time and nothing else.
"""

import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from alsonet.building.workspace import Workspace
from alsonet.common.devices import announce
from alsonet.common.errors import InputError, one_line_errors, print_warning
from alsonet.common.records import Record
from alsonet.datasets.columns import Columns
from alsonet.datasets.folder import read_annotations
from alsonet.extraction.computed import compute_streams
from alsonet.extraction.extract import extract
from alsonet.extraction.settings import ExtractSettings
from alsonet.store.features import Recipe
from alsonet.store.starting_point import StartingPoint
from alsonet.training.launch import launch, launcher, start_accelerator
from alsonet.training.settings import RuntimeSettings


class Work(Record):
    runtime: RuntimeSettings
    recipes: dict[str, Recipe]
    videos: dict[str, Path]
    cache: Path


def make_features(
    space: Workspace, columns: Columns, settings: ExtractSettings, runtime: RuntimeSettings
) -> None:
    annotations, start = read_annotations(space.data, columns), StartingPoint.load(space.start)
    for note in annotations.notes:
        print(f"note: {note}")
    helpers = partial(share_out, runtime)
    inventory = extract(
        space.data, annotations, settings, space.features, space.cache, helpers, start
    )
    inventory.save(space.inventory)
    print(
        f"{space.name}: {len(inventory.usable)} usable clips",
        *inventory.report(space.inventory),
        sep="\n",
    )


def share_out(
    runtime: RuntimeSettings,
    recipes: Mapping[str, Recipe],
    videos: Mapping[str, Path],
    cache: Path,
) -> None:
    if launcher(runtime) is None:
        announce(precision=_arithmetic(recipes))
        return
    work = Work(runtime=runtime, recipes=dict(recipes), videos=dict(videos), cache=cache)
    with tempfile.TemporaryDirectory() as folder:
        work.save(file := Path(folder, "work.json"))
        try:
            launch(runtime, __name__, [str(file)])
        except SystemExit:
            print_warning("a process of the extraction stopped; one process does what is left")


def do_share(file: str) -> None:
    work = Work.load(Path(file))
    accelerator = start_accelerator(work.runtime)
    rank, processes = accelerator.process_index, accelerator.num_processes
    if accelerator.is_main_process:
        announce(accelerator.device, processes, _arithmetic(work.recipes))
    mine = dict(list(work.videos.items())[rank::processes])
    with suppress(InputError):  # the step meets it too, and says it once
        compute_streams(work.recipes, mine, work.cache, device=str(accelerator.device))


def _arithmetic(recipes: Mapping[str, Recipe]) -> str:
    return ", ".join(f"{stream} in {r.arithmetic or 'float32'}" for stream, r in recipes.items())


if __name__ == "__main__":
    with one_line_errors():
        do_share(sys.argv[1])
