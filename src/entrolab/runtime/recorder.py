"""The process that talks to W&B for one run. It is run as a script, and imports no entrolab.

W&B keeps one login, one set of settings and one service for a whole process, and some of its calls
have no time limit. Here they can neither disturb the user's own W&B run nor hold up a search.

Standard input brings pickled pairs of a method of ``Recorder`` and its arguments. Standard output
takes lines for the user.
"""

import io
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import psutil

Message = tuple[str, dict[str, Any]]

_SPARE_SECONDS = 20  # beyond W&B's own limits, after which it is taken to hang
_PRIVATE = {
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
    def __init__(self, say: Callable[[str], None]) -> None:
        import wandb

        self.wandb, self.say = wandb, say
        self.run: Any = None

    def start(self, mode: str, folder: str | None, **identity: Any) -> None:
        """Without a ``folder``, an offline run would be lost, so there is none."""
        if mode in ("auto", "online"):
            try:
                if self.wandb.login(prompt=False, verify=False):
                    self.scratch = None if folder else TemporaryDirectory(prefix="entrolab-")
                    return self._init(
                        "online", self.scratch.name if self.scratch else folder, identity
                    )
                fault = "not logged in to W&B" if mode == "online" else ""
            except Exception as error:
                fault = f"W&B could not start online ({error})"
                self._end_service()
            if not folder:
                raise RuntimeError(fault)
            if fault:
                self.say(f"{fault}, so logging offline")
            mode = "offline"
        self._init(mode, folder, identity)

    def _init(self, mode: Any, folder: str | None, identity: dict[str, Any]) -> None:
        settings = self.wandb.Settings(finish_timeout_raises=True, **_PRIVATE)  # type: ignore[arg-type]
        self.run = self.wandb.init(
            mode=mode, dir=folder, resume="allow", settings=settings, **identity
        )
        self.run.define_metric("*", step_metric="step")  # W&B's own step also counts the figures

    def _end_service(self) -> None:
        """It still holds the failed run, under the same id, and may go on trying the server."""
        for process in psutil.Process().children(recursive=True):
            process.kill()
        with suppress(Exception, SystemExit):
            self.wandb.teardown()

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
            self.say(
                f"W&B has not received everything; try: wandb sync {self.run.settings.sync_dir}"
            )


def _receive(messages: SimpleQueue[Message]) -> None:
    """Never keeps the search waiting. A search that has died is recorded as failed."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(sys.stdin.buffer))  # from the parent's pipe, never a file
    messages.put(("finish", {"exit_code": 1}))
    limits = (float(os.environ[f"WANDB_{name}_TIMEOUT"]) for name in ("INIT", "FINISH"))
    threading.Event().wait(sum(limits) + _SPARE_SECONDS)
    os._exit(1)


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
    threading.Thread(target=_receive, args=(messages,), daemon=True).start()
    recorder, method, failed = Recorder(say), "", False
    while method != "finish":
        method, arguments = messages.get()
        try:
            getattr(recorder, method)(**arguments)
        except Exception as error:
            if not failed:
                say(f"W&B failed, and the search goes on: {error}")
            failed = True


if __name__ == "__main__":
    main()
