"""Checks the decoding information of a machine's tree on the machine's graph."""

from pathlib import Path
from typing import Any

from entrolab.checkers.decode import check_tree
from entrolab.checkers.verdict import Verdict
from entrolab.formats.run_folder import WITNESS, read_arrays


def check(folder: Path, claims: dict[str, Any]) -> Verdict:
    return check_tree(folder, claims, read_arrays(folder / WITNESS), "decoding_information")
