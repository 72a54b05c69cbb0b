"""Stops runs of every solving command at random moments, and counts the stops that did no harm.

Usage: python benchmarks/kills.py [KILLS], at least 50 by default.

A run is started, stopped and resumed several times, on one or two processes. A stop is survived if
every process has gone within a minute, a saved stop's witness verifies, and the run ends with the
same files as one left alone. A checkpoint is written every round, and many stops aim at a write.
Names of commands after KILLS choose among them.
"""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import entrolab

CYCLE = Path(__file__).parents[1] / "examples/converses/index-coding.yaml"
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]


def jobs(folder):
    """Arguments for each command, with enough rounds to be stopped in. Inputs go in ``folder``."""
    rng = np.random.default_rng(0)
    np.savetxt(folder / "edges.txt", rng.integers(500, size=(2000, 2)), "%d")
    points = rng.normal(size=(900, 3)) + 3 * rng.integers(3, size=(900, 1))
    for name, rows in (("old", points[:600]), ("new", points[600:])):
        np.savetxt(folder / f"{name}.csv", rows, delimiter=",", header="a,b,c", comments="")
    np.savetxt(folder / "joint.txt", rng.integers(1, 30, size=(16, 8)), "%d")
    (folder / "code.yaml").write_text(
        "sources: {A: 4, B: 4}\nmessages: {M: {from: [A, B], size: 3}}\n"
        "receivers: [{sees: [A, M], decodes: B}]"
    )
    entrolab.learn(folder / "old.csv", out=folder / "machine", wandb="disabled")
    ingleton = "I(A;B|C) + I(A;B|D) + I(C;D) - I(A;B)"
    return {
        "ingleton": ["--population", 128, "--rounds", 30],
        "target": ["vamos-ray", "--population", 64, "--rounds", 30],
        "optimize": [
            f"({ingleton})/H(ABCD)",
            "--given",
            "H(A) <= 0.8",
            "--alphabet",
            2,
            "--rounds",
            14,
        ],
        "check": [f"{ingleton} >= -0.1 H(ABCD)", "--alphabet", 3, "--rounds", 20],
        "bound": ["H(M)", "--given", CYCLE, "--given", "n = 17", "--rounds", 10],
        "code": [folder / "code.yaml", "--rounds", 14],
        "inner-bound": ["--alphabet", 4, "--rounds", 12],
        "capacity": ["gaussian", "--snr-db", 10, 5, "--resolution", 0, "--rounds", 20],
        "mi": [folder / "old.csv", "--x", "a", "--y", "b", "c", "--rounds", 20],
        "bottleneck": [folder / "joint.txt", "--rounds", 14],
        "decode": [folder / "edges.txt", "--height", 3, "--rounds", 30],
        "learn": [folder / "old.csv", "--rounds", 30],
        "observe": [folder / "machine", folder / "new.csv"],
    }


def rounds_done(run):
    with suppress(FileNotFoundError):
        return (run / "metrics.csv").read_text().count("\n") - 1
    return -1


def launch(arguments, run):
    fresh = not (run / "checkpoints/last.ckpt").exists()
    words = [*arguments, "--out", run] if fresh else ["resume", run]
    command = [sys.executable, "-m", "entrolab", *map(str, words), "--no-progress"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)


def stop(process, run, number, rng):
    """Signal the run during its start, a few rounds on, or as it writes. False if it had ended."""
    moment, before, started = rng.random(), rounds_done(run), time.monotonic()
    wanted = max(before, 0) + rng.integers(1, 3)
    while process.poll() is None:
        if moment < 0.1 and time.monotonic() - started > 50 * moment:
            break
        writing = (run / "checkpoints/last.ckpt.partial").exists()
        if rounds_done(run) >= wanted and (writing or moment > 0.45):
            time.sleep(0 if moment <= 0.45 else rng.uniform(0, 0.05))
            break
        time.sleep(0.0005)
    else:
        return False
    family = psutil.Process(process.pid).children(recursive=True)
    # Sometimes it is a worker that dies.
    victim = (
        family[0].pid if family and number == signal.SIGKILL and rng.random() < 0.3 else process.pid
    )
    os.kill(victim, number)
    status = process.wait(60)
    _, left = psutil.wait_procs(family, timeout=3)
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in left), "a process was left behind"
    if number != signal.SIGKILL and (run / "result.json").exists() and status == 128 + number:
        assert entrolab.verify(run), "the saved witness does not verify"
    return True


def contents(run):
    """Everything in a run that does not depend on the clock."""
    found = {path.name: path.read_bytes() for path in run.glob("*.csv")}
    for path in run.glob("*.npz"):
        found[path.name] = {name: array.tobytes() for name, array in np.load(path).items()}
    found["result.json"] = json.loads((run / "result.json").read_text()) | {"solve_seconds": 0}
    with (run / "metrics.csv").open() as file:
        found["metrics.csv"] = [row | {"seconds": 0} for row in csv.DictReader(file)]
    return found


def trial(command, arguments, devices, signals, folder, rng):
    """The signals that were delivered. Raises if any did harm."""
    arguments = [command, *arguments, "--devices", devices, "--wandb", "disabled"]
    alone, run = folder / f"{command}-{devices}-alone", folder / f"{command}-{devices}"
    assert launch(arguments, alone).wait() == 0
    arguments += ["--checkpoint-every", 0]
    sent = [number for number in signals if stop(launch(arguments, run), run, number, rng)]
    assert launch(arguments, run).wait(300) == 0, "the run could not be finished"
    ours, theirs = contents(run), contents(alone)
    assert ours == theirs, f"{[name for name in theirs if ours.get(name) != theirs[name]]} differ"
    return sent


def main(wanted, only):
    rng, survived, failed, turn = np.random.default_rng(0), Counter(), 0, 0
    with TemporaryDirectory() as name:
        listed = [job for job in jobs(Path(name)).items() if job[0] in only or not only]
        while survived.total() + failed < wanted or turn < len(listed):
            (command, arguments), lap = listed[turn % len(listed)], turn // len(listed)
            devices, signals = 1 + (turn + lap) % 2, rng.choice(SIGNALS, 3).tolist()
            (folder := Path(name) / str(turn)).mkdir()
            try:
                sent = trial(command, arguments, devices, signals, folder, rng)
                survived.update(signal.Signals(number).name for number in sent)
                print(f"{command} on {devices}: {len(sent)} stops survived", flush=True)
            except (AssertionError, subprocess.TimeoutExpired) as error:
                failed += len(signals)
                print(f"{command} on {devices}: FAILED: {error!r}", flush=True)
            turn += 1
    print(f"{survived.total()} of {survived.total() + failed} stops survived: {dict(survived)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 50, sys.argv[2:]))
