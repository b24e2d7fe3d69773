"""A user's dataset in a checkout that has run nothing yet: linked, shared, or missing."""

import re
import shutil
import socket

import h5py
import numpy as np
import pytest
import yaml
from huggingface_hub import ModelCard
from media import textured_frames, write_video
from project import ROOT, Project, stages_run

from alsonet.common.files import digest

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path_factory, image_model, python_folder):
    return Project(tmp_path_factory.mktemp("project"), image_model, python_folder)


def test_a_colleague_pulls_captions_and_retrains_without_the_videos(project, tmp_path):
    project.run("dvc repro sample")
    data, videos = project.folder / "data/shared", tmp_path / "videos"
    shutil.copytree(project.folder / "data/sample", data)
    (data / "videos").rename(videos)
    (data / "videos").symlink_to(videos)
    (videos / "clip0001.mp4").rename(tmp_path / "late.mp4")
    params = yaml.safe_load((project.folder / "params.yaml").read_text())
    project.change_params({"dataset": {"shared": params["dataset"]["sample"]}})
    project.change_params({"datasets": ["sample", "shared"]})
    project.run("dvc repro extract@shared")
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


def test_a_linked_one_stream_dataset_in_a_temp_experiment_on_two_processes(project, tmp_path):
    data = tmp_path / "disk"
    data.mkdir()
    rows = (f"vid{number};Dog {['runs', 'sits'][number % 2]}.\n" for number in range(1, 41))
    (data / "captions.csv").write_text("Film;Text\n" + "".join(rows))
    with h5py.File(data / "appearance.h5", "w") as file:
        for number in range(1, 41):
            file[f"vid{number}"] = np.random.default_rng(number).normal(size=(3, 5))
    before = digest([data])
    (project.folder / "data").mkdir()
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


def test_sentences_train_a_model_from_which_subtitled_video_goes_on(project, siglip_with_text):
    words, film = project.folder / "data/words", project.folder / "data/film/videos"
    words.mkdir(parents=True)
    film.mkdir(parents=True)
    lines = [f"A {who} runs {n} miles." for who in ("man", "dog") for n in range(2, 14)]
    (words / "sentences.txt").write_text("\n".join(lines))
    write_video(film / "day.mp4", textured_frames(80))
    cues = (f"00:0{n}.000 --> 00:0{n + 1}.000\nA zebra is sleeping\n\n" for n in range(8))
    (film / "day.vtt").write_text("WEBVTT\n\n" + "".join(cues))
    extract = {"appearance": str(siglip_with_text), "motion": "none", "precision": "float32"}
    train = {"epochs": 1, "min_epoch_steps": 1}
    small = {"extract": extract, "train": train, "network": {"width": 8, "feed_forward": 8}}
    going_on = {"extract": extract, "train": train | {"start_from": "models/words/alsonet-plus"}}
    project.change_params({"dataset": {"words": small, "film": going_on}})

    project.run("make model DATASETS=words")
    result = project.run(f"python -m alsonet caption --model models/words/alsonet-plus {film}")
    assert re.search(r"\ta (man|dog) runs \d+ miles$", result.stdout)
    assert result.stderr == ""  # the subtitles are no stray file
    card = ModelCard.load(project.folder / "models/words/alsonet-plus/README.md")
    assert card.data.pipeline_tag == "video-text-to-text"
    assert "21 training clips" in card.text and "has seen no video" in card.text

    project.run("make model DATASETS=film")
    first, then = (project.read(f"models/{n}/alsonet-plus/model.json") for n in ("words", "film"))
    assert then["words"] == [*first["words"], "is", "sleeping", "zebra"]
    assert then["architecture"]["network"]["width"] == 8
    text = (project.folder / "models/film/alsonet-plus/README.md").read_text()
    assert "from `alsonet-plus`" in text and "21 more clips" in text
    with (project.folder / "models/words/alsonet-plus/model.json").open("a") as file:
        file.write("\n")
    assert "teacher@film" in stages_run(project.run("dvc repro teacher@film"))


