"""Stop signals. A run ends within five seconds of one, with or without its present round."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import ClassVar, Self

PATIENCE = 3.5
"""Seconds after a signal in which the round may end and be saved."""

_LAST_SECOND = 0.8  # after those, for a compiled call to return
# SLURM can warn of a time limit with SIGUSR1, which Windows lacks.
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, n)]


class Overdue(BaseException):
    """Raised in the main thread, wherever it is, once the patience has run out."""


class Stop:
    """For the length of a block, a signal only sets ``number``, and starts the clock.

    Python's handlers wait for a compiled call to return, so a thread keeps the clock. Outside the
    main thread there are no signals, and this does nothing.

    Args:
        release: Ends whatever the main thread may be waiting for, once it is overdue.
        farewell: Given the signal, says the last words of a process that must be ended from that
            thread, and returns its exit status.
    """

    owns_process: ClassVar[bool] = False  # only then may it be ended

    def __init__(self, release: Callable[[], None], farewell: Callable[[int], int]) -> None:
        self.release, self.farewell = release, farewell
        self.number, self.overdue = 0, False
        self.received_at = 0.0
        self.over, self.writing = threading.Event(), threading.Lock()
        self.undo = ExitStack()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            reader, writer = socket.socketpair()
            self.undo.enter_context(writer).setblocking(False)
            self.undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
            for number in _SIGNALS:
                before = signal.signal(number, self._handle)
                self.undo.callback(signal.signal, number, before or signal.SIG_DFL)
            threading.Thread(target=self._keep_clock, args=(reader,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self.undo:
            self.call_off()

    def call_off(self) -> None:
        """From now on a signal is only noted."""
        with self.shielded():
            self.over.set()

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """For writing files, which is finished however slow the disk is."""
        with self.writing:
            self.overdue, overdue = False, self.overdue
            yield
        if overdue and not self.over.is_set():
            raise Overdue

    def has_run_out(self) -> bool:
        return bool(self.number) and monotonic() - self.received_at > PATIENCE

    def _note(self, number: int) -> None:
        if not self.number:
            self.received_at, self.number = monotonic(), number

    def _handle(self, number: int, frame: object) -> None:
        self._note(number)
        if self.overdue:
            self.overdue = False
            raise Overdue

    def _keep_clock(self, reader: socket.socket) -> None:
        with reader:
            arriving = (byte[0] for byte in iter(lambda: reader.recv(1), b""))
            number = next((number for number in arriving if number in _SIGNALS), 0)
            if not number:
                return
            self._note(number)
            self.over.wait(PATIENCE)
            with self.writing:
                if self.over.is_set():
                    return
                self.overdue = True
                self.release()
                _wake_main_thread(number)
            if Stop.owns_process and not self.over.wait(_LAST_SECOND):
                with self.writing:
                    os._exit(self.farewell(self.number))
            self.over.wait()


def _wake_main_thread(number: int) -> None:
    if hasattr(signal, "pthread_kill"):  # only a signal of its own ends its wait for a lock
        signal.pthread_kill(threading.main_thread().ident or 0, number)
    else:
        signal.raise_signal(number)
