"""Process-wide settings that a run needs, put back as they were when it ends."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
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
        for logger in map(logging.getLogger, ("lightning.pytorch", "lightning.fabric")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        undo.callback(_restore_environment, dict(os.environ))
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(setattr, sys, "excepthook", sys.excepthook)  # a process group wraps it
        # The matrices here are small: BLAS threads would only spin beside the kernel's own.
        undo.enter_context(threadpool_limits(1, "blas"))
        # A Trainer would seed the caller's generators again, and overwrite the caller's rank.
        os.environ.pop("PL_GLOBAL_SEED", None)
        undo.callback(setattr, rank_zero_only, "rank", rank_zero_only.rank)  # type: ignore[attr-defined]
        yield


def _restore_environment(saved: dict[str, str]) -> None:
    # A WandbLogger of the user's keeps the address of W&B's service here, for the process's life.
    for name in set(os.environ) - set(saved) - {"WANDB_SERVICE"}:
        del os.environ[name]
    os.environ.update(saved)
