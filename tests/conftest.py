import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from hypothesis import settings

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder; gives (status, stdout, stderr)."""
    from entrolab.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_MODE", "disabled")
    return lambda *args: (main([str(arg) for arg in args]), *capsys.readouterr())


@pytest.fixture
def start():
    """Starts the command line as a real process and waits until it has logged some rounds."""
    processes = []

    def launch(*args, folder, rounds):
        command = [sys.executable, "-m", "entrolab", *map(str, args)]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, start_new_session=True
        )
        processes.append(process)
        metrics, deadline = folder / "metrics.csv", time.monotonic() + 180
        while not (metrics.exists() and metrics.read_text().count("\n") > rounds):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        return process

    yield launch
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def checked(tmp_path):
    """Runs a command into a new folder, which must verify."""
    import entrolab

    def run(command, *arguments, **options):
        out = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        found = command(*arguments, **options, out=out, wandb="disabled")
        assert entrolab.verify(out)
        return found

    return run


@pytest.fixture
def tampered(tmp_path):
    """A copy of a run folder with changes to its result.json."""

    def copy(folder, **changes):
        copied = shutil.copytree(folder, tmp_path / f"copy{len(list(tmp_path.iterdir()))}")
        path = copied / "result.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))
        return copied

    return copy


@pytest.fixture(scope="session")
def ingleton_run(tmp_path_factory):
    import entrolab

    return entrolab.ingleton(
        rounds=2, out=tmp_path_factory.mktemp("runs") / "score", wandb="disabled"
    )


@pytest.fixture(scope="session")
def bound_run(tmp_path_factory):
    import entrolab

    out = tmp_path_factory.mktemp("runs") / "bound"
    return entrolab.inner_bound(rounds=6, alphabet=5, out=out, wandb="disabled")
