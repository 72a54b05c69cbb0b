"""A table to learn from, and new rows for a machine to observe."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

import numpy as np
from pydantic import Field

from entrolab.data.observations import read_observations
from entrolab.data.options import Source, TableRunOptions
from entrolab.data.run_folder import WITNESS, read_arrays, read_result
from entrolab.data.tables.cells import Column
from entrolab.data.tables.dialects import Intake
from entrolab.errors import InputError
from entrolab.information.structure import Method
from entrolab.problems.decode.instance import Height
from entrolab.problems.instance import Arrays, Instance
from entrolab.problems.learn.neighbours import Similarity, are_sets, usual_similarity

if TYPE_CHECKING:
    from entrolab.problems.learn.machine import Machine

Space = Literal["neighbours", "heaviest"]
Rule = Literal["corrected", "raw"]

LEAST_POINTS = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class LearnInstance(Instance):
    command = "learn"

    table: Arrays  # of ``Observations``
    similarity: Similarity
    space: Space
    rule: Rule
    neighbours: int | None
    height: Height
    method: Method


@dataclass(frozen=True, kw_only=True, eq=False)
class ObserveInstance(Instance):
    command = "observe"

    machine: Arrays  # of a ``Machine``
    table: Arrays  # of ``Observations``


def pose_learn(
    table: Source,
    *,
    id: Column | None = None,
    labels: Any = None,
    height: Height = 2,
    similarity: Similarity = "auto",
    space: Space = "neighbours",
    rule: Rule = "corrected",
    neighbours: Annotated[int, Field(ge=1, le=1000)] | None = None,
    method: Method = "hybrid",
    **run: Unpack[TableRunOptions],
) -> LearnInstance:
    """Link the rows of a table, decode their graph, and find what each module's rows share.

    Args:
        table: One row per observation. Columns hold numbers, categories, or lists such as a;b.
        id: The column that names the rows.
        labels: A column of known classes. They name the modules and are never features.
        height: Edges from the root to a leaf, so 2 is a flat partition; auto sets no limit.
        similarity: How rows are compared; auto chooses by the shape and scales of the table.
        space: Link each row to its nearest neighbours, or keep the closest pairs overall.
        rule: Choose how many links by decoding information above chance, or by its raw value.
        neighbours: Links per row, instead of choosing.
        method: soft uses gradients alone, discrete local moves alone, and hybrid both.
    """
    intake = Intake.of(run, table)
    read = read_observations(table, id, labels, intake=intake)
    if len(read.names) < max(LEAST_POINTS, (neighbours or 0) + 1):
        raise InputError(f"the table has {len(read.names)} rows, which is too few to link")
    if not np.ptp(read.values, axis=0).any():
        raise InputError("all rows of the table have the same features")
    if similarity == "jaccard" and not are_sets(read.values):
        raise InputError("similarity: jaccard needs sets, or features that are all 0 or 1")
    return LearnInstance(
        table=read.arrays(),
        similarity=usual_similarity(read.values) if similarity == "auto" else similarity,
        space=space,
        rule=rule,
        neighbours=neighbours,
        height=height,
        method=method,
        intake=intake,
    )


def pose_observe(
    machine: Source,
    table: Source,
    *,
    id: Column | None = None,
    labels: Any = None,
    **run: Unpack[TableRunOptions],
) -> ObserveInstance:
    """Add rows to a machine. The grown machine is a new run; the old one is only read.

    Args:
        machine: The run folder of learn, or of an earlier observe.
        table: New rows with the same features.
        id: The column that names the rows. Without it, as in learn.
        labels: A column of known classes. Without it, as in learn, if the table has it.
    """
    old, intake = _read_machine(machine), Intake.of(run, table)
    new = read_observations(table, id, labels, like=old.table, intake=intake)
    old.require_fitting(new.values)
    return ObserveInstance(machine=old.arrays(), table=new.arrays(), intake=intake)


def _read_machine(source: Source) -> "Machine":
    from entrolab.problems.learn.machine import Machine

    if not isinstance(source, str | Path):
        found = getattr(source, "machine", None) or getattr(source, "machine_", None)
        if not isinstance(found, Machine):
            raise InputError("machine must be a run folder, or what learn or observe returned")
        return found
    path = Path(source)
    if path.suffix != ".npz" or path.is_dir():
        if (made_by := read_result(path).get("command")) not in ("learn", "observe"):
            raise InputError(f"{path} is a run of {made_by}, not of learn or observe")
        path /= WITNESS
    if "machine" not in (arrays := read_arrays(path)):
        raise InputError(f"{path} does not hold a machine")
    return Machine.from_arrays(arrays)
