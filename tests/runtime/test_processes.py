"""Signals, kills and several ranks, through real processes."""

import json
import os
import resource
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from lightning.fabric.plugins.environments.lightning import find_free_network_port

import entrolab

SEARCH = ("target", "vamos-ray", "--population", 100, "--rounds", 60, "--wandb", "disabled")


@pytest.fixture(scope="module")
def uninterrupted():
    return entrolab.target("vamos-ray", population=100, rounds=60)


@pytest.mark.parametrize(
    ("number", "devices"),
    [
        pytest.param(signal.SIGINT, 2, marks=pytest.mark.slow),
        pytest.param(signal.SIGTERM, 1, marks=pytest.mark.slow),
        (signal.SIGKILL, 2),
    ],
)
def test_a_stopped_run_resumes_to_the_same_answer(number, devices, start, tmp_path, uninterrupted):
    folder = tmp_path / "run"
    options = "--out", folder, "--devices", devices, "--checkpoint-every", 0.05
    process = start(*SEARCH, *options, folder=folder, rounds=6)
    workers = psutil.Process(process.pid).children()
    with pytest.raises(entrolab.InputError, match="in use"):
        entrolab.resume(folder)
    os.killpg(process.pid, number)
    printed, _ = process.communicate(timeout=60)

    assert len(workers) == devices - 1
    _, alive = psutil.wait_procs(workers, timeout=2)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert json.loads((folder / "result.json").read_text())["status"] == "interrupted"
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number and "entrolab resume" in printed
        assert entrolab.verify(folder)

    moved = folder.rename(tmp_path / "moved")
    resumed = entrolab.resume(moved, devices=1)
    assert (resumed.status, resumed.rounds) == ("finished", 60)
    np.testing.assert_array_equal(resumed.pmf, uninterrupted.pmf)
    steps = np.genfromtxt(moved / "metrics.csv", delimiter=",", names=True)["step"]
    assert steps.tolist() == list(range(1, 61))


@pytest.mark.slow
def test_two_devices_from_python_give_the_bound_of_one(bound_run):
    shared = entrolab.inner_bound(rounds=6, alphabet=5, devices=2)
    np.testing.assert_array_equal(shared.pmfs, bound_run.pmfs)


@pytest.mark.slow
def test_stock_ddp_under_torchrun_keeps_the_population(tmp_path):
    (script := tmp_path / "own.py").write_text(f"""
import os
from lightning import Trainer
from entrolab.tasks.ingleton import IngletonTask

task = IngletonTask(model="mlp", population=3, polish=False)
trainer = Trainer(accelerator="cpu", devices=2, strategy="ddp", max_steps=1, logger=False,
                  enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(task)
trainer.save_checkpoint({str(tmp_path / "own.ckpt")!r})
os._exit(0)  # gloo's threads may abort an interpreter that is shutting down
""")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*launcher, *address, script], check=True, cwd=tmp_path, timeout=180)

    from entrolab.tasks.ingleton import IngletonTask

    weights = IngletonTask.load_from_checkpoint(tmp_path / "own.ckpt").search.saved_cohort[
        "weights.0"
    ]
    assert len(np.unique(weights, axis=0)) == len(weights) == 3


def test_two_devices_train_one_model_on_their_own_samples(root):
    channel, options = f"{root}/examples/channels.py:one_bit", {"snr_db": 0, "rounds": 30}
    shared, alone = (entrolab.capacity(channel, devices=n, **options) for n in (2, 1))
    assert shared.value != alone.value and shared.value == pytest.approx(0.369, abs=0.015)


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path):
    entrolab.ingleton(rounds=1, out=tmp_path, wandb="disabled")
    before = (tmp_path / "checkpoints/last.ckpt").read_bytes()
    done = subprocess.run(
        [sys.executable, "-m", "entrolab", "resume", tmp_path, "--rounds", "3"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and done.stderr.splitlines()[-1].startswith(
        "entrolab: cannot write"
    )
    assert (tmp_path / "checkpoints/last.ckpt").read_bytes() == before
    assert not list(tmp_path.rglob("*.partial")) and entrolab.resume(tmp_path, rounds=3).rounds == 3


@pytest.mark.slow
def test_the_slurm_script_requeues_and_resumes(root, tmp_path, uninterrupted):
    """srun is a script here: it starts two tasks, and signals them as the time limit would."""
    (tools := tmp_path / "bin").mkdir()
    (tools / "scontrol").write_text('#!/bin/sh\necho "$@" >> requeued\n')
    (tools / "entrolab").write_text(f'#!/bin/sh\nexec {sys.executable} -m entrolab "$@"\n')
    (tools / "srun").write_text("""#!/bin/bash
export SLURM_NTASKS=2 SLURM_STEP_NUM_TASKS=2 SLURM_NTASKS_PER_NODE=2 SLURM_NODEID=0
SLURM_PROCID=0 SLURM_LOCALID=0 "$@" & first=$!
SLURM_PROCID=1 SLURM_LOCALID=1 "$@" & second=$!
if [ ! -f requeued ]; then
    until grep -qs '^3,' run/metrics.csv || ! kill -0 $first; do sleep 0.02; done
    kill -TERM $first $second
fi
wait $second
wait $first
""")
    for tool in tools.iterdir():
        tool.chmod(0o755)
    environment = os.environ | {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "SLURM_JOB_ID": "7",
        "SLURM_JOB_NAME": "search",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(find_free_network_port()),
    }
    job = [
        "bash",
        root / "scripts/slurm.sh",
        "run",
        *map(str, SEARCH),
        "--trainer.accelerator",
        "cpu",
    ]
    statuses = [subprocess.call(job, cwd=tmp_path, env=environment, timeout=180) for _ in range(2)]
    assert statuses == [143, 0] and (tmp_path / "requeued").read_text() == "requeue 7\n"
    np.testing.assert_array_equal(np.load(tmp_path / "run/witness.npz")["pmf"], uninterrupted.pmf)


@pytest.mark.slow
def test_a_worker_that_dies_ends_the_run(start, tmp_path):
    process = start(*SEARCH, "--out", tmp_path, "--devices", 2, folder=tmp_path, rounds=2)
    psutil.Process(process.pid).children()[0].kill()
    assert process.wait(60) == 1
    assert entrolab.resume(tmp_path, rounds=3, devices=1).rounds == 3
