"""A GPU against all the CPU cores of its machine, in about six minutes. 'make gpu' runs it.

Usage: python benchmarks/gpu.py [DEVICE]. With "cpu" it compares the CPU with itself, as a trial.
"""

import sys
from time import perf_counter

import networkx as nx
import numpy as np
import torch
from devices import logged
from entropic import papers_loop
from psutil import Process

import entrolab
from entrolab.information.objectives import ingleton_ratio
from entrolab.registry import PROBLEMS
from entrolab.search import sizing, starts
from entrolab.search.backends import backend_for
from entrolab.search.rounds import Ranks

RNG = np.random.default_rng(0)
SAMPLES = RNG.normal(size=(20_000, 20)).cumsum(axis=1)
GRAPH = nx.to_scipy_sparse_array(nx.gnm_random_graph(60_000, 240_000, seed=0))
TABLE = RNG.dirichlet(np.ones(600 * 100)).reshape(600, 100)
# On each side of the sizes from which a command chooses a GPU.
COMMANDS = [
    ("ingleton", [], {}),
    ("inner-bound", [], {"rounds": 20}),
    ("mi", [SAMPLES], {"x": 0, "y": 1, "rounds": 8}),
    ("mi", [SAMPLES], {"x": list(range(10)), "y": list(range(10, 20)), "rounds": 8}),
    ("capacity", ["gaussian"], {"snr_db": [20, 10], "rounds": 20}),
    ("capacity", ["gaussian"], {"snr_db": [20, 10, 5], "rounds": 6}),
    ("bottleneck", [TABLE[:200, :60]], {"layout": "matrix", "rounds": 5}),
    ("bottleneck", [TABLE], {"rounds": 5}),
    ("decode", [GRAPH], {"method": "soft", "rounds": 2}),
]


def descent_rate(alphabet, device):
    """Restart-steps a second of one usual cohort alone, and what ran them."""
    on_gpu, shape = device == "cuda", (alphabet,) * 4
    ranks = Ranks(0, 1, torch.get_num_threads(), torch.device("cuda:0") if on_gpu else None)
    backend, count = backend_for(ranks), sizing.usual_population(shape, gpus=int(on_gpu))
    restarts = backend.at_rest([starts.fresh(backend.draws(RNG), count, shape)])
    cohort = backend.mirror_descent(restarts, shape, ingleton_ratio("score", "symmetric"))
    cohort.advance(0, 8)
    began = perf_counter()
    cohort.advance(8, 200)
    return 200 * count / (perf_counter() - began), type(cohort).__name__


def search_rate(alphabet, device):
    """The same for a whole run once it has begun: with starts, polish and logging."""
    run = logged(entrolab.ingleton, alphabet=alphabet, time=12, trainer={"accelerator": device})
    later = run[len(run) // 2 - 1 :]
    return np.ptp(later["restart_steps"]) / np.ptp(later["seconds"]), run["best"][-1]


def command_seconds(name, inputs, options, device):
    function = getattr(entrolab, name.replace("-", "_"))
    return function(*inputs, **options, trainer={"accelerator": device}).solve_seconds


def main(device):
    torch.set_num_threads(len(Process().cpu_affinity()))
    card = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    print(f"{card} against {torch.get_num_threads()} threads")
    print("| Alphabet | Descent, CPU | Descent | By | Search, CPU | Search | Best, CPU | Best |")
    for alphabet in (4, 6, 8, 12, 20):
        (slow, _), (fast, kind) = (descent_rate(alphabet, on) for on in ("cpu", device))
        row = f"| {alphabet} | {slow:,.0f} | {fast:,.0f} | {kind} |"
        if alphabet in (4, 8, 12):
            rates, bests = zip(*(search_rate(alphabet, on) for on in ("cpu", device)), strict=True)
            row += f" {rates[0]:,.0f} | {rates[1]:,.0f} | {bests[0]:.8f} | {bests[1]:.8f} |"
        print(row, flush=True)
    papers_loop(100, device=device)
    print(f"Zhang et al.'s loop: {2000 / papers_loop(2000, device=device):,.0f} steps a second")
    print("| Command | Seconds, CPU | Seconds | Chosen by default |")
    for name, inputs, options in COMMANDS:
        own = {key: value for key, value in options.items() if key != "rounds"}
        gains = PROBLEMS[name].task()(*inputs, **own).gains_from_gpu(None, options.get("rounds"))
        slow, fast = (command_seconds(name, inputs, options, on) for on in ("cpu", device))
        print(f"| {name} | {slow:.1f} | {fast:.1f} | {'GPU' if gains else 'CPU'} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "cuda")
