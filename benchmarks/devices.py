"""Throughput on two one-thread CPU processes against one.

Usage: python benchmarks/devices.py [WORD...], on an idle machine. Words choose among the cases.

Each figure is the median of three pairs of runs, taken in turn. It leaves out the first round,
which loads the compiled kernels, and the final answer, which one process computes.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OMP_NUM_THREADS"] = "1"

import networkx as nx
import numpy as np

import entrolab

GRAPH = nx.to_scipy_sparse_array(nx.gnm_random_graph(30_000, 120_000, seed=0))
TABLE = np.random.default_rng(0).dirichlet(np.ones(400 * 80)).reshape(400, 80)
SAMPLES = np.random.default_rng(0).normal(size=(20_000, 6)).cumsum(axis=1)
NO_CODE = {
    "sources": {"A": 8, "B": 8},
    "messages": {"M": {"from": "A B", "size": 7}},
    "receivers": [{"sees": "A M", "decodes": "B"}],
}
# Some searches share out a fixed round. In the others each process does a round's worth of its own.
SHARED, EACH = 1, 2
CASES = {
    "ingleton": (entrolab.ingleton, {"rounds": 170}, SHARED),
    "target": (entrolab.target, {"spec": "vamos-ray", "rounds": 130}, SHARED),
    "inner-bound": (entrolab.inner_bound, {"rounds": 36}, SHARED),
    "bottleneck": (entrolab.bottleneck, {"table": TABLE}, SHARED),
    "capacity": (
        entrolab.capacity,
        {"channel": "gaussian", "snr_db": [20, 10], "rounds": 110},
        EACH,
    ),
    "mi": (entrolab.mi, {"table": SAMPLES, "x": [0, 1, 2], "y": [3, 4, 5], "rounds": 36}, EACH),
    "decode": (entrolab.decode, {"graph": GRAPH, "rounds": 40}, EACH),
    "code": (entrolab.code, {"problem": NO_CODE, "rounds": 12}, EACH),
}


def logged(function, **options):
    with TemporaryDirectory() as folder:
        function(out=folder, wandb="disabled", checkpoint_every=3600, **options)
        return np.genfromtxt(Path(folder) / "metrics.csv", delimiter=",", names=True)


def seconds(function, devices, options):
    run = logged(function, devices=devices, trainer={"accelerator": "cpu"}, **options)
    return np.ptp(run["seconds"])


def main(words):
    print("| Command | Seconds on 1 | Seconds on 2 | Work on 2 | Throughput | Range |")
    for name in words or CASES:
        function, options, work = CASES[name]
        one, two = np.array([[seconds(function, n, options) for n in (1, 2)] for _ in range(3)]).T
        low, middle, high = np.sort(work * one / two)
        times = f"{np.median(one):.1f} | {np.median(two):.1f}"
        print(f"| {name} | {times} | {work}× | {middle:.2f}× | {low:.2f}–{high:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
