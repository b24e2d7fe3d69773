"""Hash a dataset's files, through any links, its backbones, and the model that it starts from."""

import json
from contextlib import suppress
from pathlib import Path

from alsonet.build.fingerprints import update_fingerprints
from alsonet.build.settings import DatasetSettings
from alsonet.build.warm_start import find_starting_point
from alsonet.common.caching import file_hashes
from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_json
from alsonet.data.folders import files_under, videos_folder
from alsonet.features.backbones.loading import revision_of
from alsonet.pipeline.params import Params, backbones_of
from alsonet.pipeline.paths import SAMPLES, Paths, run


def main(dataset: str) -> None:
    paths = Paths(dataset)
    paths.require_data()
    params = Params.read()
    update_backbones(params, paths)
    own = DatasetSettings() if dataset in params.paragraph_datasets else params.of(dataset)
    find_starting_point(own.train.start_from, [paths.models, paths.work]).save(paths.start)
    if dataset in SAMPLES:  # its own stage, which may not have run yet, writes its hash
        write_json(paths.file_hashes, {})
    else:
        update_fingerprints(paths.data, paths.file_hashes, own.columns)


def update_backbones(params: Params, paths: Paths) -> None:
    """Without the videos, no feature can be made again, so what the file says still stands."""
    has_videos = paths.dataset in SAMPLES or videos_folder(paths.data).exists()
    has_made = paths.backbone_hashes.exists() and paths.file_hashes.exists()
    if has_made and not has_videos and (not paths.data.exists() or _had_videos(paths)):
        return
    earlier = json.loads(paths.backbone_hashes.read_bytes()) if has_made else {}
    hashes: dict[str, str | None] = {}
    for role, name in backbones_of(params, paths):
        if (path := Path(name).expanduser()).exists():  # also its settings and its tokenizer
            files = list(files_under(path)) or [path]
            hashes[role] = digest((), *file_hashes(files).values())
            continue
        hashes[role] = earlier.get(role)
        with suppress(InputError):  # extraction says so, if it needs this backbone
            hashes[role] = revision_of(name)
    write_json(paths.backbone_hashes, hashes)


def _had_videos(paths: Paths) -> bool:
    return any(name.startswith("videos/") for name in json.loads(paths.file_hashes.read_bytes()))


if __name__ == "__main__":
    run(main)
