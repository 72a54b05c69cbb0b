"""The other ranks of a run on one machine.

Lightning's own launcher runs the user's whole script again for each rank, which a notebook or a
function call cannot allow. These workers are sent the job instead, with any code that the caller
has defined for it, and die with their parent.
"""

import gc
import os
import pickle
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from typing import IO, Any, NamedTuple, TypeVar

import cloudpickle
import psutil

from entrolab.errors import WorkerLost

Part = TypeVar("Part")

IMPORT_ALLOCATIONS = 200_000
"""Between garbage collections. Importing torch makes a million objects and no garbage."""

_GRACE_SECONDS = 30
_DYING_SECONDS = 0.2  # a worker's connection breaks just before its end is known
_POLL_SECONDS = 0.2
_SPIN_SECONDS = 0.02
_PIPE_BYTES = 2**20


class _Pipes(NamedTuple):
    """To a parent or a child, which is all that is ever unpickled."""

    reader: IO[bytes]
    writer: IO[bytes]

    def send(self, message: object) -> None:
        try:
            self.writer.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self.writer.flush()
        except OSError as error:
            raise WorkerLost from error

    def receive(self) -> Any:
        if hasattr(select, "poll"):  # a core that has slept is slow to wake, with cold caches
            end = time.monotonic() + _SPIN_SECONDS
            ready = select.poll()
            ready.register(self.reader, select.POLLIN)
            while not ready.poll(0) and time.monotonic() < end:
                os.sched_yield()
        try:
            return pickle.load(self.reader)
        except (EOFError, pickle.UnpicklingError) as error:
            raise WorkerLost from error


@dataclass(frozen=True)
class Team:
    """One process's ties to the others. A pipe is ten times as quick as gloo between busy cores."""

    rank: int
    pipes: Sequence[_Pipes]  # to each worker, or a worker's to its parent
    end_workers: Callable[[], None] = lambda: None

    def gather(self, part: Part, everywhere: bool = True) -> list[Part]:
        """Every rank's ``part``: on rank 0, and unless told otherwise on the others."""
        if self.rank:
            self.pipes[0].send(part)
            if not everywhere:
                return []
            before, after = self.pipes[0].receive()
            return [*before, part, *after]
        parts = [part, *(worker.receive() for worker in self.pipes)]
        for rank, worker in enumerate(self.pipes if everywhere else [], 1):
            worker.send((parts[:rank], parts[rank + 1 :]))
        return parts


_early: list["subprocess.Popen[bytes]"] = []


@contextmanager
def started_early(count: int) -> Iterator[None]:
    """So that workers import torch while their parent does. ``workers`` takes them over."""
    _early.extend(_started() for _ in range(min(count, (os.cpu_count() or 1) - 1)))
    try:
        yield
    finally:
        while _early:
            with _early.pop() as unused:
                unused.kill()


def _started() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as w; w.work({os.getpid()})"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C reaches the lead process, which stops all in step
    )


@contextmanager
def workers(jobs: Sequence[Callable[[Team], object]]) -> Iterator[Team]:
    """Run each job in a process of its own, for the length of the block."""
    processes = [_early.pop() if _early else _started() for _ in jobs]
    pipes = [_Pipes(p.stdout, p.stdin) for p in processes if p.stdout and p.stdin]
    for pipe in chain(*pipes):
        _widen(pipe)
    over = threading.Event()

    def end() -> None:
        over.set()
        for process in processes:
            process.kill()

    for process in processes:
        threading.Thread(target=_watch, args=(process, over), daemon=True).start()
    try:
        for rank, job in enumerate(jobs, 1):
            pipes[rank - 1].send((rank, cloudpickle.dumps(job)))  # bytes, so all can load at once
        team = Team(0, pipes, end)
        team.gather("ready")
        yield team
    except RuntimeError as error:
        if processes:
            time.sleep(_DYING_SECONDS)
        if any(process.poll() for process in processes):
            raise WorkerLost from error
        raise
    finally:
        end()
        for process in processes:
            with suppress(BrokenPipeError):
                process.communicate()


def _widen(pipe: IO[bytes]) -> None:
    """So that a network's gradients go through at once. Only Linux can, and within a quota."""
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _watch(process: "subprocess.Popen[bytes]", over: threading.Event) -> None:
    """While ranks are joining, nothing tells the others that one has died."""
    if process.wait() and not over.wait(_GRACE_SECONDS):
        print(f"entrolab: {WorkerLost()}", file=sys.stderr, flush=True)
        os._exit(1)


def work(parent: int) -> None:
    """A worker's whole life."""
    gc.set_threshold(IMPORT_ALLOCATIONS)
    to_parent = _Pipes(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # printing must stay out of the pipe

    def follow_parent() -> None:
        with suppress(psutil.Error):
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    import_module("entrolab.runtime.session")
    try:
        rank, packed = to_parent.receive()
        team, job = Team(rank, [to_parent]), pickle.loads(packed)
        team.gather("ready")
        job(team)
    except RuntimeError:
        time.sleep(2 * _POLL_SECONDS)  # if the parent's end is the cause, this ends in silence
        raise
