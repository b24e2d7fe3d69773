"""What `dvc.yaml` declares, against what the code does."""

import ast
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo

from alsonet.build.steps import step_of
from alsonet.pipeline.code import code_files, code_of, program_of
from alsonet.pipeline.params import Params
from alsonet.pipeline.paths import PARAMS, Paths
from alsonet.store.migrations import upgraded_params

ROOT = Path(__file__).parents[2]
FILES = ("dvc.yaml", "ours/dvc.yaml")
STAGES = {
    name: stage.get("do", stage)
    for file in FILES
    for name, stage in yaml.safe_load((ROOT / file).read_text())["stages"].items()
}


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


def program_in(stage):
    step = step_in(stage["cmd"])
    return step.name if step else script_of(stage).stem


PROGRAMS = {n: p for n, s in STAGES.items() if f"code/{(p := program_in(s))}" in code_files()}


def test_a_stage_watches_the_code_of_its_own_program():
    others = {"configure", "fingerprint", "sample", "scores"}
    assert {name.removeprefix("paragraph_") for name in STAGES.keys() - PROGRAMS.keys()} == others
    for name, program in PROGRAMS.items():
        own = (f"/settings/code/{program}.json", "/settings")
        assert any(dep.endswith(own) for dep in STAGES[name]["deps"]), name
        assert STAGES[name]["cmd"].startswith(f"python -m {' '.join(program_of(program))} "), name


def test_the_code_of_a_program_has_every_module_that_python_loads_for_it():
    program = "import sys, stages.train, alsonet.build.networks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    files = {f"{name.replace('.', '/')}.py" for name in loaded}
    ours = {file for file in files if (ROOT / file).is_file()}
    assert len(ours) > 30 and ours <= code_of("network").hashes.keys()
    assert "alsonet/features/frame_centre.json" in code_of("texts").hashes
    assert "alsonet/pipeline/report/templates/page.html" in code_of("report").hashes


TRAINING = {"teacher", "train", "sweep", "paragraph_train", "distil", "distil_without"}
DATA = {"sample", "paragraph_sample", "extract", "paragraph_extract", "corpus", "texts"}


def outdated_by(file):
    assert (ROOT / "alsonet" / file).is_file()
    return {n for n, program in PROGRAMS.items() if f"alsonet/{file}" in code_of(program).hashes}


@pytest.mark.parametrize(
    "file",
    [
        "pipeline/tables/scoring.py",
        "evaluation/timing.py",
        "decoding/policies.py",
        "decoding/generator.py",
        "plus/consensus.py",
        "distilled/decoder.py",
    ],
)
def test_editing_a_table_the_timer_or_a_decoder_retrains_nothing(file):
    assert outdated_by(file) & (TRAINING | DATA) == set()


def test_an_edit_outdates_only_the_stages_that_use_it():
    assert outdated_by("pipeline/report/figures.py") == {"report", "paragraph_report"}
    assert outdated_by("catalogue/hits.py") == set()
    assert outdated_by("training/losses.py") == TRAINING
    tables = {name for name, stage in STAGES.items() if "stages.table" in stage["cmd"]}
    assert outdated_by("decoding/policies.py") >= {
        *tables,
        "latency",
        "examples",
        "plus",
        "lessons",
    }


@pytest.mark.parametrize("name", sorted(STAGES))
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


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """The stages as DVC expands them, with a user's dataset beside the sample."""
    folder = tmp_path_factory.mktemp("graph")
    (folder / "ours").mkdir()
    for file in FILES:
        shutil.copy(ROOT / file, folder / file)
    params = yaml.safe_load((ROOT / "params.yaml").read_text()) | {"datasets": ["sample", "mine"]}
    params["extra_tables"] = {"few": {"baseline": "a", "rows": {"a": {"model": "nacf"}}}}
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    with Repo.init(str(folder), no_scm=True) as repo:
        yield {stage.name: stage for stage in repo.index.stages}


def test_a_stage_reads_and_writes_what_its_step_does(stages):
    steps = {name: step for name, stage in stages.items() if (step := step_in(stage.cmd))}
    assert len({step.name for step in steps.values()}) == 10  # the whole table
    for name, step in steps.items():
        deps = [Path(dep.def_path) for dep in stages[name].deps]
        outs = [Path(out.def_path) for out in stages[name].outs]
        assert [
            p
            for p in step.reads
            if not any(d.is_relative_to(p) or p.is_relative_to(d) for d in deps)
        ] == [], name
        assert [path for path in step.writes if path not in outs] == [], name


def test_no_output_lies_in_a_users_data_folder(stages):
    outputs = [(name, Path(out.def_path)) for name, stage in stages.items() for out in stage.outs]
    elsewhere = {"work", "models", "metrics", "plots", "reports"}
    assert [(n, str(p)) for n, p in outputs if p.parts[0] not in elsewhere] == [
        ("sample", "data/sample"),
        ("paragraph_sample", "data/sample-paragraphs"),
    ]


def test_a_new_clone_lacks_an_output_of_each_table_and_so_runs_it(stages):
    tables = [stage for stage in stages.values() if any(not o.use_cache for o in stage.outs)]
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
    assert len(trainings("report@mine")) == len(trainings("extra_table@mine-few")) == 13


def test_no_stage_of_the_paper_waits_for_one_of_our_models(stages):
    ours = {stage for stage in stages.values() if stage.relpath != "dvc.yaml"}
    graph = next(iter(ours)).repo.index.graph
    assert [s for s in stages.values() if s not in ours and ours & set(graph[s])] == []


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
    for name in ("comparison", "latency"):
        params["tables"][name]["rows"] |= params["tables"].pop(f"our_{name}")["rows"]
    third = Params.parse(upgraded_params(params | {"format_version": 3}), PARAMS).resolve("sample")
    assert third == today
    del (
        params["our_extra_tables"],
        params["format_version"],
        params["extra_tables"],
        params["defaults"]["network"]["layers"],
    )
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
    shutil.copytree(ROOT / "ours", tmp_path / "ours", ignore=lambda *_: ["dvc.lock"])
    monkeypatch.chdir(tmp_path)
    PARAMS.write_text(yaml.safe_dump(params, sort_keys=False))
    with Repo.init(str(tmp_path), no_scm=True) as repo:
        assert {"comparison@sample", "plus@sample"} <= {each.name for each in repo.index.stages}
    found = Params.read().resolve("sample")
    assert {name: each.model_dump_json() for name, each in found.items()} == {
        name: each.model_dump_json() for name, each in today.items()
    }
