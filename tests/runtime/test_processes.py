"""Signals, kills and several ranks, through real processes."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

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
def test_a_worker_that_dies_ends_the_run(start, tmp_path):
    process = start(*SEARCH, "--out", tmp_path, "--devices", 2, folder=tmp_path, rounds=2)
    psutil.Process(process.pid).children()[0].kill()
    assert process.wait(60) == 1
    assert entrolab.resume(tmp_path, rounds=3, devices=1).rounds == 3


STUCK = """
import ctypes, os, signal, sys, threading, time
import entrolab
from entrolab.cli import console
from entrolab.search.distribution import DistributionSearch

advance = DistributionSearch.advance

def stuck_in_third_round(search):
    if search.rounds == 1:
        time.sleep(2)  # so long a round is saved at once
    if search.rounds == 2:
        print(flush=True)
        if sys.argv[1] == "python":
            time.sleep(600)
        held = ctypes.create_string_buffer(64)  # as a compiled call, which no signal ends
        for _ in range(2):
            ctypes.CDLL(None).pthread_mutex_lock(held)
    return advance(search)

DistributionSearch.advance = stuck_in_third_round
if sys.argv[1] == "python":
    try:
        entrolab.ingleton(rounds=9)
    except entrolab.Interrupted as stop:
        print("rounds", stop.result.rounds, flush=True)
        os._exit(128 + stop.signal)
del sys.argv[1]
sys.exit(console())
"""


@pytest.mark.slow
@pytest.mark.parametrize("caller", ["python", "shell"])
def test_a_signal_does_not_wait_for_a_long_round(caller, tmp_path):
    """The round would last ten minutes or for ever."""
    words = [caller, "ingleton", "--rounds", "9", "--out", tmp_path, "--wandb", "disabled"]
    with subprocess.Popen([sys.executable, "-c", STUCK, *words], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGUSR1)
        try:
            printed = process.communicate(timeout=30)[0].decode()
        finally:
            process.kill()
    assert process.returncode == 128 + signal.SIGUSR1
    if caller == "python":
        assert printed == "rounds 2\n"
    else:
        assert "entrolab resume" in printed and entrolab.verify(tmp_path)
        assert entrolab.resume(tmp_path).value == entrolab.ingleton(rounds=9).value


@pytest.mark.slow
def test_two_devices_in_a_jupyter_kernel(tmp_path, monkeypatch):
    from jupyter_client.manager import start_new_kernel

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    manager, client = start_new_kernel(cwd=tmp_path)

    def cell(code):
        reply = client.execute_interactive(code, timeout=180)["content"]
        return reply.get("ename"), reply.get("evalue")

    try:
        assert cell("""
import entrolab, psutil

def noisy(x, rng):
    return x + rng.standard_normal(len(x))

found = entrolab.capacity(noisy, power=1, rounds=8, devices=2)
assert abs(found.value - 0.5) < 0.03, found
""") == (None, None)

        def interrupt():
            metrics = tmp_path / "run/metrics.csv"
            while not (metrics.exists() and metrics.read_text().count("\n") > 2):
                time.sleep(0.05)
            manager.interrupt_kernel()

        threading.Thread(target=interrupt, daemon=True).start()
        stopped = cell("entrolab.ingleton(time=600, devices=2, out='run', wandb='disabled')")
        assert stopped[0] == "Interrupted"
        assert cell("assert entrolab.verify('run') and not psutil.Process().children()")[0] is None
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
