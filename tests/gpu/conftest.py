"""A stand-in for a CUDA device, for machines that have none.

Its tensors are CPU tensors whose storage is marked. It refuses what CUDA refuses, counts each wait
for the device, and records and replays CUDA graphs. It models no kernels, streams, NCCL or memory.
"""

from collections import Counter
from contextlib import contextmanager, nullcontext
from traceback import walk_stack
from types import SimpleNamespace

import pytest
import torch
from lightning.pytorch.accelerators import CUDAAccelerator
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from entrolab.search import backends, descent, sizing
from entrolab.search.device_cohorts import FusedCohort

CUDA = torch.device("cuda", 0)
READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "__format__"}
READS |= {"nonzero", "unique", "masked_select", "bincount", "equal"}
UNCHECKED = {"__set__", "_parse_to", "device", "backward", "untyped_storage", "__reduce_ex__"}
UNCHECKED |= {"_has_compatible_shallow_copy_type"}


def tensors_in(*things):
    return [leaf for leaf in tree_leaves(things) if isinstance(leaf, Tensor)]


def storage(tensor):
    with torch._C.DisableTorchFunction():
        return (tensor if tensor.layout == torch.strided else tensor.values()).untyped_storage()


def place(tensor):
    return getattr(storage(tensor), "place", "cpu")


def on_gpu(tensor):
    return place(tensor) == "cuda"


def put(things, where="cuda"):
    for tensor in tensors_in(things):
        storage(tensor).place = where
    return things


def is_cuda(device):
    return isinstance(device, int) or torch.device(device).type == "cuda"


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.wanted = device


