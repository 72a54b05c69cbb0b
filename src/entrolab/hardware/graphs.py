"""Repeats a step on a GPU without launching each of its operations again."""

from collections.abc import Callable

import torch

_FEWEST = 4  # steps that repay their capture


def replay(step: Callable[[], None], times: int, device: torch.device) -> None:
    """Do ``step`` so many times, as a CUDA graph. It must keep its state in place, and not wait."""
    if times < _FEWEST:
        for _ in range(times):
            step()
        return
    with torch.cuda.device(device):
        main, side, graph = torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            step()  # libraries set themselves up at first use, which cannot be captured
        # Other threads, such as those of a caller's NCCL, go on using the device meanwhile.
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            step()  # recorded, and not done
        main.wait_stream(side)
        for _ in range(times - 1):
            graph.replay()
        main.synchronize()  # the graph's memory goes with it
