"""Ties the tasks of an srun step together before they read any input. Imports no torch.

srun lets the other tasks run on when one fails, and they would wait for it, holding the allocation.
So each keeps a connection to rank 0, and the end of one without a goodbye ends them all.
"""

import os
import re
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count, cycle

from entrolab.errors import Interrupted, WorkerLost
from entrolab.runtime.cluster import Place, launched_place


@dataclass(frozen=True)
class _Settings:
    ports: range = range(20_000, 32_768)  # below those that Linux gives to outgoing connections
    tries: int = 8  # ports for one step, since another program may have the first
    arrival: float = 300  # seconds for all tasks to start
    notice: float = 15  # seconds, after which rank 0 says that it is waiting
    reply: float = 2  # seconds, after which the other end is taken for another program
    pause: float = 0.05  # seconds between attempts
    grace: float = 5  # seconds in which a task may end by its own error
    dying: float = 1  # seconds by which torch may learn of a death first


_SETTINGS = _Settings()
_CALLS = count()
_HERE, _GOODBYE = b"h", b"g"


@dataclass
class Meeting:
    """Where rank 0 will serve torch's store. It holds the port in ``reserved`` until then."""

    host: str
    port: int
    reserved: socket.socket | None = None


meetings: list[Meeting] = []
"""That of the present call."""


@contextmanager
def roll_call() -> Iterator[None]:
    """Around one command. It does nothing unless srun has started several tasks."""
    place = launched_place()
    if not place or place.launcher != "srun":
        yield
        return
    step = int(os.environ["SLURM_JOB_ID"]), int(os.environ["SLURM_STEP_ID"])
    greeting = f"entrolab {step} {next(_CALLS)} ".encode()
    over, lost = threading.Event(), threading.Event()
    with ExitStack() as undo:
        meet = _call_the_roll if place.rank == 0 else _answer
        meeting, peers = meet(place, _ports(*step), greeting, undo)
        meetings.append(meeting)
        undo.callback(meetings.clear)
        undo.callback(over.set)
        watchers = [
            threading.Thread(target=_watch, args=(peer, place, over, lost), daemon=True)
            for peer in peers
        ]
        for peer, watcher in zip(peers, watchers, strict=True):
            undo.callback(_hang_up, peer)
            watcher.start()
        try:
            yield
        except Interrupted:
            _say_goodbye(peers)
            raise
        except RuntimeError as error:
            if lost.wait(_SETTINGS.dying):
                raise WorkerLost from error
            raise
        over.set()
        _say_goodbye(peers)
        if place.rank:  # rank 0 has the answer to write, and the next call must find it ready
            watchers[0].join()


def _ports(job: int, step: int) -> list[int]:
    if given := os.environ.get("MASTER_PORT"):
        return [int(given)]
    first = (job * _SETTINGS.tries + step) * _SETTINGS.tries
    return [_SETTINGS.ports[(first + i) % len(_SETTINGS.ports)] for i in range(_SETTINGS.tries)]


def first_node(nodes: str) -> str:
    """Of a SLURM node list.

    >>> first_node("gpu[07-09,12],cpu1"), first_node("a1,b[2-3]"), first_node("r[1-2]n[03,05]")
    ('gpu07', 'a1', 'r1n03')
    """
    return re.sub(r"\[(\d+)[^]]*]", r"\1", nodes).partition(",")[0]


def _lead_host() -> str:
    if os.environ.get("SLURM_STEP_NUM_NODES") == "1":
        return "127.0.0.1"
    return os.environ.get("MASTER_ADDR") or first_node(os.environ["SLURM_STEP_NODELIST"])


def _call_the_roll(
    place: Place, ports: list[int], greeting: bytes, undo: ExitStack
) -> tuple[Meeting, list[socket.socket]]:
    host, deadline = _lead_host(), time.monotonic() + _SETTINGS.arrival
    interface = host if host == "127.0.0.1" else ""
    reserved, peers = undo.enter_context(socket.socket()), list[socket.socket]()
    reserved.bind((interface, 0))
    meeting = Meeting(host, reserved.getsockname()[1], reserved)
    notice = threading.Timer(
        _SETTINGS.notice, print, ["entrolab: waiting for srun's other tasks"], {"file": sys.stderr}
    )
    with _listening(interface, ports, place.ranks) as server, ExitStack() as arrived:
        notice.start()
        arrived.callback(notice.cancel)
        server.settimeout(_SETTINGS.reply)
        while len(peers) < place.ranks - 1:
            if time.monotonic() > deadline:
                raise OSError(f"only {len(peers) + 1} of srun's {place.ranks} tasks have started")
            with suppress(OSError):
                peer = undo.enter_context(server.accept()[0])
                peer.settimeout(_SETTINGS.reply)
                peer.sendall(greeting + b"%05d" % meeting.port)
                if peer.recv(1) == _HERE:
                    peers.append(peer)
    return meeting, peers


def _listening(interface: str, ports: list[int], backlog: int) -> socket.socket:
    for port in ports:
        with suppress(OSError):
            return socket.create_server((interface, port), backlog=backlog)
    raise OSError(f"port {ports[0]} is in use; set MASTER_PORT to a free one")


def _answer(
    place: Place, ports: list[int], greeting: bytes, undo: ExitStack
) -> tuple[Meeting, list[socket.socket]]:
    host, deadline = _lead_host(), time.monotonic() + _SETTINGS.arrival
    for port in cycle(ports):
        if time.monotonic() > deadline:
            break
        with suppress(OSError), ExitStack() as attempt:
            lead = attempt.enter_context(socket.create_connection((host, port), _SETTINGS.reply))
            heard = lead.recv(len(greeting) + len(b"00000"))
            if heard.startswith(greeting):
                lead.sendall(_HERE)
                undo.push(attempt.pop_all())
                return Meeting(host, int(heard.removeprefix(greeting))), [lead]
        time.sleep(_SETTINGS.pause)
    raise OSError(f"srun's first task cannot be reached at {host}; set MASTER_ADDR and MASTER_PORT")


def _watch(peer: socket.socket, place: Place, over: threading.Event, lost: threading.Event) -> None:
    with suppress(OSError):
        peer.settimeout(None)
        if peer.recv(1) == _GOODBYE:
            return
    first = not lost.is_set()
    lost.set()
    if first and not over.wait(_SETTINGS.grace):
        if place.rank == 0:
            print(f"entrolab: {WorkerLost()}", file=sys.stderr, flush=True)
        os._exit(1)


def _say_goodbye(peers: list[socket.socket]) -> None:
    for peer in peers:
        with suppress(OSError):
            peer.sendall(_GOODBYE)


def _hang_up(peer: socket.socket) -> None:
    """Closing alone does not end a connection on which a thread is reading."""
    with suppress(OSError):
        peer.shutdown(socket.SHUT_RDWR)
