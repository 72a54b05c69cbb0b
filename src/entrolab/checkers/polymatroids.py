"""Checks that a table is a polymatroid that meets a question's constraints."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from flint import fmpz

from entrolab.checkers.premises import Premises
from entrolab.checkers.questions import checked_unknowns, is_not_negative, require_constraints
from entrolab.checkers.verdict import Claims, Refuted, require_rows
from entrolab.data.questions.tables import PolymatroidRecord, polymatroid_rows, tabulated
from entrolab.data.run_folder import WITNESS, read_arrays
from entrolab.information.forms import Form, Log, substituted
from entrolab.information.vectors import Array

POLYMATROID_FIELDS = ("polymatroids", "polymatroid.csv", WITNESS)
_LARGEST = 2**60  # entry, so that a sum of four cannot overflow

Valuation = Callable[[Form], Form]
"""The constant that a form comes to."""


def checked_polymatroids(folder: Path, claims: Claims, premises: Premises) -> list[Valuation]:
    records = claims.get("polymatroids", [])
    arrays = read_arrays(folder / WITNESS) if records else {}
    tables = [arrays[f"polymatroid{k}"] for k in range(len(records))]
    found = [_checked(*pair, premises) for pair in zip(records, tables, strict=True)]
    rows = polymatroid_rows(records, tables, premises.question.variables)
    require_rows(folder / "polymatroid.csv", rows)
    return found


def _checked(record: PolymatroidRecord, table: Array, premises: Premises) -> Valuation:
    question, n, primes = premises.question, premises.n, record["primes"]
    independent = all(
        p == 1 or (fmpz(p).is_prime() and (p, question.units) != (2, "bits")) for p in primes
    )
    if not (independent and int(record["denominator"]) > 0):
        raise Refuted("a polymatroid's constants are not 1 and logarithms of primes")
    if table.dtype != np.int64 or table.shape != (len(primes), 2**n):
        raise Refuted("a polymatroid does not have an integer for each set")
    if table[:, 0].any() or table.max() > _LARGEST or table.min() < -_LARGEST:
        raise Refuted("a polymatroid is not 0 on the empty set, or is too large")

    cube = table.reshape(-1, *[2] * n)  # variable i is axis n − i
    for i in range(1, n + 1):
        gains = np.diff(cube, axis=i)
        _require_not_negative(gains.reshape(len(primes), -1)[:, -1:], primes, question.units)
        for j in range(1, i):
            _require_not_negative(-np.diff(gains, axis=j), primes, question.units)

    unknowns = checked_unknowns(record["unknowns"], question)
    for g in premises.assumed:
        moved = cube.transpose(0, *(n - g[n - axis] for axis in range(1, n + 1)))
        values = [unknowns[name] for name in question.unknowns]
        if (moved != cube).any() or values != [values[image - n] for image in g[n:]]:
            raise Refuted("a polymatroid does not have the symmetry that is assumed")

    def value(form: Form) -> Form:
        return substituted(form, partial(tabulated, record, table), unknowns)

    require_constraints(question, value)
    return value


def _require_not_negative(quantities: Array, primes: list[int], units: str) -> None:
    """(primes, …): only one with a negative part needs its logarithms."""
    flat = quantities.reshape(len(primes), -1)
    for parts in np.unique(flat[:, (flat < 0).any(0)], axis=1).T.tolist():
        if not is_not_negative(Form.of(zip(map(Log, primes), parts, strict=True)), units):
            raise Refuted("a polymatroid breaks one of Shannon's inequalities")
