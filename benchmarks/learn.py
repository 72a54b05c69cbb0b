"""The learning machine beside k-nearest neighbours, and the cost of observing a point.

Usage: python benchmarks/learn.py DATA, where DATA holds tables/sorlie-expression.csv.
"""

import copy
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

import entrolab


def held_out(name, points, labels, metric):
    whole = entrolab.learn(points, labels=labels)
    raw = entrolab.learn(points, rule="raw")
    scores = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(points, labels):
        known, new = (points[train], labels[train]), points[test]
        flat, deep = (entrolab.SiLeM(height).fit(*known) for height in (2, 3))
        peers = (KNeighborsClassifier(k, metric=metric).fit(*known) for k in (1, 5))
        guesses = flat.predict(new), flat.predict(new, by="abstractions"), deep.predict(new)
        scores.append(
            [np.mean(g == labels[test]) for g in (*guesses, *(p.predict(new) for p in peers))]
        )
    cells = [
        name,
        whole.similarity,
        f"{whole.neighbours} (raw: {raw.neighbours})",
        whole.modules[0],
    ]
    print(
        "|",
        *(f"{c} |" for c in cells),
        f"{whole.nmi:.2f} |",
        *(f"{s:.1%} |" for s in np.mean(scores, 0)),
    )


def growth(name, points, height):
    n = len(points) * 10 // 11
    started = perf_counter()
    machine = entrolab.SiLeM(height).fit(points[:n])
    refit, single, times = perf_counter() - started, copy.copy(machine), []
    for point in points[n : n + 50]:
        started = perf_counter()
        single.partial_fit(point[None])
        times.append(perf_counter() - started)
    started = perf_counter()
    grown = machine.partial_fit(points[n:]).result_
    each = (perf_counter() - started) / (len(points) - n)
    adjacency = coo_array((grown.graph.weights, tuple(grown.graph.edges)), (len(points),) * 2)
    excess = grown.entropy / entrolab.decode(adjacency, height=height).value - 1
    alone = np.mean(times)
    print(
        f"| {name} | {height} | {refit:.2f} s | {1e3 * alone:.1f} ms (1/{refit / alone:.0f}) "
        f"| {1e3 * each:.1f} ms | {excess:+.2%} |"
    )


def main(data):
    sorlie = pd.read_csv(data / "tables/sorlie-expression.csv")
    digits = datasets.load_digits(return_X_y=True)
    entrolab.SiLeM().fit(digits[0][:200]).partial_fit(digits[0][200:201])  # imports and compiles
    print(
        "| Table | Similarity | Neighbours | Modules | NMI | Height 2 | Abstractions alone "
        "| Height 3 | 1-NN | 5-NN |"
    )
    held_out("Sørlie", sorlie.iloc[:, 2:].to_numpy(), sorlie["subtype"].to_numpy(), "correlation")
    held_out("digits", *digits, "euclidean")
    print("\n| Points | Height | Fit | One point alone | Each of many | Above a fresh decode |")
    blobs, kinds = datasets.make_blobs(11_000, 32, centers=40, cluster_std=5, random_state=1)
    for height in (2, 3):
        growth("10,000 in 40 clouds", blobs, height)
    growth("the same, new clouds last", blobs[kinds.argsort(kind="stable")], 2)
    growth("1,633 digits", digits[0], 2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
