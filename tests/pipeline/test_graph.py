"""What `dvc.yaml` declares, against what the code does."""

import ast
import shutil
from functools import cache
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo

from alsonet.build.steps import step_of
from alsonet.pipeline.params import PARAMS, Params
from alsonet.pipeline.paths import Paths

ROOT = Path(__file__).parents[2]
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


def step_in(command):
    """Of the table in `build/steps.py`, if the command takes one."""
    _, _, module, *words = command.split()
    if module == "stages.assemble":
        words = ["assemble", *words]
    elif module not in ("stages.step", "stages.train"):
        return None
    return step_of(Paths(words[1]), words[0], *words[2:])


def code_of(stage):
    used = imported_files(script_of(stage), imported_files(PREAMBLE, set())) - {PREAMBLE}
    if step := step_in(stage["cmd"]):
        imported_files(ROOT / f"alsonet/{step.function.split(':')[0].replace('.', '/')}.py", used)
    return used


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_lists_the_code_that_it_imports_and_no_other(name):
    if STAGES[name].get("always_changed"):
        assert "deps" not in STAGES[name]
        return
    listed = [ROOT / dep for dep in STAGES[name]["deps"] if dep.startswith(("alsonet", "stages"))]
    used = code_of(STAGES[name])
    assert {file for file in used if not any(map(file.is_relative_to, listed))} == set()
    for dep in (
        dep for dep in listed if dep.suffix != ".json"
    ):  # a folder only if the stage uses most of it
        modules = {dep} if dep.is_file() else set(dep.rglob("[!_]*.py"))
        assert len(modules & used) > len(modules) / 2, dep


@pytest.mark.parametrize(
    "name", ["teacher", "train", "sweep", "paragraph_train", "extract", "corpus", "distil"]
)
def test_editing_the_report_a_table_the_timer_or_a_decoder_retrains_nothing(name):
    edited = ["pipeline/report/figures.py", "pipeline/tables.py", "common/timing.py"]
    edited += ["decoding/policies.py", "decoding/generator.py", "plus/consensus.py"]
    paths = [Path("alsonet", file) for file in edited]
    assert all((ROOT / path).is_file() for path in paths)
    assert not any(path.is_relative_to(dep) for path in paths for dep in STAGES[name]["deps"])


@pytest.mark.parametrize("name", sorted(STAGES.keys() - {"configure", "paragraph_configure"}))
def test_a_stage_lists_exactly_the_params_that_it_reads(name):
    reads = [
        ".".join(reversed(list(keys_of(node))))
        for node in ast.walk(ast.parse(script_of(STAGES[name]).read_text()))
        if isinstance(node, ast.Subscript) and ast.unparse(node).startswith("read_yaml()")
    ]
    if script_of(STAGES[name]).stem == "sample":
        reads = [f"dataset.{[*STAGES[name]['cmd'].split()[3:], 'sample'][0]}.generate"]
    assert STAGES[name].get("params", []) == sorted(reads, key=len)[-1:]


def keys_of(node):
    while isinstance(node, ast.Subscript):
        yield node.slice.value
        node = node.value


def test_configure_lists_the_params_that_it_splits_up():
    assert STAGES["configure"]["params"] == [{"params.yaml": None}]  # the whole file
    shared = {"seed", "lambda3", "runtime", "dataset"}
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


def test_a_stage_reads_and_writes_what_its_step_does(stages):
    steps = {name: step for name, stage in stages.items() if (step := step_in(stage.cmd))}
    assert len({step.name for step in steps.values()}) == 10  # the whole table
    for name, step in steps.items():
        deps = [Path(dep.def_path) for dep in stages[name].deps]
        outs = [Path(out.def_path) for out in stages[name].outs]
        assert [p for p in step.reads if not any(d.is_relative_to(p) for d in deps)] == [], name
        assert [path for path in step.writes if path not in outs] == [], name


