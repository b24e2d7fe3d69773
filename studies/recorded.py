"""A study's file under `metrics/`, which several runs fill."""

import json
from collections.abc import Mapping
from pathlib import Path

from alsonet.common.files import write_json


def add_rows(file: Path, rows: Mapping[str, object]) -> None:
    earlier = json.loads(file.read_bytes()) if file.exists() else {}
    write_json(file, dict(sorted({**earlier, **rows}.items())))
