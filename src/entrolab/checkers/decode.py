"""Checks the structural entropy of tree.csv, straight from its definition."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from entrolab.checkers.verdict import (
    NATS_PER_UNIT,
    Arrays,
    Claims,
    Refuted,
    Verdict,
    require_text,
    same_cells,
)
from entrolab.data.graphs.trees import bed, newick
from entrolab.data.run_folder import from_bytes, read_arrays
from entrolab.data.text import read_own_csv
from entrolab.information.vectors import Array

_TOLERANCE = 1e-9  # nine decimals are printed


def check(folder: Path, claims: Claims) -> Verdict:
    """The tree must have the claimed entropy on the run's own copy of the graph."""
    graph = read_arrays(folder / "graph.npz")
    verdict = check_tree(folder, claims, graph, "entropy")
    return replace(verdict, checked=[*verdict.checked, "contiguous", "graph.npz"])


def check_tree(folder: Path, claims: Claims, graph: Arrays, value: str) -> Verdict:
    """Checks the tree's shape, entropies and agreement with the labels, and the files that show it.

    Args:
        graph: Has ``edges``, (2, m) with the lower end first; their ``weights``; and ``about``.
        value: The claim that is also the run's value, which the verdict's interval then holds.
    """
    about, weights = from_bytes(graph["about"]), graph["weights"]
    u, v = graph["edges"]
    if not (weights > 0).all() or (u >= v).any() or u.min() < 0:
        raise Refuted("the graph has a loop or a weight that is not positive")
    paths = tree_paths(folder, about["names"])
    _check_shape(claims, paths)

    entropy, flat = _entropies(u, v, weights, paths)
    unit = NATS_PER_UNIT[claims["units"]]
    found = {"entropy": entropy, "one_dimensional": flat, "decoding_information": flat - entropy}
    found = {name: float(nats / unit) for name, nats in found.items()}
    found["value"] = found[value]
    if claims["nmi"] is not None:
        found |= _agreement(np.array(about["labels"]), paths[:, 0])
    for name, figure in found.items():
        if not abs(claims[name] - figure) <= _TOLERANCE:
            raise Refuted(f"{name} is claimed as {claims[name]:.9f}; the tree gives {figure:.9f}")
    findings = {
        "structural entropy": f"{found['entropy']:.9f} {claims['units']}",
        "decoding information": f"{found['decoding_information']:.9f}",
    }
    if claims.get("contiguous"):
        findings["contiguous"] = "every module is an interval; optimality is not rechecked"
    require_text(folder / "tree.nwk", newick(about["names"], paths))
    checked = [*found, "units", "height", "modules", "tree.csv", "tree.nwk"]
    if about["bounds"]:
        require_text(folder / "domains.bed", bed(about["chromosome"], about["bounds"], paths))
        checked.append("domains.bed")
    low, high = found["value"] - _TOLERANCE, found["value"] + _TOLERANCE
    return Verdict(True, findings, low, high, checked=checked)


def _check_shape(claims: Claims, paths: Array) -> None:
    height = paths.shape[1] + 1
    if height != claims["height"]:
        raise Refuted(f"tree.csv has height {height}, not {claims['height']}")
    counts = [len(np.unique(column[column >= 0])) for column in paths.T]
    if counts != claims["modules"]:
        raise Refuted(f"tree.csv has {counts} modules, not {claims['modules']}")
    if claims.get("contiguous"):
        for column, count in zip(paths.T, counts, strict=True):
            starts = (np.diff(column, prepend=-1) != 0) & (column >= 0)
            if np.count_nonzero(starts) != count:
                raise Refuted("a module is not an interval")


def _entropies(u: Array, v: Array, weights: Array, paths: Array) -> tuple[float, float]:
    """In nats, −Σ cut(α)/vol(G)·ln(vol(α)/vol(parent α)) for the tree, and with no modules."""
    n = len(paths)
    degree = np.bincount(u, weights, n) + np.bincount(v, weights, n)
    total, linked = degree.sum(), degree > 0
    parent_volume, entropy = np.full(n, total), 0.0
    for column in [*paths.T, np.arange(n)]:
        inside = np.flatnonzero((column >= 0) & linked)
        volume = np.bincount(column[inside], degree[inside], n)
        internal = (column[u] == column[v]) & (column[u] >= 0)
        cut = volume - 2 * np.bincount(column[u[internal]], weights[internal], n)
        modules, member = np.unique(column[inside], return_index=True)
        entropy -= cut[modules] @ np.log(volume[modules] / parent_volume[inside[member]]) / total
        parent_volume[inside] = volume[column[inside]]
    return entropy, -degree[linked] @ np.log(degree[linked] / total) / total


def tree_paths(folder: Path, names: list[str]) -> Array:
    """tree.csv as (nodes, levels): modules numbered from 0, and −1 for an empty cell."""
    header, *rows = read_own_csv(folder / "tree.csv") or [[]]
    if len(header) < 2 or header != ["node", *(f"level{i}" for i in range(1, len(header)))]:
        raise Refuted("tree.csv does not have its columns")
    if any(len(row) != len(header) for row in rows) or not same_cells([r[0] for r in rows], names):
        raise Refuted("tree.csv does not list the graph's nodes, once each and in order")
    cells = np.array([row[1:] for row in rows])
    if not all(re.fullmatch(r"|[1-9]\d{0,8}", cell) for cell in np.unique(cells)):
        raise Refuted("tree.csv has a module that is not a number from 1")
    paths = np.where(cells == "", "0", cells).astype(int) - 1
    if paths.max() >= len(names):
        raise Refuted("tree.csv numbers more modules than there are nodes")
    above = np.zeros(len(names), int)
    for level, column in enumerate(paths.T, 1):
        parent = np.full(len(names) + 1, -1)
        parent[column] = above
        if ((column >= 0) & ((above < 0) | (parent[column] != above))).any():
            raise Refuted(f"a module of level {level} is not inside one parent")
        above = column
    return paths


def _agreement(labels: Array, modules: Array) -> dict[str, float]:
    """Normalised mutual information and the adjusted Rand index, on the labelled nodes."""
    known = labels != ""
    classes = np.unique(labels[known], return_inverse=True)[1]
    pairs = classes * (modules.max() + 2) + modules[known]
    parts = classes, modules[known], pairs
    sizes = [np.unique(part, return_counts=True)[1].astype(float) for part in parts]
    n = float(known.sum())
    first, second, joint = (-(size / n) @ np.log(size / n) for size in sizes)
    a, b, both = (size @ (size - 1) / 2 for size in sizes)  # pairs of nodes kept together
    chance = a * b / max(1.0, n * (n - 1) / 2)
    return {
        "nmi": 2 * (first + second - joint) / (first + second) if first + second else 1.0,
        "ari": 1.0 if a == b == both else (both - chance) / ((a + b) / 2 - chance),
    }
