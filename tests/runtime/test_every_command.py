"""What must hold for every solving command."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import entrolab
from entrolab.commands.base import COMMANDS
from entrolab.problems.bottleneck.iteration import Iteration
from entrolab.search.parametrisations import Logits

ROOT = Path(__file__).parents[2]
KILLS = runpy.run_path(str(ROOT / "benchmarks/kills.py"))
SOLVING = [name for name, entry in COMMANDS.items() if entry.solves]

# One process starts, and then forks a run for each command, so that torch is imported once.
STOPPED = """
import json, os, signal, sys
import entrolab.runtime.session, pandas
from entrolab.cli import main
from entrolab.tasks.base import Task

os.replace, replace = lambda *paths: stop("write") or replace(*paths), os.replace
ending = Task.end_round
Task.end_round = lambda *args, **options: stop("round") or ending(*args, **options)
for arguments, number, moment, count in json.loads(sys.argv[1]):
    def stop(now):
        global count
        count -= now == moment
        if count == 0 and now == moment:
            os.kill(os.getpid(), number)
    if not (child := os.fork()):
        os._exit(main(arguments))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=sys.stderr)
"""


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    listed = KILLS["jobs"](tmp_path_factory.mktemp("inputs"))
    return {name: [name, *map(str, words), "--wandb", "disabled"] for name, words in listed.items()}


def test_a_stopped_run_of_each_command_ends_as_if_left_alone(jobs, cli, tmp_path):
    assert sorted(jobs) == sorted(SOLVING)
    stops = [(9, "write", 11), (15, "round", 2), (2, "round", 1)]
    plans = [
        ([*words, "--rounds", "4", "--checkpoint-every", "0", "--out", name], *stops[i % 3])
        for i, (name, words) in enumerate(jobs.items())
    ]
    done = subprocess.run(
        [sys.executable, "-c", STOPPED, json.dumps(plans)], capture_output=True, text=True
    )
    statuses = [int(line) for line in done.stderr.splitlines() if line.lstrip("-").isdecimal()]
    assert statuses == [-9, 143, 130] * 4 + [-9], done.stderr
    for (name, words), status in zip(jobs.items(), statuses, strict=True):
        assert status < 0 or entrolab.verify(name), name
        moved = (tmp_path / name).rename(tmp_path / f"{name}-moved")
        assert cli("resume", moved)[0] == cli(*words, "--rounds", 4, "--out", name)[0] == 0
        assert KILLS["contents"](moved) == KILLS["contents"](tmp_path / name), name
    assert cli("report", *jobs, "--out", "report")[0] == 0
    assert (tmp_path / "report/report.html").read_text().count("Progress of the searches") >= 14


def test_each_command_on_two_nodes_continues_on_one(jobs, tmp_path):
    (script := tmp_path / "all.py").write_text(
        "import json, sys\nfrom entrolab.cli import main\n"
        "sys.exit(max([main(words) for words in json.loads(sys.argv[1])]))"
    )
    runs = [
        [*words, "--rounds", "2", "--trainer.accelerator", "cpu", "--out", name]
        for name, words in jobs.items()
    ]
    from lightning.fabric.plugins.environments.lightning import find_free_network_port

    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={find_free_network_port()}"]
    nodes = [
        subprocess.Popen([*launcher, f"--node-rank={rank}", script, json.dumps(runs)], cwd=tmp_path)
        for rank in range(2)
    ]
    try:
        assert [node.wait(300) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    for name in jobs:
        assert "devices: 2" in (tmp_path / name / "config.yaml").read_text()
        assert entrolab.resume(tmp_path / name, rounds=3).rounds == 3, name
        assert entrolab.verify(tmp_path / name), name


def test_a_nan_in_one_restart_spares_the_others(monkeypatch):
    starts, run = Logits.first_logits, Iteration.run

    def some_nan(*arguments):
        families = starts(*arguments)
        for logits in families:
            logits[::3] = np.nan
        return families

    def first_nan(self, symbols, *arguments):
        return run(
            self, [symbols[0] * (np.nan if len(symbols) > 1 else 1), *symbols[1:]], *arguments
        )

    monkeypatch.setattr(Logits, "first_logits", some_nan)
    monkeypatch.setattr(Iteration, "run", first_nan)
    assert entrolab.ingleton(rounds=3).value < -0.091
    curve = entrolab.bottleneck(hamming=(6, 0.05), rate=1, tolerance=1e-3)
    assert curve.value == pytest.approx(entrolab.Hamming(6, 0.05).ib(1), abs=1e-6)
