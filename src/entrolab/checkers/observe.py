"""Checks a grown machine, and that it still holds the old one's graph."""

from pathlib import Path
from typing import Any

import numpy as np

from entrolab.checkers import learn
from entrolab.checkers.verdict import Refuted, Verdict
from entrolab.formats.run_folder import WITNESS, read_arrays


def check(folder: Path, claims: dict[str, Any]) -> Verdict:
    old, new = (read_arrays(folder / name) for name in ("machine.npz", WITNESS))
    known = len(old["values"])
    if len(new["values"]) != known + claims["observed"]:
        raise Refuted(f"the machine did not grow by {claims['observed']} points")
    if not np.array_equal(new["edges"][:, new["edges"].max(axis=0) < known], old["edges"]):
        raise Refuted("the links among the old points have changed")
    return learn.check(folder, claims)
