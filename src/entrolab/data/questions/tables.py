"""Polymatroids and counterexamples, as result.json and the CSV files beside it hold them."""

from collections.abc import Sequence
from typing import TypedDict

from entrolab.information.forms import Form, Log, listed, vector_sets, written
from entrolab.information.vectors import Array

_MOST_LISTED = 14  # variables; beyond, only the witness has the table


class PolymatroidRecord(TypedDict):
    """With a table: h(S) = Σ_k table[k, S]·log(primes[k]) / denominator; "log 1" stands for 1."""

    primes: list[int]
    denominator: str
    unknowns: dict[str, str]


def tabulated(record: PolymatroidRecord, table: Array, variables: int) -> Form:
    """The value of one set, whose bit i says whether variable i is in it."""
    terms = zip(map(Log, record["primes"]), table[:, variables].tolist(), strict=True)
    return Form.of(terms) / int(record["denominator"])


def polymatroid_rows(
    records: Sequence[PolymatroidRecord], tables: Sequence[Array], names: Sequence[str]
) -> list[list[str]]:
    """A column for each polymatroid; a row for each unknown, and then for each set."""
    if not records or len(names) > _MOST_LISTED:
        return []
    pairs = list(zip(records, tables, strict=True))
    rows = [["quantity", *(f"polymatroid {k}" for k in range(len(records)))]]
    rows += [[name, *(r["unknowns"][name] for r in records)] for name in records[0]["unknowns"]]
    for variables in vector_sets(len(names)):
        values = (written(tabulated(*pair, variables), ()) for pair in pairs)
        rows.append([f"H({listed(variables, names)})", *values])
    return rows


def atom_rows(outcomes: Array, weights: Array, names: Sequence[str]) -> list[list[str]]:
    """A row for each outcome, with its probability."""
    total = weights.sum()
    rows = ([*map(str, row), f"{w}/{total}"] for row, w in zip(outcomes, weights, strict=True))
    return [[*names, "probability"], *rows]


def code_rows(matrix: Array, owners: Array, prime: int, names: Sequence[str]) -> list[list[str]]:
    """A row for each variable, with the linear functions of uniform symbols that make it up."""
    sums = [
        " + ".join(f"{c if c > 1 else ''}u{k}" for k, c in enumerate(row, 1) if c)
        for row in matrix.tolist()
    ]
    rows = [["variable", f"value, from independent uniform u modulo {prime}"]]
    for v, name in enumerate(names):
        own = [text for text, owner in zip(sums, owners, strict=True) if owner == v]
        rows.append([name, ", ".join(own) or "0"])
    return rows
