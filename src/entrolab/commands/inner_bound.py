"""Uses an inner bound of the four-variable entropy region."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from entrolab.commands.base import command
from entrolab.data import run_folder
from entrolab.data.options import Count, Source, TableOptions
from entrolab.data.polyhedra import cone_file
from entrolab.data.tables.dialects import Intake
from entrolab.data.vectors import Order, read_weights
from entrolab.errors import InputError
from entrolab.information.pyramid import COORDINATES, RAYS
from entrolab.information.vectors import Array, entropy_vectors_of_weights
from entrolab.information.volume import Space, rays, space
from entrolab.problems.entropic.instance import read_target
from entrolab.problems.inner_bound.result import InnerBoundResult, Membership
from entrolab.problems.results import Written

MOST_POINTS_WITH_FACETS = 6
_DENOMINATOR = 10**9
_ROUNDING_MARGIN = 0.1  # of a numerator: far above the error of float64


@command
def inside(
    run: Source,
    spec: Source,
    *,
    order: Order = "size",
    out: str | Path | None = None,
    **table: Unpack[TableOptions],
) -> Membership:
    """Ask whether a vector lies inside an inner bound, and get the mixture that shows it.

    Args:
        run: The folder of an inner-bound run.
        spec: A vector of four variables, in bits, as for the target command.
        order: The vector's order: size is a, b, c, d, ab, ...; binary is a, b, ab, c, ...
        out: A new folder for mixture.npz, written if the vector is inside.

    Returns:
        ``inside``, and if it is true, ``weights`` and ``vectors`` whose product is the vector.
    """
    intake = Intake.of(table, spec)
    vector = np.array(read_target(spec, order, intake).vector, dtype=float)
    if len(vector) != 15:
        raise InputError(f"the vector has {len(vector)} entries; four variables have 15")
    if out is not None:
        run_folder.require_unused(Path(out))
    pmfs, within = _read_bound(run)

    from entrolab.problems.inner_bound.membership import membership

    answer = membership(vector, pmfs, entropy_vectors_of_weights(pmfs), within)
    if out is not None and answer.inside:
        arrays = {name: a for name, a in vars(answer).items() if isinstance(a, np.ndarray)}
        run_folder.write(Path(out), {"mixture.npz": arrays})
    return replace(answer, read=intake.lines())


@command
def export(run: Source, *, out: str | Path, points: Count = 1000) -> Written:
    """Write an inner bound as .ext and .ine files for cdd and lrs.

    Args:
        run: The folder of an inner-bound run.
        out: A new folder for inner-bound.ext and, for up to six points, inner-bound.ine.
        points: How many of the points to use, those that add most volume first.

    Returns:
        The files that were written.
    """
    run_folder.require_unused(Path(out))
    pmfs, within = _read_bound(run)
    # Rounding a coordinate up adds a little of a base ray, so the point stays in the bound.
    columns = within.points(entropy_vectors_of_weights(pmfs[:points]))
    numerators = np.ceil(columns * _DENOMINATOR + _ROUNDING_MARGIN)
    tops = rays(numerators, within)[within.rows :, 1:]
    generators = np.insert(tops, 0, _DENOMINATOR, axis=1) @ RAYS[:, : within.rows + 1].T
    rows = np.concatenate([RAYS[:, 1:].T, generators]).astype(np.int64)
    files = {"inner-bound.ext": cone_file("V", rows.tolist())}
    notes = {"rays": f"{len(rows):,}, from {len(columns):,} of {len(pmfs):,} points"}
    if len(columns) <= MOST_POINTS_WITH_FACETS:
        from entrolab.problems.inner_bound.facets import exact_upper_facets

        try:
            upper = np.array(exact_upper_facets(numerators, _DENOMINATOR, within), dtype=object)
        except ArithmeticError as error:
            raise InputError(f"{error}; try another number of --points") from None
        forms = COORDINATES.astype(np.int64).astype(object)
        facets = np.concatenate([forms, upper @ forms[: within.rows + 1]])
        files["inner-bound.ine"] = cone_file("H", facets.tolist())
        notes["inequalities"] = f"{len(facets):,}"
    else:
        notes["inequalities"] = f"too many to list; use --points {MOST_POINTS_WITH_FACETS} or fewer"
    run_folder.write(Path(out), files)
    return Written([Path(out) / name for name in files], notes)


def _read_bound(run: Source) -> tuple[Array, Space]:
    if isinstance(run, InnerBoundResult):
        return run.pmfs, space(run.transform)
    if not isinstance(run, str | Path):
        raise InputError("run must be the folder, or the result, of inner-bound")
    record = run_folder.read_result(Path(run))
    if record.get("command") != InnerBoundResult.command:
        raise InputError(f"{run} is a run of {record.get('command')}, not of inner-bound")
    return read_weights(run, {"pmfs": 5}), space(record["transform"])
