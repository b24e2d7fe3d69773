"""What a GPU needs of training, as far as a CPU can show it."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
from conftest import pytest_configure
from host_reads import host_reads
from tiny import job_with, objective_and_batch
from tiny_paragraphs import trainer_with

from alsonet.common import devices, team, workers
from alsonet.common.workers import RuntimeSettings
from alsonet.model.packing import to_device
from alsonet.training import losses
from alsonet.training.distributed import SharedBatchNorm
from alsonet.training.loop import _train_epoch
from alsonet.training.objective import Step
from scripts import check_gpus
from scripts.trial_trainings import KINDS

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


def trial_of(kind):
    return KINDS[kind](team.start_accelerator(RuntimeSettings()), 2, 0.1)


@pytest.fixture
def machine(monkeypatch):
    def pretend(gpus, generation=(9, 0), driver_works=True):
        devices.warn_once.cache_clear()
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: driver_works and gpus > 0)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _=None: generation)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _=None: "Tesla V100")

    return pretend


@pytest.mark.parametrize(
    ("gpus", "setting", "expected"),
    [(0, None, 1), (1, None, 1), (2, None, 2), (8, None, 2), (8, 4, 4)],
)
def test_two_gpus_are_used_where_two_exist(machine, gpus, setting, expected):
    machine(gpus)
    command, _ = workers.launcher(RuntimeSettings(processes=setting))
    assert command[-1] == (sys.executable if expected == 1 else f"--nproc-per-node={expected}")


@pytest.mark.parametrize(("generation", "expected"), [(6, "no"), (7, "fp16"), (9, "bf16")])
def test_mixed_precision_follows_the_gpu(machine, generation, expected):
    machine(1, (generation, 0))
    assert team.mixed_precision(RuntimeSettings()) == expected
    assert team.mixed_precision(RuntimeSettings(mixed_precision="none")) == "no"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"driver_works": False}, "driver"), ({"generation": (7, 0)}, "Tesla V100 is too old")],
)
def test_gpus_that_torch_cannot_use_give_one_cpu_process_and_one_warning(
    machine, monkeypatch, capsys, fault, cause
):
    machine(2, **fault)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: CUDA_13)
    assert not workers.is_shared(RuntimeSettings())
    assert team.mixed_precision(RuntimeSettings()) == "no"
    assert devices.default_device().type == "cpu"
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and "CUDA 12.6" in line
    machine(2, (7, 5))
    assert devices.usable_gpus() == 2


def test_a_training_says_where_and_how_it_runs(capsys):
    team.announce_training(team.start_accelerator(RuntimeSettings(mixed_precision="none")))
    line = capsys.readouterr().out
    assert line.startswith("device: cpu (") and line.endswith("processes: 1; precision: float32\n")


def test_training_does_without_cudnn_attention():
    torch.backends.cuda.enable_cudnn_sdp(True)
    team.start_accelerator(RuntimeSettings())
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("form", ["printed", "pairwise"])
def test_contrasts_are_exact_under_autocast(half, form):
    objective, batch, *_ = objective_and_batch(job_with(inter_loss=form))
    with torch.autocast("cpu", half):
        step = Step(objective, batch)
        found = step.similarity, losses.intra_loss(step.unit_groups, step.unit_vectors)
        assert {loss.dtype for loss in objective(batch).values()} == {torch.float32}
    del step.similarity  # computed again from the same inputs, outside autocast
    exact = step.similarity, losses.intra_loss(step.unit_groups, step.unit_vectors)
    torch.testing.assert_close(found, exact, rtol=0, atol=0)


def test_the_paragraphs_contrast_is_exact_under_autocast():
    trainer = trainer_with()
    batch = trainer.batch(np.arange(5), 0, 0, trainer.share(5))
    pooled = torch.randn(len(batch.sentences), 16)
    with torch.autocast("cpu", torch.bfloat16):
        found = trainer.objective.contrast(pooled, batch)
    assert found == trainer.objective.contrast(pooled, batch)


def test_the_counter_of_reads_sees_each_kind():
    x = torch.arange(4.0)
    with host_reads() as reads:
        x[x > 1], x.sum().item(), x.tolist(), bool(x[0]), x.nonzero(), x.cpu()
        x[torch.tensor([1, 2])], x.masked_fill(x > 1, 0)
    assert len(reads) == 6


@pytest.mark.parametrize("kind", KINDS)
def test_an_epoch_reads_from_the_device_once_at_its_end(kind):
    trainer, during = trial_of(kind).trainer, []
    with host_reads() as reads:
        _train_epoch(trainer, 0, lambda: during.append(len(reads)))
    assert len(during) > 1 and not any(during), reads
    assert reads == ["tolist"]


def test_shared_batch_norm_is_batch_norm_and_reads_nothing(monkeypatch):
    monkeypatch.setattr(dist, "all_reduce", lambda tensor: None)  # a world of one process
    torch.manual_seed(0)
    plain, x = torch.nn.BatchNorm1d(5), (torch.randn(9, 5) + 30).requires_grad_()
    torch.nn.init.normal_(plain.weight), torch.nn.init.normal_(plain.bias)
    shared, upstream = SharedBatchNorm.like(plain), torch.randn(9, 5)
    with host_reads() as reads:
        found = (y := shared(x)), torch.autograd.grad(y, [x, shared.weight], upstream)
    expected = (y := plain(x)), torch.autograd.grad(y, [x, plain.weight], upstream)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(shared.state_dict(), plain.state_dict())
    assert reads == []


@pytest.mark.parametrize("kind", ["alsonet", "paragraph"])
def test_the_next_batch_is_built_during_a_step_and_changes_nothing(kind):
    expected = list(trial_of(kind).trainer.run_epoch(0))
    trainer, second_is_built = trial_of(kind).trainer, threading.Event()
    build, trainer.prefetches = trainer.batch, True

    def batch(items, epoch, step, share):
        if step == 1:
            second_is_built.set()
        return build(items, epoch, step, share)

    trainer.batch = batch
    steps = trainer.run_epoch(0)
    first = next(steps)
    assert second_is_built.wait(60)
    torch.testing.assert_close([first, *steps], expected, rtol=0, atol=0)


def test_only_cuda_copies_without_waiting_and_from_pinned_memory(monkeypatch):
    monkeypatch.setattr(torch, "from_numpy", lambda _: tensor)
    tensor = Mock()
    to_device(np.zeros(1), mps := torch.device("mps"))
    tensor.to.assert_called_once_with(mps)
    to_device(np.zeros(1), cuda := torch.device("cuda"))
    tensor.pin_memory().to.assert_called_once_with(cuda, non_blocking=True)


@pytest.mark.usefixtures("warm_workers")
def test_every_kind_of_training_is_the_same_on_two_processes_in_bf16_and_resumed():
    findings = check_gpus.compare()
    assert [finding for finding, passed in findings.items() if not passed] == []
    assert sum("gradients agree" in finding for finding in findings) == 3 * len(KINDS)


LEAVING = """
import gc
import torch

