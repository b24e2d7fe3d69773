"""Which code each stage runs, found from its imports. DVC watches a list of hashes in its place.

A stage then reruns only after an edit of what it imports, and `dvc.yaml` lists no source by hand.
DVC also rewrites `dvc.lock` after every stage, which takes longer with each path in it.
"""

import ast
from functools import cache
from pathlib import Path

from alsonet.build.steps import steps_of
from alsonet.common.files import digest
from alsonet.common.records import Record
from alsonet.pipeline.paths import Paths

ROOT = Path(__file__).parents[2]
DATA_FILES = ("*.json", "*.yaml", "templates/*.html")
# The stages that have a module of their own.
OWN_PROGRAMS = (
    "assemble",
    "table",
    "paragraph",
    "latency",
    "examples",
    "thumbnails",
    "report",
    "paragraph_report",
)


class Code(Record):
    hashes: dict[str, str]  # by file


def program_of(name: str) -> list[str]:
    """The module under `stages/` for a step or another program, and its first arguments."""
    if name in OWN_PROGRAMS:
        return [f"stages.{name}"]
    return [f"stages.{'train' if steps_of(Paths(''))[name].is_training else 'step'}", name]


def code_of(name: str) -> Code:
    modules = [program_of(name)[0]]
    if step := steps_of(Paths("")).get(name):
        modules.append(f"alsonet.{step.function.partition(':')[0]}")
    files, waiting = set[Path](), list(map(_file_of, modules))
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _uses(file)
    return Code(
        hashes={file.relative_to(ROOT).as_posix(): digest([file]) for file in sorted(files)}
    )


def code_files() -> dict[str, Record]:
    """Each program's, by its name among the settings files."""
    return {f"code/{name}": code_of(name) for name in (*OWN_PROGRAMS, *steps_of(Paths("")))}


@cache
def _uses(file: Path) -> list[Path]:
    """Our modules that it imports, also inside functions; and the data files of its folder."""
    if file.suffix != ".py":
        return []
    modules = [
        module
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module
        for module in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    ]
    data = [each for pattern in DATA_FILES for each in file.parent.glob(pattern)]
    return [*filter(Path.is_file, map(_file_of, modules)), *data]


def _file_of(module: str) -> Path:
    return ROOT / f"{module.replace('.', '/')}.py"
