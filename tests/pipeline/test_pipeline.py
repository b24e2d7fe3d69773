"""The whole pipeline, from video to the results page. It runs once; each test starts from there."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
import transformers
import yaml
from project import ROOT, Project, stages_run

from alsonet.common.files import digest
from alsonet.common.records import merge
from alsonet.common.threads import PORTABLE_KERNELS

pytestmark = pytest.mark.slow

PAGE = "reports/sample/index.html"
ROWS = {
    "comparison": ["commonest", "retrieval", "ar", "nacf", "alsonet", "alsonet-l2r-npd"],
    "our_comparison": ["alsonet", "alsonet-plus", "alsonet-distilled"],
    "ablation": ["nacf", "intra", "inter", "intra-inter", "alsonet"],
    "action_predictor": ["none", "appearance", "motion", "both", "printed"],
    "decoding": ["mp", "ef", "l2r", "mp-npd", "ef-npd", "l2r-npd", "npd", "npd-no-repeats"],
    "lambda2": ["0.2", "0.4", "0.6", "0.8", "1.0"],
    "consensus": ["alsonet", "no-swaps", "alsonet-plus", "no-phrasebook"],
    "distillation": [
        "alsonet-distilled",
        "alsonet-plus",
        *(f"distilled-no-{p}" for p in ("path", "mixtures", "topics", "runners-up", "true-score")),
    ],
    "distilled_ablation": [
        *(f"distilled-{row}" for row in ("nacf", "intra", "inter", "intra-inter")),
        "alsonet-distilled",
    ],
}
NEED_A_TEXT_TOWER = ("retrieval-text", "no-extra-text", "no-text-tower")
CIDER = "Table 1, ALSO-Net (sample) CIDEr"
HEADLINE = ("bleu4", "meteor", "rouge_l", "cider")


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory, image_model, python_folder):
    project = Project(tmp_path_factory.mktemp("project"), image_model, python_folder)
    project.first_run = project.run("dvc repro")
    assert not (project.folder / "models/sample/alsonet-plus").exists()
    project.run("dvc repro ours/dvc.yaml")
    project.commit()
    return project


@pytest.fixture
def project(reproduced, tmp_path_factory):
    head = reproduced.run("git rev-parse HEAD").stdout.strip()
    reports = shutil.copytree(reproduced.folder / "reports", tmp_path_factory.mktemp("kept") / "r")
    yield reproduced
    if reproduced.run(f"git diff --stat {head}; git status --porcelain").stdout:
        reproduced.run(f"git reset -q --hard {head} && git clean -qfd && dvc checkout -f")
        reproduced.run(f"rm -r reports && cp -r {reports} reports")


def test_every_table_has_its_rows_and_intervals(project):
    for table, rows in ROWS.items():
        results = project.read(f"metrics/sample/{table}.json")
        for row in results.keys() & NEED_A_TEXT_TOWER:
            assert results.pop(row) == {"skipped": "the backbone has no text tower"}
        if table == "distillation":
            assert "no extra text" in results.pop("distilled-no-extra-text")["skipped"]
        assert list(results) == rows
        assert all({"fragments", "reference_fragments"} <= row.keys() for row in results.values())
        assert sum("cider_diff_low" not in values for values in results.values()) == 1
        for values in results.values():
            assert all(values[f"{m}_low"] <= values[m] <= values[f"{m}_high"] for m in HEADLINE)
    assert [len(project.read(f"metrics/sample/{t}.json")) for t in ("latency", "our_latency")] == [
        9,
        3,
    ]
    page = (project.folder / "reports/sample/index.html").read_text()
    assert page.count("data:image/png") == 7
    assert not re.search(r'(src|href)="(?!data:|#|\.\./sample-paragraphs/)', page)
    assert "Verdict" not in page and "alsonet-plus" not in page


def test_table_4_has_its_rows_and_its_page(project):
    results = project.read("metrics/sample-paragraphs/paragraph.json")
    assert list(results) == ["vltint", "vltint-ap", "vltint-no-memory", "event-retrieval"]
    link = re.search(r'href="(.*?)">Table 4', (project.folder / PAGE).read_text())[1]
    assert "VLTinT with predictor" in (project.folder / PAGE).parent.joinpath(link).read_text()
    assert {"div2", "r4", "cider_low", "cider_diff_low"} <= results["vltint-ap"].keys()
    assert "Div@2" in (project.folder / "reports/sample-paragraphs/index.html").read_text()
    result = project.run("make paragraph")
    assert (stages_run(result), "vltint-ap" in result.stdout) == (set(), True)
    assert "use `make paragraph`" in project.run("make model DATASETS=youcook2", check=False).stderr


def test_a_run_ends_with_the_scores_and_a_second_runs_nothing(project):
    cider = project.read("metrics/scores.json")[CIDER]
    assert cider == project.read("metrics/sample/comparison.json")["alsonet"]["cider"]
    assert re.search(rf"CIDEr +{cider:.1f} \[", project.first_run.stdout.split("Running stage")[-1])
    result = project.run("make")
    assert stages_run(result) == set() and "These are the scores of commit" in result.stdout


def test_a_dry_experiment_runs_nothing(project):
    result = project.run("dvc exp run --dry -S lambda2=0.6")
    assert "python -m stages.configure sample" in result.stdout


def test_the_command_writes_the_weights_of_the_pipeline(project, tmp_path):
    params = yaml.safe_load((project.folder / "params.yaml").read_text())
    (tmp_path / "c.yaml").write_text(
        yaml.safe_dump(merge(params["defaults"], params["dataset"]["sample"]))
    )
    kernels = " ".join(f"{name}={value}" for name, value in PORTABLE_KERNELS.items())
    command = (
        f"python -m alsonet train data/sample --output {tmp_path}/m --config {tmp_path}/c.yaml"
    )
    for kind in ("plus", "distilled"):
        project.run(f"{kernels} {command} --kind {kind}")
        for file in (project.folder / f"models/sample/alsonet-{kind}").iterdir():
            assert (tmp_path / "m" / file.name).read_bytes() == file.read_bytes(), file.name


def test_caption_agrees_with_the_pipeline_and_names_each_bad_video(project, tmp_path):
    expected = project.read("work/sample/our_captions/our_comparison/alsonet-plus.json")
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
    assert [line.split(": ")[1:2] for line in result.stderr.splitlines()] == [[b] for b in bad], (
        result.stderr
    )


def test_the_researchers_commands(project):
    sweep = project.read("metrics/sample/lambda2.json")
    ran = stages_run(result := project.run("dvc exp run -n trial -S lambda2=0.6"))
    variants = ("intra", "inter", "intra-inter", "appearance", "motion", "printed")
    trainings = ("extract", "corpus", "teacher", "train", "sweep", "plus", "distil")
    heavy = {stage for stage in ran if stage.split("@")[0] in trainings}
    assert heavy == {f"train@sample-{variant}" for variant in variants}
    assert project.read("metrics/sample/lambda2.json") == sweep
    assert project.read("metrics/scores.json")[CIDER] == sweep["0.6"]["cider"]
    # The sweep has paired the same two models by itself.
    ending = result.stdout.split("Running stage")[-1]
    printed = re.search(r"CIDEr .* change (\S+) \[(\S+), (\S+)\]", ending).groups()
    paired = [sweep["0.6"][f"cider_diff{end}"] for end in ("", "_low", "_high")]
    assert list(map(float, printed)) == pytest.approx(paired, abs=0.07)
    for text in (ending, (project.folder / PAGE).read_text()):
        assert "lambda2 is 0.6, and was 1.0" in text

    _, *lines = project.run("dvc metrics diff").stdout.strip().splitlines()
    names = [re.split("  +", line)[1] for line in lines]
    assert names[0].startswith("Table 1, ALSO-Net (sample)") and CIDER in names[:4]
    tables = [int(re.match(r"Table (\d), ", name)[1]) for name in names]
    assert tables == sorted(tables) and not any("NACF" in name for name in names)
    assert len(lines) <= 16 and max(map(len, lines)) <= 110
    header = project.run("dvc exp show --csv").stdout.splitlines()[0]
    assert re.match(r'Experiment,rev,typ,Created,parent,"Table 1, ALSO-Net \(sample\)', header)
    listing = project.run("make experiments").stdout
    assert "lambda2=0.6" in listing
    assert str(sweep["0.6"]["cider"]) in listing
    assert max(map(len, listing.splitlines())) <= 100

    compared = project.run("make compare A=HEAD B=trial").stdout
    assert "the same captions in HEAD and trial: commonest, retrieval, ar, nacf" in compared
    sheet = pd.read_csv(project.folder / "reports/_compared/sample/comparison-clips.csv")
    gain = sweep["0.6"]["cider"] - sweep["1.0"]["cider"]
    assert sheet["alsonet (trial) over alsonet (HEAD)"].mean() == pytest.approx(gain, abs=0.02)
    assert f"[{sweep['0.6']['cider_diff_low']:+.1f}, " in compared
    assert "typo: no such commit" in project.run("make compare A=typo", check=False).stderr

    plots = project.run("dvc plots show")
    assert plots.stderr == ""
    page = (project.folder / "dvc_plots/index.html").read_text()
    charts = re.findall(r'"title": "((?:Fig\. \d|Table \d|Training) on [\w-]+)', page)
    assert [chart.split(" on ")[0] for chart in charts] == [
        *("Fig. 5", "Fig. 6"),
        *(f"Table {number}" for number in (1, 3, 4, 5, 6)),
        *["Training"] * 3,
    ]
    assert len(list((project.folder / "dvc_plots/static").glob("*.png"))) == 5

    project.run("git stash -q && dvc checkout --allow-missing && dvc exp apply trial")
    assert (project.folder / "reports/sample/index.html").exists()
    assert (
        "reports/" not in project.run("git ls-tree -r $(dvc exp list --sha-only | head -1)").stdout
    )
    assert "metrics/scores.json" in project.run("git status --short").stdout
    assert project.outdated("dvc.yaml") == set()


def test_an_experiment_is_set_aside_without_losing_a_model(project):
    page = project.folder / PAGE
    project.change_params({"dataset": {"sample": {"decode": {"candidates": 1}}}})
    latex = (page.parent / "decoding.tex").read_text()
    project.run("make decoding")
    assert (page.parent / "decoding.tex").read_text() != latex

    # As in a new clone, DVC's cache lacks the commit's version of this model.
    plus = project.folder / "models/sample/alsonet-plus"
    project.run("dvc repro ours/dvc.yaml:plus@sample")
    lock = yaml.safe_load(project.run("git show HEAD:ours/dvc.lock").stdout)["stages"][
        "plus@sample"
    ]
    cached = project.folder / ".dvc/cache/files/md5/{0[0]}{0[1]}/{1}".format(
        md5 := lock["outs"][0]["md5"], md5[2:]
    )
    aside = cached.rename(cached.with_suffix(".aside"))
    result = project.run("make set-aside")
    aside.rename(cached)
    assert "such as models/sample/alsonet-plus, stay" in result.stdout
    assert project.read(plus / "model.json")["decode"]["candidates"] == 1
    assert project.read("models/sample/alsonet/model.json")["decode"]["candidates"] == 6
    assert project.run("git status --porcelain").stdout == ""
    project.run("git stash drop && dvc checkout -f")


def test_nothing_that_is_shared_holds_a_frame_or_names_a_training_file(project, tmp_path):
    project.run(f"dvc remote add --local --default store {tmp_path} && dvc push")
    project.run("dvc remote remove --local store")
    pushed = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    pictures = (b"\xff\xd8\xff\xe0", b"/9j/4AAQ", b"ftypisom")  # JPEG, also in base 64; and MP4
    assert len(pushed) > 50 and not any(mark in data for data in pushed for mark in pictures)
    for file in (project.folder / "models/sample/alsonet-plus").iterdir():
        data = np.load(file)["clips"].tobytes() if file.suffix == ".npz" else file.read_bytes()
        assert b"clip00" not in data, file
    result = project.run(
        "python -m alsonet evaluate data/sample --split all --model models/sample/alsonet"
    )
    assert "scoring 16 clip(s); 24 more were learned in training" in result.stderr


def test_a_users_file_in_the_sample_and_changed_weights_of_a_backbone(project, image_model):
    (mine := project.folder / "data/sample/notes.txt").write_text("mine")
    project.run("dvc repro -f sample && dvc checkout -f")
    assert mine.read_text() == "mine"
    mine.unlink()
    project.run("dvc repro sample")

    backbone = shutil.copytree(image_model, project.folder / "backbone")
    project.change_params({"dataset": {"sample": {"extract": {"appearance": str(backbone)}}}})
    project.run("dvc repro extract@sample")
    before = digest([project.folder / "work/sample/features.h5"])
    config = transformers.ResNetConfig.from_pretrained(backbone)
    transformers.ResNetModel(config).save_pretrained(backbone)
    assert stages_run(project.run("dvc repro extract@sample")) == {"extract@sample"}
    assert digest([project.folder / "work/sample/features.h5"]) != before


def test_a_decoding_setting_reaches_the_model_and_trains_nothing(project):
    project.change_params({"defaults": {"decode": {"fluency": 7.0}}})
    project.run("dvc repro configure@sample")
    assert project.outdated() == {
        "assemble",
        "assemble_variant",
        "alsonet",
        "report",
        "paragraph_configure",
    }
    ran = stages_run(result := project.run("make model"))
    assert "The model is models/sample/alsonet-plus (" in result.stdout
    assert ran == {"alsonet@sample", "plus@sample", "assemble@sample-ar"}
    for model in ("ar", "alsonet-plus"):
        assert project.read(f"models/sample/{model}/model.json")["decode"]["fluency"] == 7


def test_an_edit_of_the_source_costs_no_cached_feature(project):
    before = set(project.folder.glob("work/.feature-cache/*/*.npy"))
    project.edit("alsonet/features/backbones/flow.py")
    assert stages_run(project.run("dvc repro teacher@sample")) == {
        "configure@sample",
        "extract@sample",
    }
    assert set(project.folder.glob("work/.feature-cache/*/*.npy")) == before


def test_a_new_table_is_an_entry_in_params_alone(project):
    rows = {"plain": {"model": "nacf"}, "few": {"model": "alsonet", "decode": {"candidates": 1}}}
    rows["ours"] = {"model": "alsonet-plus"}
    project.change_params({"our_extra_tables": {"more": {"baseline": "plain", "rows": rows}}})
    project.change_params({"extra_tables": {"mine": {"baseline": "plain", "rows": rows}}})
    ran = stages_run(project.run("dvc repro report@sample"))
    assert ran == {"configure@sample", "extra_table@sample-mine", "report@sample"}
    results = project.read("metrics/sample/mine.json")
    assert (
        results["plain"]["cider"] == project.read("metrics/sample/ablation.json")["nacf"]["cider"]
    )
    assert "cider_diff_low" in results["few"]
    assert "Your table mine, row 2: few (sample) CIDEr" in project.read("metrics/scores.json")
    assert "must stand under `our_extra_tables`" in results["ours"]["skipped"]
    assert stages_run(project.run("make table TABLE=more")) == {"our_extra_table@sample-more"}
    plus = project.read("metrics/sample/consensus.json")["alsonet-plus"]
    assert project.read("metrics/sample/more.json")["ours"]["cider"] == plus["cider"]
    assert "| few |" in (project.folder / "reports/sample/mine.md").read_text()


def test_experiments_seeds_are_gathered_and_stale_tables_are_not(project):
    assert "5e-05" not in (project.folder / "params.yaml").read_text()
    project.run("sed -i.bak 's/5.0e-05/5e-05/' params.yaml && rm params.yaml.bak")  # as `-S` writes
    assert "5e-05" in (project.folder / "params.yaml").read_text()
    project.commit()
    project.run("for n in 0 1; do dvc exp run --temp -S seed=$n comparison@sample; done")
    project.run("make seeds")
    seeds = project.read("metrics/sample/seeds.json")
    assert (seeds["alsonet"]["seeds"], seeds["intra"]["seeds"]) == (2, 1)
    first = project.read("metrics/scores.json")[CIDER]
    spread = abs(seeds["alsonet"]["cider"] - first) * 2**0.5
    assert seeds["alsonet"]["cider_std"] == pytest.approx(spread, abs=0.02)
    assert spread > 0
    assert seeds["alsonet"]["cider_diff_low"] < seeds["alsonet"]["cider_diff_high"]


def test_a_killed_training_resumes_unless_its_code_has_changed(project):
    def kill_after_an_epoch():
        known = set(project.folder.glob("work/sample/resume/ar/*.pt"))
        process = subprocess.Popen(
            ["dvc", "repro", "-q", "teacher@sample"],
            cwd=project.folder,
            env=project.environment,
            start_new_session=True,
        )
        while set(project.folder.glob("work/sample/resume/ar/*.pt")) == known:
            assert process.poll() is None, "the training ended before it could be killed"
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    project.change_params({"dataset": {"sample": {"train": {"epochs": 30}}}})
    outputs = [project.folder / p for p in ("work/sample/weights/ar", "work/sample/curves/ar.csv")]
    assembled = digest([project.folder / "models/sample/ar"])
    kill_after_an_epoch()
    project.edit("alsonet/training/losses.py")
    assert "resuming" not in project.run("python -m stages.train network sample ar").stderr
    unbroken = digest(outputs)
    kill_after_an_epoch()
    assert "resuming after epoch" in project.run("dvc repro teacher@sample").stderr
    assert digest(outputs) == unbroken
    assert digest([project.folder / "models/sample/ar"]) == assembled  # another stage's output


def test_the_example_of_extending_md(project):
    blocks = re.findall(
        r"```diff\n--- (\S+)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S
    )
    for name, block in blocks:
        lines, text = block.splitlines(keepends=True), (project.folder / name).read_text()
        text = f"\n{text}"
        old = "\n" + "".join(line[1:] for line in lines if line[0] != "+")
        new = "\n" + "".join(line[1:] for line in lines if line[0] != "-")
        assert text.count(old) == 1, old
        (project.folder / name).write_text(text.replace(old, new)[1:])
    assert len({name for name, _ in blocks}) == 2

    result = project.run("make table TABLE=smoothing")
    assert not stages_run(result) & {"extract@sample", "corpus@sample", "train@sample-intra"}
    rows = project.read("metrics/sample/smoothing.json")
    gain = rows["smoothed"]["cider"] - rows["alsonet"]["cider"]
    assert rows["smoothed"]["cider_diff"] == pytest.approx(gain, abs=0.02)
    assert rows["smoothed"]["cider_diff_low"] <= rows["smoothed"]["cider_diff_high"]
    assert ",smoothing," in (project.folder / "plots/sample/curves/smoothed.csv").read_text()
