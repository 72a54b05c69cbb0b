"""Throughput on two one-thread processes against one; and, with a GPU, against the paper's loop.

Usage: python benchmarks/devices.py, on an idle machine.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OMP_NUM_THREADS"] = "1"

import networkx as nx
import numpy as np
import torch
from entropic import papers_loop

import entrolab

GRAPH = nx.to_scipy_sparse_array(nx.gnm_random_graph(30_000, 120_000, seed=0))
TABLE = np.random.default_rng(0).dirichlet(np.ones(200 * 60)).reshape(200, 60)
SAMPLES = np.random.default_rng(0).normal(size=(20_000, 6)).cumsum(axis=1)
NO_CODE = {
    "sources": {"A": 8, "B": 8},
    "messages": {"M": {"from": "A B", "size": 7}},
    "receivers": [{"sees": "A M", "decodes": "B"}],
}
# Some searches share out a fixed round. In the others each process does a round's worth of its own.
SHARED, EACH = 1, 2
CASES = {
    "ingleton, alphabet 8": (
        entrolab.ingleton,
        {"alphabet": 8, "population": 1024, "rounds": 24},
        SHARED,
    ),
    "ingleton, defaults": (entrolab.ingleton, {"rounds": 40}, SHARED),
    "target, alphabet 8": (
        entrolab.target,
        {"spec": "vamos-ray", "alphabet": 8, "population": 1024, "rounds": 24},
        SHARED,
    ),
    "inner-bound": (entrolab.inner_bound, {"rounds": 14}, SHARED),
    "capacity": (
        entrolab.capacity,
        {"channel": "gaussian", "snr_db": [20, 10], "rounds": 20},
        EACH,
    ),
    "mi": (entrolab.mi, {"table": SAMPLES, "x": [0, 1, 2], "y": [3, 4, 5], "rounds": 12}, EACH),
    "bottleneck": (entrolab.bottleneck, {"table": TABLE}, SHARED),
    "decode": (entrolab.decode, {"graph": GRAPH, "rounds": 12}, EACH),
    "code": (entrolab.code, {"problem": NO_CODE, "rounds": 12}, EACH),
}


def logged(function, **options):
    with TemporaryDirectory() as folder:
        function(out=folder, wandb="disabled", checkpoint_every=3600, **options)
        return np.genfromtxt(Path(folder) / "metrics.csv", delimiter=",", names=True)


def scaling():
    print("| Command | Seconds on 1 | Seconds on 2 | Work on 2 | Throughput |")
    for name, (function, options, work) in CASES.items():
        # The first round loads the compiled kernels.
        runs = (
            logged(function, devices=n, trainer={"accelerator": "cpu"}, **options) for n in (1, 2)
        )
        one, two = (run["seconds"][-1] - run["seconds"][0] for run in runs)
        print(f"| {name} | {one:.1f} | {two:.1f} | {work}× | {work * one / two:.2f}× |", flush=True)


def gpu():
    papers_loop(100, device="cuda")
    paper = 3000 / papers_loop(3000, device="cuda")
    run = logged(entrolab.ingleton, time=20)
    rate = np.ptp(run["restart_steps"][1:]) / np.ptp(run["seconds"][1:])
    print(
        f"{torch.cuda.get_device_name()}: {rate:,.0f} restart-steps/s against the paper's "
        f"{paper:,.0f}, which is {rate / paper:,.0f} times"
    )


if __name__ == "__main__":
    scaling()
    if torch.cuda.is_available():
        gpu()
