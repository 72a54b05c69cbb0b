"""Capacity regions against known values, and beside the paper's training step, in one run.

    python benchmarks/capacity.py [speed] [sampled] [exact] [coverage]

Use an idle machine. Prints Markdown tables; with no argument, all four.
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from torch import nn

import entrolab

EXAMPLES = Path(__file__).parents[1] / "examples/channels.py"
OPTICAL = {"peak": [10, 3.162], "mean": [2, 0.6324], "units": "nats"}


def perceptron(inputs, outputs=1):
    hidden = [layer for size in (inputs, 64, 64) for layer in (nn.Linear(size, 64), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


def papers_step_seconds(steps=60, batch=9000):
    """The NIT and NARR's three critics, forwards and backwards. The histograms are left out."""
    nit, critics = perceptron(2, 2), nn.ModuleList([perceptron(3), perceptron(1), perceptron(1)])
    adam = torch.optim.Adam([*nit.parameters(), *critics.parameters()], 1e-4)
    for step in range(steps + 5):
        if step == 5:
            started = perf_counter()
        x = nit(torch.randn(batch, 2))
        x = x * (torch.tensor([1000.0, 100.0]) / x.square().mean(0)).sqrt()
        data = torch.cat([x, x.sum(1, keepdim=True) + torch.randn(batch, 1)], 1)
        low, high = data.detach().aminmax(dim=0)
        uniform = low + (high - low) * torch.rand_like(data)
        bounds = [
            critic(data[:, columns]).mean()
            - critic(uniform[:, columns]).clamp_max(20).exp().mean() / 2
            for critic, columns in zip(critics, ([0, 1, 2], [0], [1]), strict=True)
        ]
        adam.zero_grad()
        (-sum(bounds)).backward()
        adam.step()
    return (perf_counter() - started) / steps


def speed():
    step = papers_step_seconds()
    print(f"One of the paper's steps takes {step * 1e3:.1f} ms.\n")
    print("| Two-user region | Seconds | In the paper's steps |\n|---|---|---|")
    for channel, options in (
        ("gaussian", {"snr_db": [30, 20]}),
        ("gaussian", {"peak": [2, 2]}),
        ("optical", OPTICAL),
        (f"{EXAMPLES}:faded", {"snr_db": [10, 10]}),
    ):
        started = perf_counter()
        entrolab.capacity(channel, **options)
        seconds = perf_counter() - started
        print(f"| {channel.split(':')[-1]} {options} | {seconds:.1f} | {seconds / step:.0f} |")


def sampled():
    print("| Channel | Worst error | Worst lower limit | Seconds |\n|---|---|---|---|")
    pairs = [-5, -5], [0, 10], [30, 20], [40, -5], [40, 40]
    for snrs in (*pairs, [10, 0, -5], [40, 30, 20]):
        runs = [entrolab.capacity("gaussian", snr_db=snrs, seed=seed) for seed in (11, 12, 13)]
        error = max(np.abs(run.rates - run.highs).max() for run in runs)
        limit = max((run.highs - run.lows).max() for run in runs)
        seconds = max(run.solve_seconds for run in runs)
        print(f"| Gaussian, {snrs} dB | {error:.4f} | {limit:.4f} | {seconds:.0f} |", flush=True)
    result = entrolab.capacity(f"{EXAMPLES}:saturating", snr_db=40, fixed_inputs=True, seed=7)
    print(
        f"| tanh, 40 dB | {6.0991 - result.value:.4f} | {6.0991 - result.low:.4f} | "
        f"{result.solve_seconds:.0f} |"
    )


def exact():
    print("| Channel | At least | At most | Seconds |\n|---|---|---|---|")
    cases = [("gaussian", {"peak": peak}) for peak in (1, 2, 5, 10, [1, 1], [2, 2])]
    cases += [("optical", {"mean": mean, "units": "nats"}) for mean in (3.162, 10, 100)]
    cases += [("optical", OPTICAL), ("poisson", {"peak": 3})]
    cases += [("poisson", {"peak": 10, **more}) for more in ({}, {"dark_current": 1}, {"mean": 2})]
    for channel, options in cases:
        result = entrolab.capacity(channel, **options)
        print(
            f"| {channel} {options} | {result.low:.6f} | {result.high:.6f} | "
            f"{result.solve_seconds:.1f} |",
            flush=True,
        )


def coverage(seeds=20):
    """Against the true rates of the inputs that each run chose, which is stricter than capacity."""
    runs = [
        entrolab.capacity("gaussian", snr_db=[10, 0], resolution=0, rounds=15, seed=s)
        for s in range(seeds)
    ]
    held = sum(bool(np.all(run.lows <= run.quadrature)) for run in runs)
    print(f"All three lower limits held in {held} of {seeds} runs.")


if __name__ == "__main__":
    parts = {"speed": speed, "sampled": sampled, "exact": exact, "coverage": coverage}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print(flush=True)
