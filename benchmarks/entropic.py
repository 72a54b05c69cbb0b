"""The entropic searches beside a plain version of the paper's loop, in one run.

    python benchmarks/entropic.py [speed] [quality] [large]

Use an idle machine. Prints Markdown tables; with no argument, all three.
"""

import json
import resource
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from torch import nn

import entrolab
from entrolab.information.pyramid import INGLETON, transform_matrix
from entrolab.information.vectors import entropy_vector

RECORD = -0.0925000777
SEEDS = range(10)


def papers_loop(steps, k=4, device="cpu"):
    """One CNN of Table 1, autograd and Adam, on the transformed score. Returns the seconds."""
    network = nn.Sequential(
        *(nn.Conv3d(1, k, k, padding=k - 1), nn.ELU()),
        *(nn.Conv3d(k, k, 3, padding=1), nn.ELU()),
        *(nn.Conv3d(k, k, 3, padding=1), nn.ELU()),
    ).to(device)
    adam, constant = torch.optim.Adam(network.parameters(), 1e-3), torch.ones(1, 1, 1, 1).to(device)
    top, bottom = (
        torch.tensor(row).float().to(device) for row in (INGLETON, transform_matrix("paper")[-1])
    )
    summed = [
        [i for i in range(4) if i not in s] for n in (1, 2, 3) for s in combinations(range(4), n)
    ]
    started = perf_counter()
    for _ in range(steps):
        pmf = network(constant).flatten().softmax(0).view(k, k, k, k)
        tables = [*(pmf.sum(axes) for axes in summed), pmf]
        h = torch.stack([-(p * (p + 1e-30).log2()).sum() for p in tables])
        adam.zero_grad()
        (top @ h / (bottom @ h)).backward()
        adam.step()
    assert h.isfinite().all()  # which also waits for a GPU
    return perf_counter() - started


def logged(**options):
    with tempfile.TemporaryDirectory() as folder:
        entrolab.ingleton(out=folder, wandb="disabled", **options)
        return np.genfromtxt(Path(folder) / "metrics.csv", delimiter=",", names=True)


def speed():
    entrolab.ingleton(rounds=1)  # loads the compiled kernels, as imports load torch's
    papers_loop(100)
    most, rows = torch.get_num_threads(), {}
    for threads in sorted({1, most}):
        torch.set_num_threads(threads)
        rows[threads] = papers_loop(10_000), [logged(seed=seed) for seed in SEEDS], logged(time=3)
    paper = min(seconds for seconds, _, _ in rows.values())
    print("| Method | Threads | Seconds to the record | Whole run | Restart-steps/s | Ratio |")
    print("|---|---|---|---|---|---|")
    for threads, (seconds, _, _) in rows.items():
        print(
            f"| paper's loop, 10,000 steps | {threads} | | {seconds:.1f} | {1e4 / seconds:,.0f} | |"
        )
    for threads, (_, runs, timed) in rows.items():
        reached = max(run["seconds"][run["best"] < RECORD + 1e-9][0] for run in runs)
        whole, rate = (
            max(run["seconds"][-1] for run in runs),
            timed["restart_steps"][-1] / timed["seconds"][-1],
        )
        print(
            f"| entrolab | {threads} | {reached:.2f} | {whole:.2f} | "
            f"{rate:,.0f} | {rate * paper / 1e4:,.0f} |"
        )


def quality():
    print("| Problem | Worst of 10 seeds | Best | Slowest, s |\n|---|---|---|---|")

    def row(name, results, larger_is_better=False):
        best, *_, worst = sorted((result.value for result in results), reverse=larger_is_better)
        print(
            f"| {name} | {worst:.11g} | {best:.11g} | {max(r.solve_seconds for r in results):.1f} |"
        )

    for objective in ("score", "index"):
        for transform in ("none", "paper", "symmetric"):
            runs = [
                entrolab.ingleton(objective=objective, transform=transform, seed=s) for s in SEEDS
            ]
            row(f"{objective}, {transform}", runs, objective == "index")
    for name in ("vamos-ray", "four-atom", "four-atom-index", "four-atom-0.25"):
        row(name, [entrolab.target(name, seed=seed) for seed in SEEDS])
    for name in ("uniform-2-4", "fano", "uniform-2-5", "non-fano"):
        row(name, [entrolab.target(name, seed=seed) for seed in SEEDS])
    for shape in ((3, 3, 3), (2,) * 4, (4,) * 4, (3,) * 5, (2,) * 6):
        weights = [np.random.default_rng(100 + seed).gamma(0.3, size=shape) for seed in SEEDS]
        row(f"random on {shape}", [entrolab.target(entropy_vector(w / w.sum())) for w in weights])


def large():
    print("| Alphabet | Score | Search, s | Command, s | Peak memory, GB |\n|---|---|---|---|---|")
    for alphabet in (4, 10, 32, 64):
        with tempfile.TemporaryDirectory() as folder:
            options = f"ingleton --alphabet {alphabet} --wandb offline --no-progress --out".split()
            started = perf_counter()
            subprocess.run(
                [sys.executable, "-m", "entrolab", *options, folder],
                check=True,
                capture_output=True,
            )
            seconds, peak = (
                perf_counter() - started,
                resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss,
            )
            assert entrolab.verify(folder)
            result = json.loads((Path(folder) / "result.json").read_text())
        print(
            f"| {alphabet} | {result['value']:.10f} | {result['solve_seconds']:.1f} | "
            f"{seconds:.1f} | {peak * 1024e-9:.2f} |"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "quality", "large"]:
        {"speed": speed, "quality": quality, "large": large}[part]()
        print(flush=True)
