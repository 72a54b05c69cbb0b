"""What a checker is given and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from entrolab.data.text import aligned, inert, read_own_csv, read_text
from entrolab.information.vectors import Array

Claims = dict[str, Any]
"""result.json, or an object within it, as it was parsed: nothing in it has been validated."""
Arrays = dict[str, Array]
"""The content of an .npz file."""

NATS_PER_UNIT = {"bits": np.log(2), "nats": 1.0}

_MOST_TEXT_BYTES = 2**32  # a run's own files may be larger than what a user would write


class Refuted(Exception):
    """The witness does not support a claim."""


@dataclass(frozen=True)
class Verdict:
    """True if the witness gives what result.json claims."""

    ok: bool
    findings: dict[str, str]
    low: float | None = None
    """With ``high``, an interval that contains the witness's value."""
    high: float | None = None
    claimed: bool = True
    """False if the run gives only an estimate, so that there was no value to check."""
    checked: Sequence[str] = ()
    """The fields of result.json and the files that state the problem or agree with the witness."""
    unchecked: Sequence[str] = ()
    """All the others."""

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if not self.claimed:
            outcome = "no value is claimed, so there is none to verify"
        elif self.ok:
            outcome = "verified: the witness gives what result.json claims"
        else:
            outcome = "FAILED"
        rest = {"not checked": ", ".join(self.unchecked)} if self.unchecked else {}
        return f"{aligned(self.findings | rest)}\n{outcome}"


def require_text(path: Path, expected: str) -> None:
    """If the file is there, it must say this."""
    if path.exists() and read_text(path, _MOST_TEXT_BYTES).splitlines() != expected.splitlines():
        raise Refuted(f"{path.name} does not show what the witness holds")


def require_rows(path: Path, expected: Sequence[Sequence[str]]) -> None:
    """If the CSV file is there, it must have these cells."""
    if not path.exists():
        return
    rows = read_own_csv(path)
    if len(rows) != len(expected):
        raise Refuted(f"{path.name} has {len(rows)} rows, and the witness gives {len(expected)}")
    for number, (row, cells) in enumerate(zip(rows, expected, strict=True), 1):
        if not same_cells(row, cells):
            raise Refuted(f"{path.name}, row {number}: the witness gives {','.join(cells):.100}")


def same_cells(written: Sequence[str], meant: Sequence[str]) -> bool:
    """A cell may have been written escaped, so that no spreadsheet takes it for a formula."""
    pairs = zip(written, meant, strict=False)
    return len(written) == len(meant) and all(a == b or a == inert(b) for a, b in pairs)
