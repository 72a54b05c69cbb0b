"""The .ext and .ine files of cdd and lrs."""

from collections.abc import Iterable, Sequence
from typing import Literal

from entrolab.information.vectors import label, subsets


def cone_file(kind: Literal["V", "H"], rows: Sequence[Iterable[int]]) -> str:
    """A cone in the 15 entropies, from its integer rays (V) or its rows c with c·h ≥ 0 (H)."""
    entropies = [f"H({label(subset)})" for subset in subsets(4)]
    lines = ["0 " + " ".join(map(str, row)) for row in rows]
    if kind == "V":
        lines.insert(0, "1" + " 0" * len(entropies))  # lrs needs the apex listed
    columns = " ".join(entropies)
    head = ["inner-bound", f"* columns after the first: {columns}", f"{kind}-representation"]
    size = f"{len(lines)} {1 + len(entropies)} integer"
    return "\n".join([*head, "begin", size, *lines, "end", ""])