def destroy(*_, really=torch.distributed.destroy_process_group):
    kinds = map(type, gc.get_objects())
    assert torch.nn.parallel.DistributedDataParallel not in kinds
    really()
    print("left")

def task(work, accelerator):
    torch.distributed.destroy_process_group = destroy
    accelerator.prepare(torch.nn.Linear(2, 2))
"""


@pytest.mark.usefixtures("warm_workers")
def test_no_model_outlives_its_process_group_which_could_deadlock(tmp_path, monkeypatch, capfd):
    (tmp_path / "leaving.py").write_text(LEAVING)
    (tmp_path / "alsonet").symlink_to(Path(workers.__file__).parents[1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    two = RuntimeSettings(processes=2)
    workers.run_on_workers(__import__("leaving").task, two, two, tmp_path)
    assert capfd.readouterr().out.count("left") == 2


def test_the_check_needs_nothing_that_a_bare_gpu_machine_lacks():
    absent = ["dvc", "spacy", "av", "pycocoevalcap", "onnx", "onnxruntime", "ruamel"]
    program = f"""
import sys
sys.modules.update(dict.fromkeys({absent}))
from scripts.check_gpus import time_backbone
print(time_backbone(num_hidden_layers=1, image_size=16)["backbone_frames_per_s"])"""
    root = Path(__file__).parents[2]
    assert float(subprocess.check_output([sys.executable, "-c", program], cwd=root)) > 0


@pytest.mark.parametrize(("marks", "visible"), [("gpu", "0,1"), ("", ""), ("not gpu", "")])
def test_gpus_are_hidden_only_from_the_other_tests(monkeypatch, marks, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    pytest_configure(Mock(option=Mock(markexpr=marks)))
    assert os.environ["CUDA_VISIBLE_DEVICES"] == visible


@pytest.mark.parametrize(
    ("has_it", "own", "expected"), [(True, None, None), (False, None, "1"), (False, "0", "0")]
)
def test_cards_without_peer_to_peer_start_as_under_accelerate(monkeypatch, has_it, own, expected):
    monkeypatch.setattr("alsonet.common.team.usable_gpus", lambda: 2)
    monkeypatch.setattr("alsonet.common.team.check_cuda_p2p_ib_support", lambda: has_it)
    names = ["NCCL_P2P_DISABLE", "NCCL_IB_DISABLE"]
    monkeypatch.setattr(team, "Accelerator", Mock())
    chosen = dict.fromkeys(names if own else [], own)
    monkeypatch.setattr(os, "environ", {"MASTER_ADDR": "127.0.0.1"} | chosen)
    team.start_accelerator(RuntimeSettings(mixed_precision="none"))
    assert [os.environ.get(name) for name in names] == [expected] * 2
