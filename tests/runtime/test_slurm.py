"""Against real SLURM daemons, in a network namespace that has only loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import entrolab

pytestmark = pytest.mark.slow

SEARCH = "target vamos-ray --population 100 --rounds 60 --trainer.accelerator cpu"
SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/%n.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=node[1-2] NodeHostname={host} NodeAddr=127.0.0.1 Port=[7001-7002] CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Gives the start of a command line that runs inside it, and its environment."""
    tools = ("slurmctld", "slurmd", "srun", "unshare", "nsenter", "ip")
    if not all(map(shutil.which, tools)) or subprocess.call(["unshare", "--net", "true"]):
        pytest.skip("needs SLURM, iproute2 and the right to make a network namespace")
    home = tmp_path_factory.mktemp("slurm")
    host = socket.gethostname().partition(".")[0]
    (home / "slurm.conf").write_text(SETTINGS.format(host=host, home=home))
    environment = os.environ | {
        "SLURM_CONF": str(home / "slurm.conf"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    # Without a second address, names do not resolve at all.
    network = "ip link set lo up; ip address add 127.0.0.2/8 dev lo"
    daemons = "slurmctld -D & slurmd -D -N node1 & slurmd -D -N node2 & wait"
    with (home / "log").open("w") as log:
        command = ["unshare", "--net", "bash", "-c", f"{network}; {daemons}"]
        parent = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    inside = ["nsenter", f"--net=/proc/{parent.pid}/ns/net"]
    try:
        until(lambda: len(psutil.Process(parent.pid).children()) == 3)
        idle = [*inside, "sinfo", "--noheader", "--format=%D %t"]
        until(
            lambda: subprocess.run(idle, env=environment, capture_output=True).stdout == b"2 idle\n"
        )
        yield inside, environment
    finally:
        namespace = Path(f"/proc/{parent.pid}/ns/net").readlink()
        assert namespace != Path("/proc/self/ns/net").readlink()
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if Path(f"/proc/{process.pid}/ns/net").readlink() == namespace:
                    process.kill()
        parent.wait()


@pytest.fixture
def shell(cluster, tmp_path):
    inside, environment = cluster

    def run(line):
        options = {"env": environment, "cwd": tmp_path, "capture_output": True, "text": True}
        return subprocess.run([*inside, "bash", "-c", line], timeout=180, **options)

    return run


@pytest.fixture(scope="module")
def alone():
    return entrolab.target("vamos-ray", population=100, rounds=60).pmf


def rounds_done(run):
    return (
        (run / "metrics.csv").read_text().count("\n") - 1 if (run / "metrics.csv").exists() else 0
    )


@pytest.mark.parametrize("launcher", ["srun -n2", "salloc -N2 -n2 env MASTER_ADDR=127.0.0.1 srun"])
def test_the_tasks_share_one_run(launcher, shell, tmp_path, alone):
    done = shell(f"{launcher} entrolab {SEARCH} --wandb disabled")
    assert done.returncode == 0 and done.stdout.count("finished") == 1, done.stderr
    (run,) = (tmp_path / "runs").iterdir()
    assert "devices: 2" in (run / "config.yaml").read_text()
    np.testing.assert_array_equal(np.load(run / "witness.npz")["pmf"], alone)


def test_a_script_may_make_several_calls(shell, tmp_path):
    (tmp_path / "calls.py").write_text("""
import entrolab, os
assert entrolab.check("H(X) >= 0").verdict == "proved"
for seed in range(2):
    result = entrolab.ingleton(rounds=2, seed=seed)
    assert (result is None) == (os.environ["SLURM_PROCID"] == "1")
entrolab.ingleton(rounds=2, seed=int(os.environ["SLURM_PROCID"]))
""")
    assert shell("srun -n2 python calls.py").stderr.count("InputError: the tasks of one srun") == 2


def test_a_task_that_fails_early_ends_the_others(shell, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes.txt").touch()
    done = shell("srun -n2 entrolab ingleton --out used")  # only rank 0 looks at the folder
    assert done.returncode == 2 and "already exists" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_task_that_is_killed_ends_the_others(shell, tmp_path):
    running = "until grep -qs '^3,' run/metrics.csv; do sleep 0.1; done"
    task = (
        "echo $$ > $SLURM_PROCID.pid; exec entrolab ingleton --time 600 --out run --wandb disabled"
    )
    done = shell(f"srun -n2 bash -c '{task}' & {running}; kill -9 $(cat 1.pid); wait $!")
    assert done.returncode and "has died" in done.stderr and "Traceback" not in done.stderr


def test_the_script_names_a_simulator_again_and_keeps_a_used_folder(shell, root, tmp_path):
    script = f"salloc -n1 bash {root}/scripts/slurm.sh run"
    job = f"capacity {root}/examples/channels.py:one_bit --snr-db 0 --rounds 1 --wandb disabled"
    assert shell(f"{script} {job}").returncode == 0
    assert shell(f"SLURM_RESTART_COUNT=1 {script} {job}").returncode == 0
    assert "already exists" in shell(f"{script} ingleton").stderr


def test_the_script_requeues_with_its_wandb_run(shell, root, tmp_path, alone, wandb_records):
    sizes = "--nodes=1 --ntasks-per-node=2 --gres=none --cpus-per-task=1 --output=log"
    done = shell(f"sbatch --parsable {sizes} {root}/scripts/slurm.sh run {SEARCH}")
    assert done.returncode == 0, done.stderr
    job, run = int(done.stdout), tmp_path / "run"
    until(lambda: rounds_done(run) >= 3)
    shell(f"scancel --signal=USR1 {job}")  # as the time limit's warning
    until(
        lambda: (
            "Restarts=1" in (state := shell(f"scontrol show job {job}").stdout)
            and "PENDING" in state
        )
    )
    assert rounds_done(run) < 60
    time.sleep(3)  # slurmd refuses a job in the second in which it has killed it
    sooner = f"scontrol update JobId={job} StartTime=now"  # than the two minutes of a requeue
    until(lambda: "COMPLETED" in shell(f"{sooner}; sleep 1; scontrol show job {job}").stdout)
    np.testing.assert_array_equal(np.load(run / "witness.npz")["pmf"], alone)
    assert "W&B" not in (tmp_path / "log").read_text()
    records = wandb_records(run)
    steps = [row["item"]["step"] for row in records("history") if "best" in row["item"]]
    assert steps == list(range(1, 61))
    assert [record.get("exit_code", 0) for record in records("exit")] == [255, 0]
