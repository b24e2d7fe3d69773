"""The package's folders, and which may import which."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml

from alsonet.model import network

ROOT = Path(__file__).parents[1]
# A folder imports only those after it.
ORDER = """cli pipeline build catalogue drafting captioning distilled plus paragraph evaluation
training decoding model features data video store common""".split()  # noqa: SIM905


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, path
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def loaded_by(modules):
    program = f"import gc, sys; gc.disable(); import {', '.join(modules)}; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()


def test_no_module_lies_loose():
    assert {path.stem for path in ROOT.glob("alsonet/[!_]*")} - {"py"} == set(ORDER)


@pytest.mark.parametrize("folder", ORDER)
def test_imports_point_one_way(folder):
    allowed = ORDER[ORDER.index(folder) :]
    for path in [*ROOT.glob(f"alsonet/{folder}/**/*.py"), *ROOT.glob(f"alsonet/{folder}.py")]:
        for package, *rest in (name.split(".") for name in imports_of(path)):
            assert package not in ("stages", "scripts", "studies"), path
            # The package itself, with its public names, stands above all but the command.
            assert package != "alsonet" or (rest or ["cli"])[0] in allowed, (path, rest)


def test_stages_holds_entry_points_only():
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())[
        "stages"
    ].values()  # ours have no others
    commands = {stage.get("do", stage)["cmd"].split()[2] for stage in stages}
    assert {f"stages.{path.stem}" for path in ROOT.glob("stages/[!_]*.py")} == commands
    for path in [*ROOT.glob("stages/*.py"), *ROOT.glob("scripts/*.py")]:
        assert not any(name.startswith("stages.") for name in imports_of(path)), path


def test_the_tests_mirror_the_package():
    folders = {path.parent.name for path in ROOT.glob("tests/*/test_*.py")}
    assert folders == set(ORDER) | {"scripts", "studies"}


def test_package_files_hold_no_code_that_a_stage_could_depend_on_unseen():
    for path in set(ROOT.glob("alsonet/*/**/__init__.py")) - {ROOT / "alsonet/cli/__init__.py"}:
        assert [type(node) for node in ast.parse(path.read_text()).body] == [ast.Expr], path


def test_the_package_and_its_help_import_nothing_slow():
    slow = {"alsonet.captioning.captioner", "torch", "numpy", "av"}
    assert not slow.intersection(loaded_by(["alsonet", "alsonet.cli"]))


def test_what_starts_before_torch_does_not_import_it():
    early = [
        "captioning.outputs",
        "build.settings",
        "features.backbones.int8",
        "catalogue.catalogue",
        "common.workers",
    ]
    assert "torch" not in loaded_by([f"alsonet.{module}" for module in early])


def test_the_core_imports_nothing_that_a_bare_gpu_machine_lacks():
    folders = ("store", "model", "decoding", "training")
    modules = [f"alsonet.{f}.{p.stem}" for f in folders for p in ROOT.glob(f"alsonet/{f}/[!_]*.py")]
    assert not {"dvc", "spacy", "av", "pycocoevalcap"}.intersection(loaded_by(modules))


def test_the_index_of_equations_is_whole_in_order_and_true():
    numbers = []
    for label, name in re.findall(r"^ +Eq\. (\S+) .* (\S+)$", network.__doc__, re.M):
        first, _, last = label.partition("-")
        numbers += range(int(first), int(last or first) + 1)
        docstring = " ".join(resolve_name(f"alsonet.{name}").__doc__.split())
        assert re.search(rf"Eq\. {label}\b", docstring), name
    assert numbers == list(range(1, 23))


def test_training_from_a_wheel_needs_nothing_of_the_pipeline():
    assert not {"dvc", "dvclive", "pandas"} & set(loaded_by(["alsonet.build.train"]))


def test_no_two_test_files_share_a_name():
    """pytest cannot collect both, which a run of one folder does not show."""
    names = [path.name for path in ROOT.glob("tests/**/test_*.py")]
    assert sorted(names) == sorted(set(names))


def test_every_module_loads_on_windows():
    """Windows has no `resource`, no `fcntl` and no Unix sockets."""
    for path in [*ROOT.glob("alsonet/**/*.py"), *ROOT.glob("s*/*.py")]:
        top = [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.Import)]
        assert not {"resource", "fcntl"} & {a.name for node in top for a in node.names}, path
        assert "AF_UNIX" not in path.read_text(), path
