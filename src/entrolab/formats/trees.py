"""Encoding trees as users give them, and as they are written out."""

import re
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.graphs import Graph
from entrolab.formats.grid import read_grid
from entrolab.formats.text import as_csv, inert
from entrolab.information.structure import Labels, leaf_order, spans

TREE = "tree.csv"


def read_tree(tree: Any, graph: Graph) -> Labels:
    """From a file like tree.csv, a result, a mapping to modules, nested groups, or an array."""
    source = str(tree) if isinstance(tree, str | Path) else "the tree"
    known = _paths_by_name(tree, graph.names)
    if missing := [name for name in graph.names if name not in known and inert(name) not in known]:
        raise InputError(f"{source} lacks {len(missing):,} nodes, such as {missing[0]!r}")
    if len(known) > len(graph.names):
        extra = min(known.keys() - {*graph.names, *map(inert, graph.names)}, default="")
        raise InputError(f"{source} has the node {extra!r}, which the graph lacks")
    rows = [known.get(name) or known.get(inert(name), ()) for name in graph.names]
    paths = np.full((len(rows), max(map(len, rows))), -1, np.int32)
    for level in range(paths.shape[1]):
        numbers: dict[Any, int] = {}  # a label need only be unique under its parent
        for i, row in enumerate(rows):
            if len(row) > level:
                paths[i, level] = numbers.setdefault(row[: level + 1], len(numbers))
    return paths


def _paths_by_name(tree: Any, names: list[str]) -> dict[str, tuple[Any, ...]]:
    pairs: list[tuple[Any, Any]]
    if not isinstance(tree, Sized | Path) and np.iterable(tree):
        tree = list(tree)
    if isinstance(tree, str | Path):
        path = Path(tree)
        _, grid = read_grid(path / TREE if path.is_dir() else path).below_header(["node", "level1"])
        pairs = [(row[0], [cell for cell in row[1:] if cell]) for row in grid.words[grid.cells]]
    elif hasattr(tree, "paths"):
        pairs = [(node, p[p >= 0]) for node, p in zip(tree.nodes, tree.paths, strict=True)]
    elif hasattr(tree, "columns"):
        frame = tree.set_index("node") if "node" in tree.columns else tree
        pairs = [(node, row.dropna()) for node, row in frame.iterrows()]
    elif isinstance(tree, Mapping) or hasattr(tree, "to_dict"):
        pairs = list(tree.items())
    elif isinstance(tree, np.ndarray) or all(np.isscalar(part) for part in tree):
        if names != list(map(str, range(len(tree)))):
            raise InputError("an array of modules needs a graph whose nodes are 0, 1, 2, ...")
        rows = np.asarray(tree).reshape(len(tree), -1).tolist()
        pairs = [(node, [m for m in row if m != -1]) for node, row in enumerate(rows)]
    else:
        pairs, pending, nodes = [], [(tree, ())], set(names)
        while pending:
            group, route = pending.pop()
            for i, part in enumerate(group):
                if str(part) in nodes or isinstance(part, str) or not np.iterable(part):
                    pairs.append((part, route))
                else:
                    pending.append((part, (*route, i)))  # type: ignore[arg-type]
    known = {
        str(node): tuple(path) if np.iterable(path) and not isinstance(path, str) else (path,)
        for node, path in pairs
    }
    if len(known) < len(pairs):
        raise InputError("the tree lists a node more than once")
    return known


def tree_table(names: list[str], paths: Labels) -> str:
    header = ["node", *(f"level{level + 1}" for level in range(paths.shape[1]))]
    cells = np.where(paths < 0, "", (paths + 1).astype(str)).T.tolist()
    return as_csv([header, *zip(names, *cells, strict=True)])


def newick(names: list[str], paths: Labels) -> str:
    """Inner nodes are named level:number, as ``L2_17``."""
    order, opened, parts = leaf_order(paths), list[int](), ["("]
    rows = [[m for m in row if m >= 0] for row in paths[order].tolist()]
    for leaf, row in zip([*order.tolist(), None], [*rows, []], strict=True):
        while opened != row[: len(opened)]:
            parts.append(f")L{len(opened)}_{opened.pop() + 1}")
        if leaf is not None:
            comma = "," * (len(parts) > 1)
            parts.append(comma + "(" * (len(row) - len(opened)) + _quoted(names[leaf]))
            opened = row
    return "".join(parts) + ");\n"


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9.+-]+", name) else "'" + name.replace("'", "''") + "'"


def bed(chromosome: str, bounds: list[int], paths: Labels) -> str:
    """One line per module, with half-open coordinates from 0."""
    levels = enumerate(paths.T, 1)
    domains = [(a, level, b, column[a] + 1) for level, column in levels for a, b in spans(column)]
    return "".join(
        f"{chromosome}\t{bounds[a]}\t{bounds[b]}\tL{level}_{module}\n"
        for a, level, b, module in sorted(domains)
    )
