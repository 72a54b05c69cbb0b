"""Checks a grown machine, that it still holds the old one's graph, and the new points' record."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from entrolab.checkers.decode import tree_paths
from entrolab.checkers.learn import check_machine
from entrolab.checkers.verdict import Claims, Refuted, Verdict, require_rows
from entrolab.data.run_folder import WITNESS, from_bytes, read_arrays
from entrolab.data.text import inert, read_own_csv


def check(folder: Path, claims: Claims) -> Verdict:
    """As for ``learn`` on the grown machine; predictions are scored, not redone."""
    old, added, new = (read_arrays(folder / name) for name in ("machine.npz", "table.npz", WITNESS))
    known = len(old["values"])
    if len(new["values"]) != known + claims["observed"]:
        raise Refuted(f"the machine did not grow by {claims['observed']} points")
    if not np.array_equal(new["edges"][:, new["edges"].max(axis=0) < known], old["edges"]):
        raise Refuted("the links among the old points have changed")
    verdict = check_machine(folder, claims, [old, added], whole=claims["status"] == "finished")
    about = from_bytes(new["table"])
    _check_record(folder, claims, about["names"], about["labels"], known)
    findings = {"observed.csv": "its modules and accuracy hold; its predictions are not made again"}
    checked = [*verdict.checked, "observed", "accuracy", "observed.csv", "machine.npz"]
    return replace(verdict, findings=verdict.findings | findings, checked=checked)


def _check_record(
    folder: Path, claims: Claims, names: list[str], labels: list[str], known: int
) -> None:
    """observed.csv must place the points after the first ``known``, and give the accuracy."""
    # A label may have been written as it is, or escaped.
    classes = {label: label for label in {"", *labels}} | {inert(c): c for c in set(labels)}
    written = [row[-1] for row in read_own_csv(folder / "observed.csv")[1:] if row]
    if len(written) != claims["observed"] or not classes.keys() >= set(written):
        raise Refuted("observed.csv does not predict one of the labels for each new point")
    predicted = [classes[cell] for cell in written]
    homes = (path[path >= 0] for path in tree_paths(folder, names)[known:])
    modules = (f"L{len(home)}_{home[-1] + 1}" for home in homes)
    rows = zip(names[known:], modules, predicted, strict=True)
    require_rows(folder / "observed.csv", [("node", "module", "predicted"), *rows])
    right = [a == b for a, b in zip(predicted, labels[known:], strict=True) if a and b]
    accuracy = sum(right) / len(right) if right else None
    if claims["accuracy"] != accuracy:
        raise Refuted(f"accuracy is claimed as {claims['accuracy']}; observed.csv gives {accuracy}")
