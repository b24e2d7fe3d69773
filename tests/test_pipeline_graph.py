"""What `dvc.yaml` declares, against what the code does."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo

ROOT = Path(__file__).parents[1]
PREAMBLE = ROOT / "stages/__init__.py"  # runs before every stage
STAGES = {
    name: stage.get("do", stage)
    for name, stage in yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"].items()
}


def imported_files(path, found):
    """Our own modules that `path` imports, at any depth and inside functions too."""
    found.add(path)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            parent = getattr(node, "module", None)
            for name in [
                parent or "",
                *(".".join(filter(None, [parent, a.name])) for a in node.names),
            ]:
                module = ROOT / f"{name.replace('.', '/')}.py"
                if module.is_file() and module not in found:
                    imported_files(module, found)
    return found


def script_of(stage):
    return ROOT / f"{stage['cmd'].split()[2].replace('.', '/')}.py"


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_exactly_the_code_that_it_imports(name):
    listed = [ROOT / dep for dep in STAGES[name]["deps"] if dep.startswith(("alsonet", "stages"))]
    declared = {
        file for path in listed for file in (path.rglob("*.py") if path.is_dir() else [path])
    }
    used = imported_files(script_of(STAGES[name]), imported_files(PREAMBLE, set()))
    assert {file for file in declared if file.name != "__init__.py"} == used - {PREAMBLE}


def test_package_files_hold_no_code_that_a_stage_could_depend_on_unseen():
    for path in ROOT.glob("alsonet/*/**/__init__.py"):
        assert [type(node) for node in ast.parse(path.read_text()).body] == [ast.Expr], path


def test_the_package_and_its_help_import_nothing_slow():
    program = "import sys, alsonet, alsonet.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not {"alsonet.captioner", "torch", "numpy", "av"}.intersection(loaded)


@pytest.mark.parametrize("name", sorted(STAGES.keys() - {"configure", "paragraph_configure"}))
def test_a_stage_lists_exactly_the_params_that_it_reads(name):
    reads = [
        ".".join(reversed(list(keys_of(node))))
        for node in ast.walk(ast.parse(script_of(STAGES[name]).read_text()))
        if isinstance(node, ast.Subscript) and ast.unparse(node).startswith("read_yaml()")
    ]
    assert STAGES[name].get("params", []) == sorted(reads, key=len)[-1:]


def keys_of(node):
    while isinstance(node, ast.Subscript):
        yield node.slice.value
        node = node.value


def test_configure_lists_every_other_param():
    keys = yaml.safe_load((ROOT / "params.yaml").read_text()).keys()
    paragraph_keys = {"paragraph_datasets", "paragraph_defaults"}
    assert set(STAGES["configure"]["params"]) == keys - {"datasets", "runtime"} - paragraph_keys
    shared = {"seed", "lambda3", "dataset"}
    assert set(STAGES["paragraph_configure"]["params"]) == shared | {"paragraph_defaults"}


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """The stages as DVC expands them, with a user's dataset beside the sample."""
    folder = tmp_path_factory.mktemp("graph")
    shutil.copy(ROOT / "dvc.yaml", folder)
    params = yaml.safe_load((ROOT / "params.yaml").read_text()) | {"datasets": ["sample", "mine"]}
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    with Repo.init(str(folder), no_scm=True) as repo:
        yield {stage.name: stage for stage in repo.index.stages}


def test_no_output_lies_in_a_users_data_folder(stages):
    outputs = [(name, Path(out.def_path)) for name, stage in stages.items() for out in stage.outs]
    elsewhere = {"work", "models", "metrics", "plots", "reports"}
    assert [(n, str(p)) for n, p in outputs if p.parts[0] not in elsewhere] == [
        ("sample", "data/sample"),
        ("paragraph_sample", "data/sample-paragraphs"),
    ]


def test_a_table_trains_only_its_own_rows_and_a_shared_model_trains_once(stages):
    def trainings(name):
        needs = {dep.def_path for dep in stages[name].deps}
        parents = [n for n, s in stages.items() if needs & {out.def_path for out in s.outs}]
        own = {stages[name].cmd.split()[-1]} if "stages.train" in stages[name].cmd else set()
        return own.union(*map(trainings, parents))

    assert trainings("alsonet@mine") == trainings("decoding@mine") == {"ar", "lambda2-1.0"}
    assert trainings("comparison@mine") == {"ar", "nacf", "lambda2-1.0"}
    assert len(trainings("report@mine")) == 13


def test_the_core_imports_nothing_that_a_bare_gpu_machine_lacks():
    folders = ("store", "model", "decoding", "training")
    modules = [f"alsonet.{f}.{p.stem}" for f in folders for p in ROOT.glob(f"alsonet/{f}/[!_]*.py")]
    program = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not {"dvc", "spacy", "av", "pycocoevalcap"}.intersection(loaded)
