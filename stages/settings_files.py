"""Hand each stage of a dataset its own settings."""

from collections.abc import Mapping

from alsonet.common.files import atomic
from alsonet.common.records import Record
from stages.common import Paths


def write_settings(dataset: str, files: Mapping[str, Record]) -> None:
    paths = Paths(dataset)
    paths.require_data()
    with atomic(paths.work / "settings") as scratch:
        for name, settings in files.items():
            settings.save(scratch / f"{name}.json")
