"""What an inner bound may use, and where it starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Unpack

import numpy as np
from pydantic import Field

from entrolab.data.inequalities import read_inequalities
from entrolab.data.options import Count, Source, Sources, TableRunOptions
from entrolab.data.tables.dialects import Intake
from entrolab.data.vectors import read_weights
from entrolab.errors import InputError
from entrolab.information.vectors import Array
from entrolab.information.volume import Allowed
from entrolab.problems.instance import Instance
from entrolab.search.sizing import require_memory
from entrolab.search.symbols import embed, used_sizes

Method = Literal["columns", "facets"]

CHUNK = 1024
"""Base points per Sobol set, and per job of a thread."""
MOST_ALPHABET = 12
_USUAL_ALPHABET = 6
_USUAL_POINTS = 60_000
_BYTES_BESIDE_WEIGHTS = 4000  # of each point: its vector, its images and its account


@dataclass(frozen=True, kw_only=True, eq=False)
class InnerBoundInstance(Instance):
    command = "inner-bound"

    method: Method
    transform: Allowed
    alphabet: int
    points: int
    samples: int
    init: Array | None  # (points, k, k, k, k)
    inequalities: Array | None


def pose_inner_bound(
    *,
    method: Method = "columns",
    alphabet: Annotated[int, Field(ge=2, le=MOST_ALPHABET)] | None = None,
    transform: Allowed = "all",
    points: Count | None = None,
    samples: Annotated[int, Field(ge=1, le=2**20)] | None = None,
    init: Sources = None,
    inequalities: Source = None,
    **run: Unpack[TableRunOptions],
) -> InnerBoundInstance:
    """Grow an inner bound of the four-variable entropy region, and measure its volume.

    Args:
        method: Column generation from sampled duals, or Zhang et al.'s enumeration of facets.
        alphabet: The most symbols per variable. Without it, 6.
        transform: What the bound may do to a point: all of the Matúš-Csirmaz transform, all but
            its x10 and x11 moves, or none of it. This volume is optimised; all three are reported.
        points: The most distributions to keep. Without it, 60,000, or as many as init has.
        samples: Base points per round, in steps of 1024. Without it, 1024 per device and at least
            2048.
        init: Runs of inner-bound or ingleton, or their witnesses, to merge and start from.
        inequalities: A CSV file of more non-Shannon inequalities for the outer bound.
    """
    several = isinstance(init, list | tuple) and not any(isinstance(part, list) for part in init)
    sources = init if several else [init]
    batches = [] if init is None else [_read_points(source) for source in sources]
    needed = max((max(batch.shape[1:]) for batch in batches), default=2)
    size = alphabet or max(_USUAL_ALPHABET, min(needed, MOST_ALPHABET))
    if needed > size:
        raise InputError(f"init uses {needed} symbols, which is more than the alphabet {size}")
    points = points or max(_USUAL_POINTS, sum(map(len, batches)))
    each = 3 * size**4 + _BYTES_BESIDE_WEIGHTS
    require_memory(points * each, f"{points:,} points", "use fewer --points")
    start = np.concatenate([embed(batch, (needed,) * 4) for batch in batches]) if batches else None
    intake = Intake.of(run, inequalities)
    if inequalities is None:
        intake.given.refuse("a run without --inequalities")
    return InnerBoundInstance(
        method=method,
        transform=transform,
        alphabet=size,
        points=points,
        samples=samples or CHUNK * max(2, run["devices"]),
        init=start,
        inequalities=None if inequalities is None else read_inequalities(inequalities, intake),
        intake=intake,
    )


def _read_points(source: Source) -> Array:
    """Weights of shape (points, k1, k2, k3, k4), without the symbols that no point uses."""
    weights = read_weights(source, {"pmfs": 5, "pmf": 4})
    batch = weights[None] if weights.ndim == 4 else weights
    if not batch.any((1, 2, 3, 4)).all():
        raise InputError(
            f"{source if isinstance(source, str | Path) else 'init'}: a point is all zeros"
        )
    return batch[:, *(slice(size) for size in used_sizes(batch).max(0))]