class StandIn(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = Counter()  # by the line of entrolab that caused them
        self.operations = self.replays = 0
        self.capturing = False

    def wait(self):
        if self.capturing:
            raise RuntimeError("operation not permitted when stream is capturing")
        lines = (f"{frame.f_code.co_filename}:{line}" for frame, line in walk_stack(None))
        self.waits[next((line for line in lines if "src/entrolab" in line), "")] += 1

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self.attribute(function, args[0])
        if name in UNCHECKED:
            return function(*args, **kwargs)
        if name == "pin_memory":
            return put(args[0].clone(), "pinned")
        if name in ("to", "cpu", "cuda"):
            return self.moved(name, *args, **kwargs)
        if kwargs.get("device") is not None:
            return self.made(function, name, args, kwargs)
        given = tensors_in(args, kwargs)
        if not any(map(on_gpu, given)):
            return function(*args, **kwargs)
        self.check(name, args, [tensor for tensor in given if not on_gpu(tensor)])
        self.operations += 1
        result = function(*args, **kwargs)
        return result if name == "copy_" else put(result)

    def attribute(self, getter, tensor):
        name, value = getattr(getter.__self__, "__name__", ""), getter(tensor)
        if name not in ("device", "is_cuda", "is_cpu", "grad") or not on_gpu(tensor):
            return value
        return {"device": CUDA, "is_cuda": True, "is_cpu": False, "grad": put(value)}[name]

    def moved(self, name, tensor, *args, **kwargs):
        wanted, dtype, prompt = {"cpu": False, "cuda": True}.get(name), None, False
        if name == "to":
            kwargs.pop("copy", None)
            device, dtype, prompt, _ = torch._C._nn._parse_to(*args, **kwargs)
            wanted = on_gpu(tensor) if device is None else is_cuda(device)
            if args and isinstance(args[0], Tensor):
                wanted = on_gpu(args[0])
        crosses = wanted != on_gpu(tensor)
        if crosses and not (prompt and place(tensor) == "pinned"):
            self.wait()
        result = tensor.to(dtype or tensor.dtype, copy=crosses)
        return put(result) if wanted else result

    def made(self, function, name, args, kwargs):
        wanted, generator = is_cuda(kwargs["device"]), kwargs.get("generator")
        if generator and is_cuda(getattr(generator, "wanted", "cpu")) != wanted:
            raise RuntimeError("the generator is on another device")
        result = function(*args, **kwargs | {"device": "cpu"})
        if name in ("tensor", "as_tensor"):
            return self.moved("cuda" if wanted else "cpu", result)
        return put(result) if wanted else result

    def check(self, name, args, on_host):
        """Of an operation that has a tensor on the device."""
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in ("__getitem__", "__setitem__") and on_gpu(args[0]):
            parts = args[1] if isinstance(args[1], tuple) else [args[1]]
            listed = any(hasattr(part, "__len__") and not tensors_in(part) for part in parts)
            masked = any(part.dtype == torch.bool for part in tensors_in(parts))
            if on_host or listed or masked:
                self.wait()
        elif name in READS or name == "new_tensor" or (name == "copy_" and on_host):
            self.wait()
        elif on_host:
            changes_host = name[-1] == "_" != name[-2] and any(args[0] is t for t in on_host)
            if changes_host or name in ("cat", "stack") or any(t.ndim for t in on_host):
                raise RuntimeError(f"{name}: expected all tensors to be on the same device")


class Graph(TorchDispatchMode):
    """Capturing changes no tensor, and a replay works on the memory of the capture."""

    def __init__(self, device):
        super().__init__()
        self.device, self.calls, self.overwritten = device, [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation._schema.is_mutable:
            self.overwritten.append((args[0], args[0].clone()))
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view:
            self.calls.append((operation, args, kwargs or {}, result))
        return result

    @contextmanager
    def capture(self, **options):
        self.device.capturing = True
        with self:
            yield
        self.device.capturing = False
        with torch._C.DisableTorchFunction():
            for tensor, before in reversed(self.overwritten):
                tensor.data.copy_(before)

    def replay(self):
        self.device.replays += 1
        with torch._C.DisableTorchFunction(), torch.no_grad():
            for operation, args, kwargs, result in self.calls:
                again = operation(*args, **kwargs)
                for old, new in zip(tensors_in(result), tensors_in(again), strict=True):
                    old.data.copy_(new)


def launch(cohort, steps):
    """Triton's interpreter would take minutes, so the CPU's kernel works on the same memory."""
    assert all(map(on_gpu, cohort.tensors.values()))
    with torch._C.DisableTorchFunction():
        restarts = descent.Restarts(**{k: t.numpy() for k, t in cohort.tensors.items()})
        found = descent.advance(restarts, cohort.shape, cohort.ratio, steps)
        return put([torch.tensor(part, dtype=torch.float32) for part in found])


@pytest.fixture
def stand_in(monkeypatch):
    """Makes the machine seem to have one GPU, and gives that."""
    if torch.cuda.is_available():
        pytest.skip("there is a real GPU")
    device, threads = StandIn(), torch.get_num_threads()
    stream = SimpleNamespace(wait_stream=lambda other: None, synchronize=device.wait)
    for name, fake in {
        "device": nullcontext,
        "stream": nullcontext,
        "Stream": lambda: stream,
        "current_stream": lambda: stream,
        "CUDAGraph": lambda: Graph(device),
        "graph": Graph.capture,
        "mem_get_info": lambda _: (2**30, 2**30),
        "memory_reserved": lambda _: 0,
        "memory_allocated": lambda _: 0,
    }.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    for name, fake in {
        "is_available": staticmethod(lambda: True),
        "parse_devices": staticmethod(lambda devices: [0]),
        **dict.fromkeys(("setup_device", "setup", "teardown"), lambda *_: None),
    }.items():
        monkeypatch.setattr(CUDAAccelerator, name, fake)
    monkeypatch.setattr(torch, "Generator", Generator)
    monkeypatch.setattr(FusedCohort, "descend", launch)
    monkeypatch.setattr(backends, "_passed", {})
    monkeypatch.setattr(sizing, "_POPULATIONS", sizing._Populations(most_on_gpu=96, gpu_networks=1))
    torch.set_num_threads(1)  # the mode holds only in this thread
    with device:
        yield device
    torch.set_num_threads(threads)


@pytest.fixture
def gpu(request):
    """The real one if there is one, and otherwise the stand-in."""
    if not torch.cuda.is_available():
        request.getfixturevalue("stand_in")
    return CUDA