def test_no_output_lies_in_a_users_data_folder(stages):
    outputs = [(name, Path(out.def_path)) for name, stage in stages.items() for out in stage.outs]
    elsewhere = {"work", "models", "metrics", "plots", "reports"}
    assert [(n, str(p)) for n, p in outputs if p.parts[0] not in elsewhere] == [
        ("sample", "data/sample"),
        ("paragraph_sample", "data/sample-paragraphs"),
    ]


def test_a_new_clone_lacks_an_output_of_each_table_and_so_runs_it(stages):
    tables = [stage for stage in stages.values() if any(out.plot for out in stage.outs)]
    outside_git = ("work", "models", "reports")
    assert all(any(out.def_path.startswith(outside_git) for out in s.outs) for s in tables)


def test_dvc_neither_uploads_frames_nor_deletes_anything_under_data(stages):
    outputs = {out.def_path: out for stage in stages.values() for out in stage.outs}
    with_frames = ["work/mine/examples", "work/mine/thumbnails.json", "reports/mine"]
    with_frames += ["reports/sample-paragraphs", "plots/mine/figure8.png"]
    assert [p for p in with_frames if outputs[p].use_cache and outputs[p].can_push] == []
    under_data = [out for path, out in outputs.items() if path.startswith("data/")]
    assert under_data and all(out.persist and not out.use_cache for out in under_data)


def test_a_table_trains_only_its_own_rows_and_a_shared_model_trains_once(stages):
    made = {name: [Path(out.def_path) for out in stage.outs] for name, stage in stages.items()}

    @cache
    def trainings(name):
        needs = [Path(dep.def_path) for dep in stages[name].deps]
        parents = {
            other
            for other, outputs in made.items()
            for out in outputs
            if any(need.is_relative_to(out) or out.is_relative_to(need) for need in needs)
        }
        own = (
            {stages[name].cmd.split()[-1]} if "stages.train network" in stages[name].cmd else set()
        )
        return own.union(*map(trainings, parents))

    assert trainings("alsonet@mine") == trainings("decoding@mine") == {"ar", "lambda2-1.0"}
    assert trainings("comparison@mine") == {"ar", "nacf", "lambda2-1.0"}
    assert len(trainings("report@mine")) == 13


def test_every_stage_of_the_first_release_is_still_there(stages):
    each = "configure extract corpus teacher alsonet plus examples report comparison ablation"
    each += " action_predictor decoding lambda2 consensus latency"
    long = ["paragraph_configure", "paragraph_extract", "paragraph", "paragraph_report"]
    names = {"sample", "paragraph_sample", "train@mine-nacf", "sweep@mine-0.2"}
    names |= {f"{name}@mine" for name in each.split()} | {f"{n}@sample-paragraphs" for n in long}
    assert names | {"paragraph_train@sample-paragraphs-vltint"} <= stages.keys()


def test_a_released_params_file_gets_its_unwritten_rows_and_todays_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    today, params = Params.read().resolve("sample"), yaml.safe_load(PARAMS.read_text())
    del params["format_version"], params["extra_tables"], params["defaults"]["network"]["layers"]
    del params["defaults"]["extract"]["merge_tokens"]
    del (
        params["tables"]["distillation"],
        params["tables"]["distilled_ablation"],
        params["defaults"]["lessons"],
        params["defaults"]["distil"],
    )
    for table in params["tables"].values():
        written = [(n, r) for n, r in table["rows"].items() if "distilled" not in n]
        table["rows"] = {n: r for n, r in written if ":" not in r["model"] and "without" not in r}
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    PARAMS.write_text(yaml.safe_dump(params, sort_keys=False))
    with Repo.init(str(tmp_path), no_scm=True) as repo:
        assert "comparison@sample" in [stage.name for stage in repo.index.stages]
    found = Params.read().resolve("sample")
    assert [each.model_dump_json() for each in found.values()] == [
        each.model_dump_json() for each in today.values()
    ]