def test_seeds_run_what_is_missing_and_their_means_are_shown(project):
    rows = {"fixed": {"model": "baseline:commonest"}, "plain": {"model": "nacf"}}
    project.change_params({"extra_tables": {"mine": {"baseline": "fixed", "rows": rows}}})
    project.run("make seeds SEEDS=2 TABLE=mine")
    tables = ["metrics/sample/mine.json", "work/sample/seeds/1/metrics/mine.json"]
    ciders = [project.read(table)["plain"]["cider"] for table in tables]
    means = project.read("metrics/sample/seeds.json")["mine/plain"]
    assert ciders[0] != ciders[1]
    expected = np.mean(ciders), np.std(ciders, ddof=1)
    assert (means["cider"], means["cider_std"]) == pytest.approx(expected, abs=0.01)
    for name in ("index.html", "mine.tex"):
        text = (project.folder / "reports/sample" / name).read_text()
        assert f"{means['cider']:.1f} [{means['cider_low']:.1f}, " in text

    shutil.rmtree(project.folder / "work/sample/seeds/1/weights/nacf")
    (project.folder / "metrics/sample/seeds/mine-1.npz").write_text("damaged")
    again = project.run("make seeds SEEDS=2 TABLE=mine").stdout
    assert re.findall("^> .*@1.*", again, re.M) == [
        "> python -m stages.train network sample@1 nacf"
    ]
    show = 'python -c \'from scripts.run import *; show(Paths("sample"), "mine")\''
    assert "Seeds" in project.run(show).stdout
    (project.folder / tables[0]).write_text('{"plain": {"cider": 1}}')  # as after a new setting
    assert "Seeds" not in project.run(show).stdout


def test_another_clone_adds_a_seed_to_the_committed_ones_and_trains_no_other(project, tmp_path):
    project.run("make seeds SEEDS=1 TABLE=decoding && git add -A && git commit -qm seed")
    first = project.read("metrics/sample/decoding.json")["npd"]["cider"]
    clone = project.clone(tmp_path / "clone")
    trained = re.findall(
        "^> .* network (.*)", clone.run("make seeds SEEDS=2 TABLE=decoding").stdout, re.M
    )
    assert trained == ["sample@1 ar", "sample@1 lambda2-1.0"]
    second = clone.read("work/sample/seeds/1/metrics/decoding.json")["npd"]["cider"]
    means = clone.read("metrics/sample/seeds.json")
    assert means["npd"]["cider"] == pytest.approx((first + second) / 2, abs=0.01)
    assert (
        means["mp"]["cider_diff_low"] <= means["mp"]["cider_diff"] <= means["mp"]["cider_diff_high"]
    )

    kept = "SeedRun('sample', 1, Params.read()).kept('decoding')"
    check = f"from scripts.seeds import *; print(bool({kept}))"
    clone.change_params({"variants": {"nacf": {"without": ["intra"]}}})  # not in this table
    assert clone.run(f'python -c "{check}"').stdout == "True\n"
    clone.change_params({"lambda1": 0.5})
    outdated = clone.run(f'python -c "{check}"')
    assert outdated.stdout == "False\n" and "decoding-1.npz: of other data" in outdated.stderr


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


def test_a_launcher_shares_the_pipelines_extraction_and_training_among_two_machines(project):
    """Its script stands in for `srun`. Warm processes stay outside the hosts' namespaces."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = f"python -m torch.distributed.run --nnodes 2 --master-port {port} --node-rank"
    (project.folder / "on two").write_text(f'{torchrun} 1 "$@" &\n{torchrun} 0 "$@" && wait $!')
    project.change_params({"runtime": {"launcher": "sh 'on two'"}})
    assert project.run("dvc repro teacher@sample").stdout.count("processes: 2") == 2
    assert (project.folder / "work/sample/weights/ar/model.json").exists()


def test_a_deeper_variant_and_its_table_need_only_params(project):
    deep = {"network": {"layers": 2, "frames": 2}, "train": {"epochs": 2}}
    rows = {"alsonet": {"model": "alsonet"}, "deep": {"model": "deep"}}
    tables = {"depth": {"baseline": "alsonet", "rows": rows}}
    project.change_params({"variants": {"deep": deep}, "extra_tables": tables})
    assert "reports/sample/depth.tex" in project.run("make table TABLE=depth").stdout
    assert "cider_diff_low" in project.read("metrics/sample/depth.json")["deep"]
    assert "{}deep & " in (project.folder / "reports/sample/depth.tex").read_text()
    card = project.read("models/sample/deep/model.json")
    assert [card[k]["network"]["layers"] for k in ("architecture", "teacher_architecture")] == [
        2,
        2,
    ]
    last = (project.folder / "plots/sample/curves/deep.csv").read_text().splitlines()[-1]
    assert last.startswith("2,")
