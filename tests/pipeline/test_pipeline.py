"""The whole pipeline, from video to the results page. It runs once; each test starts from there."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
import yaml
from project import ROOT, Project, stages_run, warm_python

from alsonet.common.files import digest

pytestmark = pytest.mark.slow

ROWS = {
    "comparison": ["ar", "nacf", "alsonet", "alsonet-l2r-npd", "alsonet-plus"],
    "ablation": ["nacf", "intra", "inter", "intra-inter", "alsonet"],
    "action_predictor": ["none", "appearance", "motion", "both", "printed"],
    "decoding": ["mp", "ef", "l2r", "mp-npd", "ef-npd", "l2r-npd", "npd"],
    "lambda2": ["0.2", "0.4", "0.6", "0.8", "1.0"],
    "consensus": ["alsonet", "no-swaps", "alsonet-plus"],
}
HEADLINE = ("bleu4", "meteor", "rouge_l", "cider")


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory, image_model):
    with warm_python() as python_folder:
        project = Project(tmp_path_factory.mktemp("project"), image_model, python_folder)
        project.run("dvc repro")
        project.commit()
        yield project


@pytest.fixture
def project(reproduced):
    head = reproduced.run("git rev-parse HEAD").stdout.strip()
    yield reproduced
    if reproduced.run(f"git diff --stat {head}; git status --porcelain").stdout:
        reproduced.run(f"git reset -q --hard {head} && git clean -qfd && dvc checkout -f")


def test_every_table_has_its_rows_and_intervals(project):
    for table, rows in ROWS.items():
        results = project.read(f"metrics/sample/{table}.json")
        assert list(results) == rows
        assert sum("cider_diff_low" not in values for values in results.values()) == 1
        for row, values in results.items():
            assert values["cider_low"] <= values["cider"] <= values["cider_high"]
            assert project.read(f"metrics/sample/rows/{row}.json") == {
                m: values[m] for m in HEADLINE
            }
    assert len(project.read("metrics/sample/latency.json")) == 10
    page = (project.folder / "reports/sample/index.html").read_text()
    assert page.count("data:image/png") == 6
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_table_4_has_its_rows_and_its_page(project):
    results = project.read("metrics/sample-paragraphs/paragraph.json")
    assert list(results) == ["vltint", "vltint-ap"]
    assert {"div2", "r4", "cider_low", "cider_diff_low"} <= results["vltint-ap"].keys()
    assert "Div@2" in (project.folder / "reports/sample-paragraphs/index.html").read_text()
    result = project.run("make paragraph")
    assert (stages_run(result), "vltint-ap" in result.stdout) == (set(), True)
    assert "use `make paragraph`" in project.run("make model DATASETS=youcook2", check=False).stderr


def test_a_second_make_runs_nothing_and_shows_the_metrics(project):
    result = project.run("make")
    assert stages_run(result) == set()
    assert "metrics/sample/rows/alsonet.json" in result.stdout
    assert max(map(len, project.run("dvc metrics show").stdout.splitlines())) <= 100


def test_make_model_says_where_the_model_is(project):
    assert "The model is models/sample/alsonet-plus (" in project.run("make model").stdout


def test_caption_agrees_with_the_pipeline_and_names_each_bad_video(project, tmp_path):
    expected = project.read("work/sample/captions/comparison/alsonet-plus.json")
    videos = [f"data/sample/videos/{clip}.mp4" for clip in expected]
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "cut.mp4").write_bytes((project.folder / videos[0]).read_bytes()[:900])
    bad = [f"{tmp_path}/{name}.mp4" for name in ("missing", "empty", "cut")]
    command = "python -m alsonet caption --model models/sample/alsonet-plus --json"
    result = project.run(" ".join([command, *bad, *videos]), check=False)
    lines = map(json.loads, result.stdout.splitlines())
    assert [(line["video"], line["caption"]) for line in lines] == list(
        zip(videos, expected.values(), strict=True)
    )
    assert result.returncode == 1
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == bad


def test_the_researchers_commands(project):
    sweep = project.read("metrics/sample/lambda2.json")
    ran = stages_run(project.run("dvc exp run -n trial -S lambda2=0.6"))
    variants = ("intra", "inter", "intra-inter", "appearance", "motion", "printed")
    heavy = {
        s for s in ran if s.split("@")[0] in ("extract", "corpus", "teacher", "train", "sweep")
    }
    assert heavy == {f"train@sample-{variant}" for variant in variants}
    assert project.read("metrics/sample/lambda2.json") == sweep
    assert project.read("metrics/sample/rows/alsonet.json") == {
        m: sweep["0.6"][m] for m in HEADLINE
    }

    difference = project.run("dvc metrics diff").stdout
    assert "rows/alsonet.json" in difference
    assert "rows/nacf.json" not in difference
    assert max(map(len, difference.splitlines())) <= 100
    listing = project.run("make experiments").stdout
    assert "lambda2=0.6" in listing
    assert str(sweep["0.6"]["cider"]) in listing
    assert max(map(len, listing.splitlines())) <= 100

    plots = project.run("dvc plots show")
    assert plots.stderr == ""
    page = (project.folder / "dvc_plots/index.html").read_text()
    places = [page.index(f"sample, {name}") for name in [*ROWS, "latency", "training of"]]
    assert places == sorted(places)
    assert "sample, training of alsonet" in page
    assert len(list((project.folder / "dvc_plots/static").glob("*.png"))) == 7

    project.run("git stash -q && dvc exp apply trial")
    assert "rows/alsonet.json" in project.run("git status --short").stdout
    assert project.outdated() == set()


TRAINING = {"teacher", "train", "sweep", "paragraph_train"}
SCORING = {*ROWS, "latency", "examples"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("decoding/parallel.py", {*SCORING, "plus"}),
        ("consensus/decoder.py", {*SCORING, "plus"}),
        ("report/result_figures.py", {"report", "paragraph_report"}),
        ("training/losses.py", TRAINING),
    ],
)
def test_an_edit_outdates_only_the_stages_that_use_it(project, path, expected):
    project.edit(f"alsonet/{path}")
    assert project.outdated() == expected


def test_a_decoding_setting_reaches_the_model_and_trains_nothing(project):
    project.change_params({"defaults": {"decode": {"fluency": 7.0}}})
    assert project.outdated() == {"configure"}
    project.run("dvc repro configure@sample")
    assert project.outdated() == {"assemble", "assemble_variant", "alsonet"}
    ran = stages_run(project.run("make model"))
    assert ran == {"alsonet@sample", "plus@sample", "assemble@sample-ar"}
    for model in ("ar", "alsonet-plus"):
        assert project.read(f"models/sample/{model}/model.json")["decode"]["fluency"] == 7


def test_an_edit_of_the_flow_computes_no_appearance_feature_again(project):
    def cached():
        return set(project.folder.glob("work/.feature-cache/*/*.npy"))

    before = cached()
    project.edit("alsonet/video/motion/flow.py")
    assert project.outdated() == {"extract", "paragraph_extract", "examples", "paragraph_report"}
    project.run("dvc repro extract@sample")
    assert {np.load(file).shape[1] for file in cached() - before} == {214}  # the flow's width
    assert not project.outdated() & TRAINING


def test_a_new_table_is_an_entry_in_params_alone(project):
    rows = {"plain": {"model": "nacf"}, "few": {"model": "alsonet", "decode": {"candidates": 1}}}
    project.change_params({"extra_tables": {"mine": {"baseline": "plain", "rows": rows}}})
    ran = stages_run(project.run("dvc repro report@sample"))
    assert ran == {"configure@sample", "extra_table@sample-mine", "report@sample"}
    results = project.read("metrics/sample/mine.json")
    assert results["plain"]["cider"] == project.read("metrics/sample/rows/nacf.json")["cider"]
    assert "cider_diff_low" in results["few"]
    assert "rows/mine/few.json" in project.run("dvc metrics show").stdout
    assert "| few |" in (project.folder / "reports/sample/mine.md").read_text()


def test_a_colleague_pulls_captions_and_retrains_without_the_videos(project, tmp_path):
    data, videos = project.folder / "data/shared", tmp_path / "videos"
    shutil.copytree(project.folder / "data/sample", data)
    (data / "videos").rename(videos)
    (data / "videos").symlink_to(videos)
    (videos / "clip0001.mp4").rename(tmp_path / "late.mp4")
    params = yaml.safe_load((project.folder / "params.yaml").read_text())
    project.change_params({"dataset": {"shared": params["dataset"]["sample"]}})
    project.run("python -m scripts.targets extract shared && dvc repro extract@shared")
    assert "clip0001" not in project.read("work/shared/inventory.json")["usable"]
    shutil.copy(tmp_path / "late.mp4", videos / "clip0001.mp4")

    text = (ROOT / "docs/experiments.md").read_text().split("## Share")[1]
    for old, new in {"/mnt/store": f"{tmp_path}/remote", "mine": "shared"}.items():
        text = text.replace(old, new)
    owner_steps, colleague_steps = re.findall(r"```sh\n(.*?)```", text, re.S)[:2]
    project.run(f"set -e\n{owner_steps}")
    assert "clip0001" in project.read("work/shared/inventory.json")["usable"]

    colleague = project.clone(tmp_path / "colleague")
    shutil.copy(tmp_path / "late.mp4", colleague.folder / "new.mp4")
    result = colleague.run(
        f"set -e\n{colleague_steps}".replace("\nalsonet ", "\npython -m alsonet ")
    )
    assert "ERROR" not in result.stderr
    assert re.search(r"^(new\.mp4\t)?(a|the) [a-z ]+$", result.stdout, re.M)
    assert {name.split("@")[0] for name in stages_run(result)} == {
        "configure",
        "sweep",
        "alsonet",
        "plus",
    }
    weights = "models/shared/alsonet-plus/model.safetensors"
    assert digest([colleague.folder / weights]) != digest([project.folder / weights])


def test_queued_seeds_are_gathered_and_stale_tables_are_not(project):
    assert "5e-05" not in (project.folder / "params.yaml").read_text()
    project.run("sed -i.bak 's/5.0e-05/5e-05/' params.yaml && rm params.yaml.bak")  # as `-S` writes
    assert "5e-05" in (project.folder / "params.yaml").read_text()
    project.commit()
    project.run("dvc exp run --queue -S seed=0,1 comparison@sample && dvc exp run --run-all")
    project.run("make seeds")
    seeds = project.read("metrics/sample/seeds.json")
    assert (seeds["alsonet"]["seeds"], seeds["intra"]["seeds"]) == (2, 1)
    first = project.read("metrics/sample/rows/alsonet.json")["cider"]
    spread = abs(seeds["alsonet"]["cider"] - first) * 2**0.5
    assert seeds["alsonet"]["cider_std"] == pytest.approx(spread, abs=0.02)
    assert spread > 0


def test_a_linked_one_stream_dataset_in_a_temp_experiment_on_two_processes(project, tmp_path):
    data = tmp_path / "disk"
    data.mkdir()
    rows = (f"vid{number};Dog {['runs', 'sits'][number % 2]}.\n" for number in range(1, 41))
    (data / "captions.csv").write_text("Film;Text\n" + "".join(rows))
    with h5py.File(data / "appearance.h5", "w") as file:
        for number in range(1, 41):
            file[f"vid{number}"] = np.random.default_rng(number).normal(size=(3, 5))
    before = digest([data])
    (project.folder / "data/mine").symlink_to(data)
    network = {"width": 8, "feed_forward": 8}
    mine = {
        "mine": {
            "columns": {"video": "film"},
            "network": network,
            "train": {"epochs": 2, "min_epoch_steps": 1},
        }
    }
    project.change_params({"datasets": ["sample", "mine"], "dataset": mine})
    project.run("git add -f data/mine")
    project.commit()

    project.run("dvc exp run --temp -n two -S runtime.processes=2 assemble_variant@mine-motion")
    assert not (project.folder / "models/mine").exists()
    assert project.run("make apply NAME=two").stderr == ""  # though most stages never ran
    assert "no motion stream" in (project.folder / "models/mine/motion/skipped.txt").read_text()
    assert project.read("work/mine/weights/ar/model.json")["architecture"]["streams"] == {
        "appearance": 5
    }
    assert digest([data]) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"datasets": ["absent"]}, "error: data/absent: no such"),
        ({"defaults": {"train": {"epoch": 1}}}, "error: params.yaml: defaults.train: unknown"),
    ],
)
def test_a_missing_dataset_and_an_unknown_setting_give_one_line(project, changes, message):
    project.change_params(changes)
    for command in ("dvc repro", "make"):
        result = project.run(command, check=False)
        assert result.returncode != 0
        assert result.stderr.startswith(message)
        assert len(result.stderr.splitlines()) == 2  # the second is DVC's or make's own


def test_a_killed_training_resumes_unless_its_code_has_changed(project):
    def kill_after_an_epoch():
        known = set(project.folder.glob("work/sample/resume/ar/*.pt"))
        process = subprocess.Popen(
            ["dvc", "repro", "-q", "teacher@sample"],
            cwd=project.folder,
            env=project.environment | {"COLD": "1"},  # a process of its own, to be killed
            start_new_session=True,
        )
        while set(project.folder.glob("work/sample/resume/ar/*.pt")) == known:
            assert process.poll() is None, "the training ended before it could be killed"
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    project.change_params({"dataset": {"sample": {"train": {"epochs": 30}}}})
    outputs = [project.folder / "models/sample/ar", project.folder / "plots/sample/curves/ar.csv"]
    kill_after_an_epoch()
    project.edit("alsonet/training/losses.py")
    assert "resuming" not in project.run("python -m stages.train sample ar").stderr
    unbroken = digest(outputs)
    kill_after_an_epoch()
    assert "resuming after epoch" in project.run("dvc repro teacher@sample").stderr
    assert digest(outputs) == unbroken


def test_the_example_of_extending_md(project):
    blocks = re.findall(
        r"```diff\n--- (\S+)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S
    )
    for name, block in blocks:
        lines, text = block.splitlines(keepends=True), (project.folder / name).read_text()
        old = "".join(line[1:] for line in lines if line[0] != "+")
        new = "".join(line[1:] for line in lines if line[0] != "-")
        assert text.count(old) == 1, old
        (project.folder / name).write_text(text.replace(old, new))
    assert len({name for name, _ in blocks}) == 2

    result = project.run("make table TABLE=smoothing")
    assert not stages_run(result) & {"extract@sample", "corpus@sample", "train@sample-intra"}
    rows = project.read("metrics/sample/smoothing.json")
    gain = rows["smoothed"]["cider"] - rows["alsonet"]["cider"]
    assert rows["smoothed"]["cider_diff"] == pytest.approx(gain, abs=0.02)
    assert rows["smoothed"]["cider_diff_low"] <= rows["smoothed"]["cider_diff_high"]
    assert ",smoothing," in (project.folder / "plots/sample/curves/smoothed.csv").read_text()
