"""The other ranks of a run on one machine.

Lightning's own launcher runs the user's whole script again for each rank, which a notebook or a
function call cannot allow. These workers are sent the job instead, with any code that the
caller has defined for it, and die with their parent.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import cloudpickle

from entrolab.errors import WorkerLost

IMPORT_ALLOCATIONS = 200_000
"""Between garbage collections. Importing torch makes a million objects and no garbage."""

_GRACE_SECONDS = 30
_DYING_SECONDS = 0.2  # a worker's connection breaks just before its end is known


@contextmanager
def workers(jobs: Sequence[Callable[[], object]]) -> Iterator[Callable[[], None]]:
    """Run each job in a new process, for the length of the block. Gives a way to end them."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C reaches the lead process, which stops all in step
        )
        for _ in jobs
    ]
    over = threading.Event()

    def end() -> None:
        over.set()
        for process in processes:
            process.kill()

    for process in processes:
        threading.Thread(target=_watch, args=(process, over), daemon=True).start()
    try:
        for process, job in zip(processes, jobs, strict=True):
            assert process.stdin
            process.stdin.write(pickle.dumps(cloudpickle.dumps(job)))  # loaded once it is whole
            process.stdin.flush()
        if not all(process.stdout and process.stdout.read(1) for process in processes):
            raise WorkerLost
        yield end
    except (RuntimeError, BrokenPipeError) as error:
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


def _watch(process: "subprocess.Popen[bytes]", over: threading.Event) -> None:
    """While ranks are joining, and on GPUs, nothing tells the others that one has died."""
    if process.wait() and not over.wait(_GRACE_SECONDS):
        print(f"entrolab: {WorkerLost()}", file=sys.stderr, flush=True)
        os._exit(1)


def _work() -> None:
    ready = os.dup(1)
    os.dup2(2, 1)  # nobody reads the pipe after the one byte, so printing must go elsewhere
    try:
        packed = pickle.load(sys.stdin.buffer)  # from the parent's pipe, never from a file
    except (EOFError, pickle.UnpicklingError):  # the parent has died already
        return

    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    job = pickle.loads(packed)  # this imports torch, for seconds in which the parent may die
    os.write(ready, b"1")
    job()


if __name__ == "__main__":
    gc.set_threshold(IMPORT_ALLOCATIONS)
    _work()
