"""One command on each of two hosts, as a launcher starts it; and the workers of one machine."""

import re
import shutil
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hosts import kill, wait_until
from media import write_video
from platformdirs import user_cache_path
from toy import scene, write_dataset

from alsonet import Catalogue, InputError
from alsonet.build.settings import ModelSettings
from alsonet.catalogue.indexing import BATCH
from alsonet.common.workers import AccelerateConfig, RuntimeSettings, launcher
from alsonet.data.annotations import read_annotations
from alsonet.features.extract import extract
from alsonet.store.features import Features

CLIPS = 160
LOST = "another process has stopped, or is out of reach"
# It gives up on a silent machine in seconds, and never finishes its share of an archive.
IMPATIENT = """
import time
from datetime import timedelta
from alsonet.catalogue.indexing import Indexer
from alsonet.common import team

def write_and_stall(self, batch, write=Indexer._write):
    write(self, batch)
    time.sleep(60 * (len(batch) > 1))

team.SILENCE, Indexer._write = timedelta(seconds=5), write_and_stall
import alsonet.__main__
"""
# The first process works alone for longer than any of the others' limits, and then shares a task.
LONG_STEP = """
import sys, time, torch
from datetime import timedelta
from pathlib import Path
from alsonet.common import team, workers

def count(work, accelerator):
    torch.distributed.distributed_c10d._set_pg_timeout(timedelta(seconds=2))
    print("joined", int(accelerator.reduce(torch.tensor(1), "sum")))

team.SILENCE, runtime, folder = timedelta(seconds=4), workers.RuntimeSettings(), Path(sys.argv[1])
with workers.as_first_process(runtime, folder):
    workers.run_on_workers(count, runtime, runtime, folder)
    time.sleep(5)
    workers.run_on_workers(count, runtime, runtime, folder, [Path(sys.argv[2])])
"""


def errors_in(process):
    assert "Traceback" not in process.said()
    return re.findall("^error: (.*)", process.said(), re.M)


def test_a_training_goes_on_after_a_machine_dies(hosts, tmp_path, siglip_with_text):
    cache = user_cache_path("alsonet")
    shutil.rmtree(cache / "features", ignore_errors=True)  # other tests have the same videos
    earlier = set(cache.glob("trainings/*"))
    (data := tmp_path / "data").mkdir()
    config = write_dataset(data, siglip_with_text) / "small.yaml"
    command = ["train", data, "--output", tmp_path / "model", "--config", config]
    first, second = hosts.start_both(command := [*command, "--set", "train.epochs=40"])
    wait_until(lambda: "working on" in first.said(), first)
    (work,) = set(cache.glob("trainings/*")) - earlier
    wait_until(lambda: any(work.glob("resume/ar/*.pt")), first)
    kill(second)
    assert first.wait(60) == 1
    (line,) = errors_in(first)
    assert line.startswith(LOST)
    assert first.said().count("processes: 2") == 2  # the extraction, and the teacher

    said, helper = hosts.run(command, "torchrun")
    assert "working on" not in helper and "CIDEr" not in helper
    assert "extraction is up to date" in said and "ar: resuming after epoch" in said
    assert "On 3 validation clips, its CIDEr is 1000.0" in said
    settings = ModelSettings.load(work / "settings.json").extract
    extract(data, read_annotations(data), settings, tmp_path / "features.h5", tmp_path / "cache")
    found, expected = (Features.load(each / "features.h5") for each in (work, tmp_path))
    for name, stream in expected.streams.items():
        np.testing.assert_allclose(found.streams[name].vectors, stream.vectors, 1e-3, 1e-6)


