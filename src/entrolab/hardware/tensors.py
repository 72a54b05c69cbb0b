"""Between torch and NumPy, and out of a caller's torch modes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from lightning_utilities import apply_to_collection
from numpy.typing import ArrayLike


def to_tensors(state: Any) -> Any:
    """Checkpoints load weights-only, which admits tensors but nothing from NumPy."""
    state = apply_to_collection(state, np.generic, lambda number: number.item())
    return apply_to_collection(
        state, np.ndarray, lambda a: torch.from_numpy(np.require(a, None, ["C", "W"]))
    )


def to_arrays(state: Any) -> Any:
    return apply_to_collection(state, torch.Tensor, lambda tensor: tensor.detach().cpu().numpy())


def send(array: ArrayLike, device: torch.device, dtype: torch.dtype | None = None) -> torch.Tensor:
    """From pinned memory, so that the host does not wait for the work queued on a GPU."""
    tensor = torch.as_tensor(np.asarray(array), dtype=dtype)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def free_gpu_memory(device: torch.device) -> int:
    """In bytes, with what torch holds and does not use."""
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


@contextmanager
def own_arithmetic() -> Iterator[None]:
    """torch's defaults, whatever a caller has set: gradients, float32, no autocast and no TF32."""
    with ExitStack() as undo:
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.enable_grad())
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                undo.enter_context(torch.autocast(device, enabled=False))
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        _without_tf32(undo)
        yield


def _without_tf32(undo: ExitStack) -> None:
    try:
        before = torch.get_float32_matmul_precision()
    except RuntimeError:  # the caller has used torch's newer switch, and the two may not be mixed
        matmul = torch.backends.cuda.matmul
        undo.callback(setattr, matmul, "fp32_precision", matmul.fp32_precision)
        matmul.fp32_precision = "ieee"
        return
    if before != "highest":
        undo.callback(torch.set_float32_matmul_precision, before)
        torch.set_float32_matmul_precision("highest")
