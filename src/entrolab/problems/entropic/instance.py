"""Instances of the searches for one distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Unpack

from pydantic import Field

from entrolab.data.options import Count, RunOptions, Source, TableRunOptions
from entrolab.data.tables.dialects import Intake
from entrolab.data.targets import NAMES, Target, named_target
from entrolab.data.text import written
from entrolab.data.vectors import Order, read_vector, read_weights
from entrolab.errors import InputError
from entrolab.information.objectives import Measure
from entrolab.information.pyramid import Transform
from entrolab.information.vectors import MAX_VARIABLES, Array
from entrolab.problems.instance import Instance
from entrolab.search.sizing import Model, fit_to_memory

Size = Annotated[int, Field(ge=2)]
Alphabet = Sequence[Size] | Size | None
LearningRate = Annotated[float, Field(gt=0)]

LEARNING_RATE = 0.003
USUAL_ALPHABET = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class DistributionInstance(Instance):
    """What every search over distributions is told. A task chooses a population that is None."""

    alphabet: list[int]
    model: Model
    population: int | None
    learning_rate: float
    polish: bool
    init: Array | None


@dataclass(frozen=True, kw_only=True, eq=False)
class IngletonInstance(DistributionInstance):
    command = "ingleton"

    objective: Measure
    transform: Transform


@dataclass(frozen=True, kw_only=True, eq=False)
class TargetInstance(DistributionInstance):
    command = "target"

    spec: str | list[str]  # a name, or the vector in size order, written exactly


def pose_ingleton(
    *,
    alphabet: Alphabet = None,
    objective: Measure = "score",
    transform: Transform = "symmetric",
    model: Model = "mirror",
    init: Source = None,
    population: Count | None = None,
    learning_rate: LearningRate = LEARNING_RATE,
    polish: bool = True,
    **run: Unpack[RunOptions],
) -> IngletonInstance:
    """Find the four random variables that most violate the Ingleton inequality.

    Args:
        alphabet: Symbols per variable: one number, or four. Without it, 4.
        objective: Minimise the score Ing/H(abcd), or maximise the index -Ing/‖h‖.
        transform: The Matúš-Csirmaz map applied to the entropy vector first.
        model: Mirror descent on the distribution itself, or a network of Zhang et al. with Adam.
        init: A run folder, a witness file or an array to start from.
        population: Restarts run together. Without it, sized to the alphabet and the memory.
        learning_rate: Adam's, for the networks.
        polish: Finish the best restarts in float64.
    """
    search = search_fields(4, alphabet, USUAL_ALPHABET, model, init, population, learning_rate)
    return IngletonInstance(objective=objective, transform=transform, polish=polish, **search)


def pose_target(
    spec: Source,
    *,
    alphabet: Alphabet = None,
    order: Order = "size",
    model: Model = "mirror",
    init: Source = None,
    population: Count | None = None,
    learning_rate: LearningRate = LEARNING_RATE,
    polish: bool = True,
    **run: Unpack[TableRunOptions],
) -> TargetInstance:
    """Find the entropic vector nearest to a target, and its distribution.

    Args:
        spec: A vector such as "1,1,2", a file that holds one, or a name: vamos-ray, four-atom,
            four-atom-index, four-atom-Q, fano, non-fano, vamos or uniform-K-N.
        alphabet: Symbols per variable: one number, or one each. Without it, a named matroid's
            own, else 4.
        order: The vector's order: size is a, b, c, ab, ac, ...; binary is a, b, ab, c, ac, ...
        model: Mirror descent on the distribution itself, or a network of Zhang et al. with Adam.
        init: A run folder, a witness file or an array to start from.
        population: Restarts run together. Without it, sized to the alphabet and the memory.
        learning_rate: Adam's, for the networks.
        polish: Finish the best restarts in float64, and round to a rational distribution.
    """
    intake = Intake.of(run, spec)
    wanted = read_target(spec, order, intake)
    n, usual = len(wanted.vector).bit_length(), wanted.alphabet or USUAL_ALPHABET
    search = search_fields(n, alphabet, usual, model, init, population, learning_rate, intake)
    exact = wanted.name or list(map(written, wanted.vector))
    return TargetInstance(spec=exact, polish=polish, **search)


def read_target(spec: Source, order: Order, intake: Intake) -> Target:
    """The vector that ``spec`` names, writes out or holds, in size order."""
    if isinstance(spec, str) and (named := named_target(spec)):
        intake.given.refuse("a named target")
        if order != "size":
            intake.remarks.append("--order has no effect on a named target")
        return named
    try:
        return Target(read_vector(spec, order, intake))
    except FileNotFoundError:
        raise InputError(f"{str(spec)!r:.80} is not a vector, a file or a name ({NAMES})") from None


def search_fields(
    variables: int,
    alphabet: Alphabet,
    usual: int,
    model: Model,
    init: Source,
    population: int | None,
    learning_rate: float,
    intake: Intake | None = None,
) -> dict[str, Any]:
    """Fields of a ``DistributionInstance``. Without an alphabet, sizes are at least ``usual``."""
    intake = intake or Intake()
    if model == "mirror" and learning_rate != LEARNING_RATE:
        intake.remarks.append("--learning-rate has no effect on --model mirror")
    start = None if init is None else read_weights(init, {"pmf": variables})
    needed = (1,) * variables if start is None else start.shape
    if alphabet is None:
        alphabet = [max(usual, size) for size in needed]
    sizes = [alphabet] if isinstance(alphabet, int) else list(alphabet)
    if len(sizes) not in (1, variables):
        raise InputError(
            f"alphabet: give one size, or {variables} for {variables} variables, not {len(sizes)}"
        )
    shape = tuple(sizes * variables if len(sizes) == 1 else sizes)
    if any(size < need for size, need in zip(shape, needed, strict=True)):
        raise InputError(f"init has the alphabet {needed}, which does not fit in {shape}")
    if variables <= MAX_VARIABLES:  # more are never put in a table
        fit_to_memory(shape, model, population)
    return {
        "alphabet": list(shape),
        "model": model,
        "init": start,
        "population": population,
        "learning_rate": learning_rate,
        "intake": intake,
    }
