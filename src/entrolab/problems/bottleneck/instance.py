"""A joint distribution, and what is asked of its information bottleneck curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Unpack

from pydantic import Field

from entrolab.data.joints import Joint, read_joint, with_encoder
from entrolab.data.options import Count, Source, TableRunOptions
from entrolab.data.tables.cells import Column
from entrolab.data.tables.dialects import Intake, refuse_options
from entrolab.errors import InputError
from entrolab.problems.bottleneck.hamming import Hamming
from entrolab.problems.instance import Arrays, Instance

LEAST_CURVE_POINTS = 40
_MOST_CURVE_POINTS = 2000
_ENCODER_ENTRIES = 700 * 2**20 // 8  # 700 MiB for all the encoders of a curve
_ADVISED_SYMBOLS = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class BottleneckInstance(Instance):
    command = "bottleneck"

    table: Arrays  # of a ``Joint``
    rate: float | None  # in ``units``
    symbols: int | None
    deterministic: bool
    tolerance: float  # in nats


def pose_bottleneck(
    table: Source = None,
    *,
    hamming: Sequence[float] | None = None,
    rate: Annotated[float, Field(ge=0, le=1e6)] | None = None,
    symbols: Count | None = None,
    deterministic: bool = False,
    encoder: Source = None,
    prior: Source = None,
    samples: bool | None = None,
    x: Column | None = None,
    y: Column | None = None,
    count: Column | None = None,
    tolerance: Annotated[float, Field(ge=1e-9, le=1)] = 3e-5,
    **run: Unpack[TableRunOptions],
) -> BottleneckInstance:
    """Trace the information bottleneck curve of two variables, with an upper bound.

    Args:
        table: Counts or probabilities with X in rows, a channel p(y|x), or paired samples.
        hamming: N ALPHA: instead of a table, the Hamming channel on N equally likely symbols.
        rate: Also solve the problem with I(X;T) at most this.
        symbols: The most symbols that T may have.
        deterministic: Allow only encoders that put each x in one cluster.
        encoder: Your own encoder to score: a table p(t|x), or one cluster for each x.
        prior: p(x), as a file or as "0.2,0.8". The table's rows are then p(y|x).
        samples: Short for --layout samples; --no-samples is --layout matrix.
        x: The column of X in a table of samples.
        y: The column of Y in a table of samples.
        count: The column that says how often each pair occurred, or none.
        tolerance: How far, in nats, the curve may be above the chords between its points.
    """
    if (table is None) == (hamming is None):
        raise InputError("bottleneck needs either TABLE or --hamming N ALPHA")
    if samples is not None:
        refuse_options("a table whose --layout is given", samples=run["layout"])
        run["layout"] = "samples" if samples else "matrix"
    intake = Intake.of(run, table)
    if hamming is None:
        joint = read_joint(table, prior, x, y, count, intake)
    elif len(hamming) != 2:
        raise InputError("hamming takes two numbers, N and ALPHA")
    else:
        refuse_options("--hamming", prior=prior, x=x, y=y, count=count, **intake.given.options())
        exact = Hamming(hamming[0], hamming[1])  # type: ignore[arg-type]
        n, alpha = exact.n, exact.alpha
        _require_room(n, symbols)
        names = [str(i + 1) for i in range(n)]
        joint = Joint(exact.joint(), names, [f"Hamming, α = {alpha:g}"], [n, alpha])
    _require_room(len(joint.joint), symbols)
    joint = joint if encoder is None else with_encoder(joint, encoder, intake)
    return BottleneckInstance(
        table=joint.arrays(),
        rate=rate,
        symbols=symbols,
        deterministic=deterministic,
        tolerance=tolerance,
        intake=intake,
    )


def most_curve_points(inputs: int, symbols: int) -> int:
    """How many encoders of this size a curve may have."""
    return min(_MOST_CURVE_POINTS, _ENCODER_ENTRIES // (inputs * symbols))


def _require_room(inputs: int, symbols: int | None) -> None:
    if most_curve_points(inputs, min(symbols or inputs + 1, inputs + 1)) < LEAST_CURVE_POINTS:
        most = _ENCODER_ENTRIES // inputs // LEAST_CURVE_POINTS
        raise InputError(
            f"with {inputs:,} values of X, the curve's encoders would not fit in memory; "
            f"cap their size with --symbols {min(most, _ADVISED_SYMBOLS)} (at most {most})"
        )
