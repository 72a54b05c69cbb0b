"""Facets of small cones, by cddlib's double description method."""

from math import gcd

import cdd
import numpy as np
from flint import fmpz_mat

from entrolab.information.vectors import Array
from entrolab.information.volume import Space

_LEAST_TILT = 1e-9  # a facet whose coefficient of x1 is nearer 0 than this is a wall


def upper_facets(points: Array, within: Space) -> Array:
    """Rows u such that the bound made by ``points`` is x ≥ 0 with x1 ≤ u·(x2, ...) for each."""
    if not len(points):
        return np.zeros((1, within.rows))
    normals = np.array(cdd.copy_inequalities(_cone(_generators(points, within))).array)
    upper = normals[normals[:, 0] < -_LEAST_TILT]
    return (upper[:, 1:] / -upper[:, :1]).clip(0)


def exact_upper_facets(numerators: Array, denominator: int, within: Space) -> list[list[int]]:
    """The same for rational points, as integer rows c with c·(x1, x2, ...) ≥ 0.

    cddlib works in floating point, so it only says which generators lie on each facet. The normal
    is recomputed from those in integers, and every generator must obey it exactly: to leave one
    out would describe more than the bound.

    Raises:
        ArithmeticError: If cddlib's answer fails that check.
    """
    floats = _generators(numerators / denominator, within)
    generators = np.rint(floats * denominator).astype(np.int64)
    exact = fmpz_mat(generators.tolist())
    facets = set()
    for incident in cdd.copy_incidence(_cone(floats)):
        rows = [row for row in incident if row < len(generators)]
        basis, nullity = fmpz_mat(generators[rows].tolist()).nullspace()
        normal = [int(basis[i, 0]) for i in range(within.rows + 1)]
        if nullity == 1 and not (normal[0] and any(normal[1:])):
            continue  # the base itself, or a wall above its boundary: x ≥ 0 implies these
        divisor = gcd(*normal) or 1
        if normal[0] > 0:  # an upper facet has a negative coefficient of x1
            divisor = -divisor
        normal = [entry // divisor for entry in normal]
        if nullity != 1 or min((exact * fmpz_mat([normal]).transpose()).entries()) < 0:
            raise ArithmeticError("cddlib lost a facet to rounding")
        facets.add(tuple(normal))
    return [list(facet) for facet in sorted(facets)]


def _generators(points: Array, within: Space) -> Array:
    """Moves enter as directions, which adds far fewer generators than moving every point."""
    tops = np.unique(points[:, within.images].reshape(-1, within.rows), axis=0)
    base = np.concatenate([np.eye(within.rows), within.moves])
    return np.concatenate([np.insert(base, 0, 0.0, axis=1), np.insert(tops, 0, 1.0, axis=1)])


def _cone(generators: Array) -> cdd.Polyhedron:
    # With x1 as cddlib's leading column, points are vertices and the base is made of rays.
    matrix = cdd.matrix_from_array(generators.tolist(), rep_type=cdd.RepType.GENERATOR)
    return cdd.polyhedron_from_matrix(matrix)
