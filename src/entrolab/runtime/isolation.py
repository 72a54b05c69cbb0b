"""Process-wide settings that a run needs, put back as they were when it ends."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from lightning.pytorch.utilities import rank_zero_only
from threadpoolctl import threadpool_limits


@contextmanager
def isolated() -> Iterator[None]:
    """Quieten Lightning, and afterwards undo its changes to the environment and to torch."""
    with ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"lightning\b")
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        for logger in map(logging.getLogger, ("lightning.pytorch", "lightning.fabric")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        undo.callback(_restore_environment, dict(os.environ))
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        # The matrices here are small: BLAS threads would only spin beside the kernel's own.
        undo.enter_context(threadpool_limits(1, "blas"))
        # A Trainer would seed the caller's generators again, and overwrite the caller's rank.
        os.environ.pop("PL_GLOBAL_SEED", None)
        undo.callback(setattr, rank_zero_only, "rank", rank_zero_only.rank)  # type: ignore[attr-defined]
        yield


@contextmanager
def handling_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                undo.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _restore_environment(saved: dict[str, str]) -> None:
    # W&B keeps the address of its background service here, for the life of the process.
    for name in set(os.environ) - set(saved) - {"WANDB_SERVICE"}:
        del os.environ[name]
    os.environ.update(saved)
