"""The process that talks to W&B for one run. It is run as a script, and imports no entrolab.

W&B keeps one login, one set of settings and one service for a whole process, and some of its calls
have no time limit. Here they can neither disturb the user's own W&B run nor hold up a search.

Standard input brings pickled pairs of a method of ``Recorder`` and its arguments. Standard output
takes lines for the user.
"""

import io
import os
import pickle
import shlex
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import psutil

Message = tuple[str, dict[str, Any]]

_SPARE_SECONDS = 3  # beyond W&B's own limits, after which it is taken to hang
_HURRIED_SECONDS = 1
_NO_LOGIN = "not logged in to W&B"
KILLED = 255
"""The exit code by which W&B knows a run that was stopped."""

_SETTINGS = {
    "finish_timeout_raises": True,
    "x_transaction_log_flush_interval": 1,  # seconds of the record that a kill may lose
    # The others keep the machine and the code to ourselves.
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "docker": "",
    "host": "",
    "label_disable": True,
    "program": "entrolab",
    "save_code": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


class Recorder:
    """``stopped`` is set once a signal has stopped the search, and there is little time."""

    def __init__(self, say: Callable[[str], None], stopped: threading.Event) -> None:
        import wandb

        self.wandb, self.say, self.stopped = wandb, say, stopped
        self.scratch = TemporaryDirectory(prefix="entrolab-")
        self.run: Any = None
        self.folder: str | None = None
        self.begun = threading.Event()

    def start(self, mode: str, folder: str | None, **identity: Any) -> None:
        """Without a ``folder``, an offline run would be lost, so there is none."""
        self.folder = folder
        if mode in ("auto", "online"):
            fault = self._start_online(folder or self.scratch.name, identity)
            if not fault:
                return
            if not folder:
                raise RuntimeError(fault)
            if mode == "online" or fault != _NO_LOGIN:
                self.say(f"{fault}, so logging offline")
            mode = "offline"
        self._init(mode, folder, identity)

    def _start_online(self, folder: str, identity: dict[str, Any]) -> str | None:
        """Returns why it could not. W&B's own limit covers only one of its requests."""
        started, late = threading.Event(), threading.Event()

        def keep_clock() -> None:
            if self.stopped.wait(_limit("INIT")):
                started.wait(_HURRIED_SECONDS)
            while not started.is_set():
                late.set()
                _kill_service()
                started.wait(_HURRIED_SECONDS / 10)

        clock = threading.Thread(target=keep_clock, daemon=True)
        clock.start()
        try:
            if not self.wandb.login(prompt=False, verify=False):
                return _NO_LOGIN
            self._init("online", folder, identity)
            cause = ""
        except Exception as error:
            cause = str(error) or type(error).__name__
        finally:
            started.set()
        if not (cause or late.is_set()):
            return None
        _kill_service()  # it still holds the failed run, under the same id
        with suppress(Exception, SystemExit):
            self.wandb.teardown()
        return f"W&B could not start online ({'no answer in time' if late.is_set() else cause})"

    def _init(self, mode: Any, folder: str | None, identity: dict[str, Any]) -> None:
        settings = self.wandb.Settings(**_SETTINGS)  # type: ignore[arg-type]
        self.run = self.wandb.init(
            mode=mode, dir=folder, resume="allow", settings=settings, **identity
        )
        self.run.define_metric("*", step_metric="step")  # W&B's own step also counts the figures
        self.begun.set()

    def configure(self, options: dict[str, Any]) -> None:
        self.run.config.update(options, allow_val_change=True)

    def log(self, row: dict[str, float]) -> None:
        self.run.log(row)

    def summarise(self, scalars: dict[str, Any]) -> None:
        self.run.summary.update(scalars)

    def show(self, pictures: dict[str, bytes], tables: dict[str, tuple[Any, Any]]) -> None:
        from PIL import Image

        images = {name: Image.open(io.BytesIO(png)) for name, png in pictures.items()}
        self.run.log(
            {f"figures/{name}": self.wandb.Image(image) for name, image in images.items()}
            | {f"tables/{name}": self.wandb.Table(*table) for name, table in tables.items()}
        )

    def upload(self, kind: str, files: dict[str, str]) -> None:
        artifact = self.wandb.Artifact(f"{kind}-{self.run.id}", kind)
        for name, path in files.items():
            artifact.add_file(path, name)
        self.run.log_artifact(artifact)

    def finish(self, exit_code: int) -> None:
        try:
            self.run.finish(exit_code)
        except TimeoutError:
            self.give_up()

    def give_up(self) -> None:
        advice = ""
        if self.run and self.folder:
            advice = f"; try: wandb sync --no-skip-online {shlex.quote(self.run.settings.sync_dir)}"
        self.say(f"W&B has not received everything{advice}")


def _limit(name: str) -> float:
    return float(os.environ[f"WANDB_{name}_TIMEOUT"])


def _kill_service() -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()


def _receive(messages: SimpleQueue[Message], stopped: threading.Event) -> None:
    """Never keeps the search waiting. A search that has died is recorded as failed."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            message = pickle.load(sys.stdin.buffer)  # from the parent's pipe, never a file
            messages.put(message)
            if message == ("finish", {"exit_code": KILLED}):
                stopped.set()
    messages.put(("finish", {"exit_code": 1}))


def _end_if_stuck(recorder: Recorder, receiving: threading.Thread) -> None:
    """Some of W&B's calls ignore its limit on finishing."""
    receiving.join()
    recorder.begun.wait(_limit("INIT") + _limit("FINISH"))
    time.sleep(_limit("FINISH") + _SPARE_SECONDS)
    recorder.give_up()
    _kill_service()
    os._exit(0)


def main() -> None:
    for name in ("SIGINT", "SIGTERM", "SIGUSR1"):  # a scheduler signals every process of a job
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: None)
    to_parent = os.dup(1)
    os.dup2(2, 1)

    def say(line: str) -> None:
        with suppress(OSError):
            os.write(to_parent, f"{' '.join(line.split())}\n".encode())

    messages: SimpleQueue[Message] = SimpleQueue()
    stopped = threading.Event()
    receiving = threading.Thread(target=_receive, args=(messages, stopped), daemon=True)
    receiving.start()
    recorder, method, failed = Recorder(say, stopped), "", False
    threading.Thread(target=_end_if_stuck, args=(recorder, receiving), daemon=True).start()
    while method != "finish":
        method, arguments = messages.get()
        try:
            getattr(recorder, method)(**arguments)
        except Exception as error:
            if not failed:
                say(f"W&B failed, and the search goes on: {error!r}")
            failed = True


if __name__ == "__main__":
    main()
