"""Every command on a small, a usual and a ten-times-usual input: as a process, and as a function.

Usage: python benchmarks/sizes.py [COMMAND...], on an idle machine, with the peers extra.
The process's time includes its start, its run folder and W&B; the function's is a warm call.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
import yaml
from decode import planted, run_infomap
from embo import InformationBottleneck
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.feature_selection import mutual_info_regression

import entrolab
from entrolab.information.vectors import entropy_vector

RNG = np.random.default_rng(7)
# Linux hands a parent's peak memory to its child, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def table(values, name, **options):
    pd.DataFrame(values).rename(columns="c{}".format).to_csv(name, index=False, **options)
    return name


def law(*shape):
    return RNG.dirichlet(np.full(np.prod(shape), 0.5)).reshape(shape)


def chain(n):
    return " -> ".join("ABCDEFGH"[:n])


def mi(rows):
    x = RNG.standard_t(5, rows)
    data = np.c_[x, np.sin(x) + 0.3 * RNG.normal(size=rows)]
    peer = "KSG", lambda: mutual_info_regression(data[:, :1], data[:, 1])
    return {"table": table(data, "t.csv"), "x": ["c0"], "y": ["c1"]}, peer


def bottleneck(rows):
    joint = law(rows, 12)
    peer = "embo, defaults", lambda: InformationBottleneck(pxy=joint).get_bottleneck()
    return {"table": table(joint, "t.csv")}, peer


def decode(edges):
    matrix = planted(edges)
    peer = "Infomap", lambda: run_infomap(matrix, 2)
    return {"graph": table(np.c_[matrix.row, matrix.col], "t.csv", header=False)}, peer


def learn(rows):
    points = make_blobs(rows, 20, centers=12, cluster_std=6, random_state=rows)[0]
    spectral = SpectralClustering(12, affinity="nearest_neighbors", eigen_solver="lobpcg")
    return {"table": table(points, "t.csv")}, ("spectral clustering", lambda: spectral.fit(points))


def observe(rows):
    points = make_blobs(rows + rows // 10, 20, centers=12, cluster_std=6, random_state=rows)[0]
    entrolab.learn(table(points[:rows], "t.csv"), out="machine", wandb="disabled")
    return {"machine": "machine", "table": table(points[rows:], "new.csv")}, None


def code(size):
    problem = {
        "sources": {"A": size, "B": size},
        "messages": {"M": {"from": "A B", "size": size}},
        "receivers": [{"sees": "A M", "decodes": "B"}, {"sees": "B M", "decodes": "A"}],
    }
    return {"problem": problem}, None


def capacity(size):
    np.save("t.npy", RNG.dirichlet(np.full(8, 0.3), (size, size)))
    return {"channel": "t.npy"}, None


def plain(options):
    return lambda size: (options(size), None)


CASES = {
    "target": (
        "variables",
        (3, 4, 6),
        plain(lambda n: {"spec": entropy_vector(law(*[3] * n)).tolist()}),
    ),
    "ingleton": ("symbols", (2, 5, 9), plain(lambda k: {"alphabet": k, "objective": "index"})),
    "optimize": (
        "variables",
        (3, 4, 6),
        plain(
            lambda n: {
                "expression": "I(A;B) + H(C) - 3 I(A;C) - H(B|C)",
                "given": [chain(n), "H(B) <= 1.3"],
            }
        ),
    ),
    "check": (
        "variables",
        (3, 5, 8),
        plain(lambda n: {"inequality": f"I(A;{chain(n)[-1]}) <= I(B;C)", "given": [chain(n)]}),
    ),
    "code": ("symbols", (2, 5, 16), code),
    "inner-bound": ("rounds", (2, 10, 100), plain(lambda rounds: {"rounds": rounds})),
    "capacity": ("inputs each", (2, 5, 16), capacity),
    "mi": ("rows", (500, 10_000, 100_000), mi),
    "bottleneck": ("values of X", (6, 40, 400), bottleneck),
    "decode": ("edges", (5000, 200_000, 2_000_000), decode),
    "learn": ("rows", (200, 3000, 30_000), learn),
    "observe": ("rows known", (200, 3000, 30_000), observe),
}


def seconds(call):
    started = perf_counter()
    answer = call()
    return perf_counter() - started, answer


def process(*words):
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "entrolab", *words]
    elapsed, printed = seconds(lambda: subprocess.check_output(command))
    return f"{elapsed:.1f} | {int(printed) / 2**20:.2f}"


def main(wanted):
    print(f"--help: {process('--help')}")
    print("| Command | Size | Function, s | Process, s | GiB | verify, s | Peer, s |")
    for name in wanted or CASES:
        unit, sizes, make = CASES[name]
        function = getattr(entrolab, name.replace("-", "_"))
        for size in sizes:
            with TemporaryDirectory() as folder:
                os.chdir(folder)
                options, peer = make(size)
                Path("c.yaml").write_text(yaml.safe_dump(options))
                if size == sizes[0]:
                    function(config="c.yaml")  # imports and compiles
                inside, _ = seconds(lambda: function(config="c.yaml"))  # noqa: B023
                outside = process(
                    name,
                    "--config",
                    "c.yaml",
                    "--out",
                    "run",
                    "--no-progress",
                    "--wandb",
                    "offline",
                )
                checking = process("verify", "run").partition(" ")[0]
                beside = f"{peer[0]} {seconds(peer[1])[0]:.1f}" if peer else ""
                os.chdir("/")
            print(
                f"| {name} | {size:,} {unit} | {inside:.2f} | {outside} | {checking} | {beside} |",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
