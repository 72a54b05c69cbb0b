"""Encoding trees as users give them, and as they are written out."""

import re
from collections.abc import Collection, Iterable, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np

from entrolab.data.graphs.graph import Graph, by_position
from entrolab.data.tables.cells import positions, whole
from entrolab.data.tables.dialects import Intake
from entrolab.data.tables.keyed import read_by_node
from entrolab.data.text import MOST_OWN_BYTES, as_csv, read_text
from entrolab.errors import InputError
from entrolab.information.structure import Labels, leaf_order, spans

TREE = "tree.csv"
_LEVEL = re.compile(r"level\d\d?", re.I)
_NEWICK_TOKEN = re.compile(r"'(?:[^']|'')*'|:[^(),;]*|[(),;]|[^(),;:\s]+")

_Routes = list[tuple[object, object]]
"""Each node with its module, or with its modules from the coarsest."""


def read_tree(tree: object, graph: Graph, intake: Intake | None = None) -> Labels:
    """From a file like tree.csv, a result, a mapping to modules, nested groups, or an array.

    Returns:
        Shape (nodes, levels): each node's modules from the coarsest, numbered from 0 on each
        level, and -1 below its last.
    """
    source = str(tree) if isinstance(tree, str | Path) else "the tree"
    pairs = _routes(tree, graph, intake or Intake())
    found = positions([node for node, _ in pairs], graph.names)
    if None in found:
        extra = str(pairs[found.index(None)][0])
        raise InputError(f"{source} has the node {extra!r}, which the graph lacks")
    if len(set(found)) < len(found):
        raise InputError(f"{source} lists a node more than once")
    if missing := sorted(set(range(len(graph.names))) - set(found)):
        first = graph.names[missing[0]]
        raise InputError(f"{source} lacks {len(missing):,} nodes, such as {first!r}")
    return _numbered([_as_tuple(pairs[i][1]) for i in np.argsort(np.array(found))])


def _as_tuple(route: object) -> tuple[object, ...]:
    return tuple(route) if np.iterable(route) and not isinstance(route, str) else (route,)


def _numbered(routes: list[tuple[object, ...]]) -> Labels:
    paths = np.full((len(routes), max(map(len, routes))), -1, np.int32)
    for level in range(paths.shape[1]):
        numbers: dict[tuple[object, ...], int] = {}  # a label need only be unique under its parent
        for i, route in enumerate(routes):
            if len(route) > level:
                paths[i, level] = numbers.setdefault(route[: level + 1], len(numbers))
    return paths


def _routes(tree: Any, graph: Graph, intake: Intake) -> _Routes:
    if hasattr(tree, "detach"):  # a tensor
        tree = tree.detach().cpu().numpy()
    if not isinstance(tree, Sized | Path) and np.iterable(tree):
        tree = list(tree)
    if isinstance(tree, str | Path):
        if Path(tree).suffix == ".nwk":
            return _from_newick(read_text(Path(tree), MOST_OWN_BYTES))
        return _from_table(Path(tree), graph, intake)
    if hasattr(tree, "paths"):  # a result
        return [(node, path[path >= 0]) for node, path in zip(tree.nodes, tree.paths, strict=True)]
    if hasattr(tree, "columns"):
        frame = tree.set_index("node") if "node" in tree.columns else tree
        return [(node, row.dropna()) for node, row in frame.iterrows()]
    if isinstance(tree, Mapping) or hasattr(tree, "to_dict"):
        return list(tree.items())
    if not isinstance(tree, Collection):
        raise InputError(f"the tree must give each node's modules, and {tree!r:.40} does not")
    if isinstance(tree, np.ndarray) or all(np.isscalar(part) for part in tree):
        rows = np.asarray(tree).reshape(len(tree), -1).tolist()
        rows = [[module for module in row if module != -1] for row in rows]
        return list(by_position(rows, graph.names, graph.own_order, "the tree").items())
    return _from_groups(tree, set(graph.names))


def _from_table(path: Path, graph: Graph, intake: Intake) -> _Routes:
    """``path`` may be a run's folder. If some columns are named level1, …, only those count."""
    table = read_by_node(path / TREE if path.is_dir() else path, graph.names, intake)
    nodes, header = table.names, table.header or []
    if not nodes:
        raise InputError(f"{path} must have a column of nodes, and then their modules")
    depths = {
        j: int(name[len("level") :]) for j, name in enumerate(header) if _LEVEL.fullmatch(name)
    }
    if depths:
        table.leave_out([j for j in range(table.width) if j not in depths])
        table = table.part(columns=sorted(depths, key=depths.__getitem__))
    routes = ([whole(cell) for cell in row if cell] for row in table.labels())
    return list(zip(nodes, routes, strict=True))


def _from_groups(tree: Iterable[object], names: set[str]) -> _Routes:
    """A module is known by its place in its parent. A tuple that names a node is no group."""
    leaves: _Routes = []
    pending: list[tuple[Iterable[object], tuple[int, ...]]] = [(tree, ())]
    while pending:
        group, route = pending.pop()
        for i, part in enumerate(group):
            if str(part) in names or isinstance(part, str) or not np.iterable(part):
                leaves.append((part, route))
            else:
                pending.append((part, (*route, i)))
    return leaves


def tree_table(names: list[str], paths: Labels) -> str:
    """The text of tree.csv, from ``paths`` as ``read_tree`` gives them. Modules count from 1."""
    header = ["node", *(f"level{level + 1}" for level in range(paths.shape[1]))]
    cells = np.where(paths < 0, "", (paths + 1).astype(str)).T.tolist()
    return as_csv([header, *zip(names, *cells, strict=True)])


def newick(names: list[str], paths: Labels) -> str:
    """The tree in Newick's format. Inner nodes are named by level and number, as ``L2_17``."""
    parts = ["("]
    opened: list[int] = []

    def close_all_outside(route: list[int]) -> None:
        while opened != route[: len(opened)]:
            level = len(opened)
            parts.append(f")L{level}_{opened.pop() + 1}")

    order = leaf_order(paths)
    for leaf, path in zip(order.tolist(), paths[order].tolist(), strict=True):
        route = [module for module in path if module >= 0]
        close_all_outside(route)
        if len(parts) > 1:
            parts.append(",")
        parts.append("(" * (len(route) - len(opened)) + _quoted(names[leaf]))
        opened = route
    close_all_outside([])
    return "".join(parts) + ");\n"


def _from_newick(text: str) -> _Routes:
    """Each leaf with the brackets around it, but for the root's. Lengths play no part."""
    leaves: _Routes = []
    opened: list[int] = []
    previous = "("
    for number, token in enumerate(_NEWICK_TOKEN.findall(text)):
        if token == "(":
            opened.append(number)
        elif token == ")":
            opened = opened[:-1]
        elif previous in ("(", ",") and token[0] not in ",;:":
            name = token[1:-1].replace("''", "'") if token[0] == "'" else token
            leaves.append((name, tuple(opened[1:])))
        previous = token
    return leaves


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9.+-]+", name) else "'" + name.replace("'", "''") + "'"


def bed(chromosome: str, bounds: list[int], paths: Labels) -> str:
    """A BED file with one line per module. Bin i covers [bounds[i], bounds[i + 1])."""
    domains = [
        (start, level, stop, modules[start] + 1)
        for level, modules in enumerate(paths.T, 1)
        for start, stop in spans(modules)
    ]
    return "".join(
        f"{chromosome}\t{bounds[start]}\t{bounds[stop]}\tL{level}_{module}\n"
        for start, level, stop, module in sorted(domains)
    )
