"""Checks the decoding information of a machine's tree on the machine's graph."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from entrolab.checkers.decode import check_tree, tree_paths
from entrolab.checkers.verdict import Arrays, Claims, Refuted, Verdict
from entrolab.data.run_folder import WITNESS, from_bytes, read_arrays


def check(folder: Path, claims: Claims) -> Verdict:
    """The machine must hold the run's table, and its tree give the claimed value on its graph."""
    return check_machine(folder, claims, [read_arrays(folder / "table.npz")], whole=True)


def check_machine(folder: Path, claims: Claims, tables: list[Arrays], whole: bool) -> Verdict:
    """The machine must hold the rows of ``tables``: all, or if not ``whole``, the first of them."""
    machine = read_arrays(folder / WITNESS)
    verdict = check_tree(folder, claims, machine, "decoding_information")
    about = from_bytes(machine["table"])
    count = None if whole else len(machine["values"])
    values = np.concatenate([table["values"] for table in tables])[:count]
    described = [from_bytes(table["table"]) for table in tables]
    names = [name for table in described for name in table["names"]][:count]
    labels = [label for table in described for label in table["labels"]][:count]
    same = (names, labels) == (about["names"], about["labels"])
    if not (same and np.array_equal(values, machine["values"])):
        raise Refuted("the machine does not hold the rows of table.npz")
    if claims["features"] != about["features"]:
        raise Refuted("features are not those of the machine")
    # Two numberings give one partition if there are no more pairs of numbers than modules.
    tops = np.c_[tree_paths(folder, names)[:, 0], machine["paths"][:, 0]]
    if not len(np.unique(tops, axis=0)) == len(np.unique(tops[:, 1])) == claims["modules"][0]:
        raise Refuted("tree.csv does not have the machine's top modules")
    return replace(verdict, checked=[*verdict.checked, "features", "table.npz", WITNESS])
