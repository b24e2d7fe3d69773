"""Write generated files into a folder in which a user may keep files too."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_json

MANIFEST = ".generated.json"  # each generated file's hash


@contextmanager
def generating(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files then replace the ones that were generated before.

    No other file is touched. If one is in the way, nothing is.
    """
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / MANIFEST
    earlier: dict[str, str] = json.loads(manifest.read_bytes()) if manifest.exists() else {}
    with tempfile.TemporaryDirectory(".partial", ".", folder) as name:
        yield (scratch := Path(name))
        files = sorted(path for path in scratch.rglob("*") if path.is_file())
        fresh = {path.relative_to(scratch).as_posix(): digest([path]) for path in files}
        present = {n: digest([folder / n]) for n in fresh | earlier if (folder / n).exists()}
        for name in fresh.keys() & present.keys():
            if present[name] not in (fresh[name], earlier.get(name)):
                raise InputError(
                    f"{folder / name}: is not as it was generated, and would be replaced;"
                    f" move it away, or delete {folder} if nothing there is yours"
                )
        for name in present.keys() - fresh.keys():
            if present[name] == earlier[name]:
                (folder / name).unlink()
        for name in (name for name in fresh if present.get(name) != fresh[name]):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(folder / name)
        write_json(manifest, fresh)