@pytest.fixture(scope="module")
def many(tmp_path_factory, toy):
    """An archive, and the rows that one process makes of it."""
    folder = tmp_path_factory.mktemp("many")
    for number in range(CLIPS):
        colour = ["red", "green", "blue"][number % 3]
        write_video(
            folder / f"{number}.mp4", scene(colour, 10 + number % 40, 32 + number // 40 * 2)
        )
    write_video(folder / "film.mp4", np.concatenate([scene("green", 150), scene("blue", 150)]))
    write_video(folder / "black.mp4", scene("red") * 0)
    (folder / "copy \udcff.mp4").write_bytes((folder / "7.mp4").read_bytes())
    (alone := Catalogue(tmp_path_factory.mktemp("alone") / "c")).index(folder, model=toy.plus)
    return folder, rows_of(alone.path)


def rows_of(path):
    scenes = "id, content, start, end, is_whole, caption, round(expected_cider), drafted_by, model"
    asks = [
        f"{scenes} from scenes",
        "* from files order by path",
        "* from streams",
        "* from glances",
    ]
    asks += ["* from settings where name != 'revision' order by name"]
    with closing(sqlite3.connect(path)) as database:
        return [database.execute(f"select {ask}").fetchall() for ask in asks]


def assert_same_rows(path, expected):
    """Vectors to float16's last bit, which the size of a batch can move."""
    scenes, files, streams, glances, settings = rows_of(path)
    assert [scenes, files, settings] == [expected[0], expected[1], expected[4]]
    assert [row[0] for row in glances] == [row[0] for row in expected[3]]
    for own, other in zip(streams, expected[2], strict=True):
        assert own[:3] == other[:3]
        np.testing.assert_allclose(*(np.frombuffer(r[3], "f2") for r in (own, other)), 1e-3, 1e-6)


def files_in_parts(folder):
    count = 0
    for path in folder.glob(".c.parts/*/*.sqlite"):
        with closing(sqlite3.connect(path)) as part:
            if part.execute("pragma user_version").fetchone()[0]:
                count += part.execute("select count(*) from files").fetchone()[0]
    return count


def test_indexing_loses_nothing_and_gives_the_rows_of_one_host(hosts, many, toy, tmp_path):
    command, done = ["index", many[0], "--catalogue", tmp_path / "c", "--model", toy.plus], 0
    for lost in (0, 1, "link")[: 3 if hosts.spaces else 2]:
        both = hosts.start_both(command, program=["-c", IMPATIENT])
        wait_until(lambda done=done: files_in_parts(tmp_path) >= done + 2 * BATCH, both[0])
        hosts.set_link("down") if lost == "link" else both[lost].kill()
        for process in both:
            if process.wait(60) != -signal.SIGKILL:
                (line,) = errors_in(process)
                assert process.returncode == 1 and line.startswith(LOST)
        done = files_in_parts(tmp_path)

    hosts.set_link("up")
    said, _ = hosts.run(command, "accelerate")
    assert f"resuming after {done} of {CLIPS + 3} files" in said
    assert f"{CLIPS + 2} new, 1 moved or copied file(s); {CLIPS + 4} scene(s) captioned" in said
    assert_same_rows(tmp_path / "c", many[1])
    assert [path.name for path in tmp_path.iterdir()] == ["c"]


def test_a_long_step_times_nobody_out_and_a_disk_that_is_not_shared_is_named(hosts, tmp_path):
    for process in hosts.start_both([tmp_path, "/absent"], program=["-c", LONG_STEP]):
        assert process.wait(60) == 1 and process.said().count("joined 2") == 1
    causes = [line for process in hosts.started for line in errors_in(process)]
    assert any(line.startswith("/absent: this machine does not see") for line in causes)


def test_another_command_does_no_work_and_its_failure_reaches_the_first(hosts, many, toy, tmp_path):
    both = [
        hosts.launch(host, "ranks", ["-m", "alsonet", "index", many[0], "--model", toy.plus, *own])
        for host, own in enumerate(["--catalogue", tmp_path / name / "c"] for name in "ab")
    ]
    assert [process.wait(60) for process in both] == [1, 1]
    assert errors_in(both[0])[0].startswith(LOST)
    assert re.match(f"{tmp_path}/b/.c.parts: .* must run the same command", errors_in(both[1])[0])


@pytest.mark.usefixtures("warm_workers")
def test_one_machines_processes_share_only_what_is_new(catalogue, archive, toy, tmp_path):
    (config := tmp_path / "two.yaml").write_text("{num_processes: 2, use_cpu: true}")
    (archive / "clip.mp4").rename(archive / "moved.mp4")
    (archive / "broken.mp4").write_text("no video")
    write_video(archive / "new.mp4", scene("blue"))
    report = catalogue.index(archive, accelerate_config=config)
    assert (report.new, report.known, report.captioned, len(report.errors)) == (1, 1, 1, 1)
    assert catalogue.like(archive / "new.mp4")[0].caption == "the woman is singing"


def test_accelerates_launcher_for_a_cpu_is_refused_since_it_joins_nothing(run, monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "True")
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    assert "run `torchrun --nnodes" in run("index", "any").output


def test_a_config_for_the_cpu_gets_all_its_processes(tmp_path):
    (config := tmp_path / "a").write_text("{distributed_type: MULTI_CPU, num_processes: 3}")
    assert launcher(RuntimeSettings(accelerate_config=config))[0][-1] == "--nproc-per-node=3"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("epochs: 3", "not a config of Accelerate"),
        ("{num_machines: 2, num_processes: 2}", "several machines; .*torchrun.*runtime.launcher"),
        ("{num_processes: many}", "num_processes"),
    ],
)
def test_a_bad_config_gets_one_line(tmp_path, text, cause):
    (config := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=f"a.yaml: .*{cause}"):
        AccelerateConfig.read(config)
