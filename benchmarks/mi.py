"""``entrolab.mi`` beside KSG and torch-mist, on the same samples.

    python benchmarks/mi.py [PYTHON]

torch-mist needs NumPy 1, so PYTHON is an interpreter from another environment that has it, with
pandas. Without one, it is left out. Prints a Markdown table of errors in bits, with seconds.
"""

import json
import subprocess
import sys
import tempfile
from time import perf_counter

import numpy as np

ROWS = 10_000


def cases():
    """(name, X, Y, true information). Monotone maps change the tails and not the information."""
    from scipy.stats import norm, t

    rng = np.random.default_rng(2027)

    def channel(decibels, dimensions=1):
        gain, (x, noise) = 10 ** (decibels / 20), rng.standard_normal((2, ROWS, dimensions))
        return x, (gain * x + noise) / np.hypot(gain, 1), dimensions * np.log2(1 + gain**2) / 2

    for decibels in (0, 20, 40):
        yield f"normal, {decibels} dB", *channel(decibels)
    x, y, truth = channel(40)
    yield "exp and cube, 40 dB", np.exp(x), y**3, truth
    x, y, truth = channel(20)
    yield "Student tails (2 degrees), 20 dB", t.ppf(norm.cdf(x), 2), t.ppf(norm.cdf(y), 2), truth
    x = rng.uniform(size=(ROWS, 1))
    yield "uniform noise", x, x + 0.1 * rng.uniform(size=x.shape), 0.05 / np.log(2) - np.log2(0.1)
    for decibels in (-5, 10):
        x, y, truth = channel(decibels, 10)
        rotation = np.linalg.qr(rng.standard_normal((10, 10)))[0]
        yield f"10 dimensions, {decibels} dB each", x, y @ rotation, truth


def ours(x, y):
    import entrolab

    columns = list(range(x.shape[1] + y.shape[1]))
    return entrolab.mi(np.c_[x, y], x=columns[: x.shape[1]], y=columns[x.shape[1] :]).value


def ksg(x, y, neighbours=3):
    """The first estimator of Kraskov, Stögbauer and Grassberger, on standardised columns."""
    from scipy.spatial import KDTree
    from scipy.special import digamma

    x, y = x / x.std(0), y / y.std(0)
    radii = KDTree(np.c_[x, y]).query(np.c_[x, y], neighbours + 1, p=np.inf)[0][:, -1] * (1 - 1e-12)
    counts = (KDTree(a).query_ball_point(a, radii, p=np.inf, return_length=True) for a in (x, y))
    return (digamma(neighbours) + digamma(len(x)) - np.mean(sum(map(digamma, counts)))) / np.log(2)


def torch_mist(name, x, y):
    """On standardised columns, for 1,000 iterations, with its other settings as they come."""
    import torch
    from torch_mist import estimate_mi

    torch.manual_seed(0)
    data = tuple(((a - a.mean(0)) / a.std(0)).astype(np.float32) for a in (x, y))
    found = estimate_mi(data, name, hidden_dims=[64, 64], max_iterations=1000, verbose=False)
    return float(found[0] if isinstance(found, tuple) else found) / np.log(2)


def timed(estimator, *arguments):
    started = perf_counter()
    return estimator(*arguments), perf_counter() - started


def main(python):
    peers = ("mine", "smile", "doe") if python else ()
    print("| Case | True | entrolab | KSG | " + "".join(f"torch-mist {name} | " for name in peers))
    print("|---" * (4 + len(peers)) + "|")
    ours(*np.random.default_rng(0).standard_normal((2, 100, 1)))  # imports
    for name, x, y, truth in cases():
        results = [timed(ours, x, y), timed(ksg, x, y)]
        if python:
            with tempfile.NamedTemporaryFile(suffix=".npz") as file:
                np.savez(file.name, x=x, y=y)
                printed = subprocess.check_output(
                    [python, "-W", "ignore", __file__, "--peers", file.name, *peers]
                )
            results += json.loads(printed.splitlines()[-1])
        cells = " | ".join(f"{value - truth:+.3f} ({seconds:.1f} s)" for value, seconds in results)
        print(f"| {name} | {truth:.3f} | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peers"]:
        import torch_mist as _  # noqa: F401 (so that importing it is not timed)

        samples = np.load(sys.argv[2])
        print(
            json.dumps(
                [timed(torch_mist, name, samples["x"], samples["y"]) for name in sys.argv[3:]]
            )
        )
    else:
        main(sys.argv[1] if sys.argv[1:] else None)
