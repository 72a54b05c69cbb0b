"""Coding problems: sources, the messages made from them, and what must be decoded or hidden."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from math import prod
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from entrolab.data.text import read_yaml
from entrolab.errors import InputError

MOST_CELLS = 2**22
_MOST_SOURCES = 22  # more would exceed MOST_CELLS, even as bits
_MOST_SYMBOLS, _MOST_MESSAGES, _MOST_RECEIVERS = 4096, 200, 1000


def _listed(names: object) -> object:
    """Names may be typed in one string."""
    return names.replace(",", " ").split() if isinstance(names, str) else names


Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]
Size = Annotated[int, Field(ge=1, le=_MOST_SYMBOLS, strict=True)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Message(_Part):
    """A function of ``inputs``, which are sources or other messages, with ``size`` values."""

    inputs: Names = Field(alias="from")
    size: Size


class Receiver(_Part):
    """It must recover ``decodes``, and must learn nothing about ``hidden`` taken together."""

    sees: Names
    decodes: Annotated[list[str], BeforeValidator(_listed)] = []
    hidden: Annotated[list[str], BeforeValidator(_listed)] = []


class CodingProblem(_Part):
    """Sources are independent and uniform."""

    sources: Annotated[dict[str, Size], Field(min_length=1, max_length=_MOST_SOURCES)]
    messages: Annotated[dict[str, Message], Field(min_length=1, max_length=_MOST_MESSAGES)]
    receivers: Annotated[list[Receiver], Field(min_length=1, max_length=_MOST_RECEIVERS)]

    def sizes(self) -> dict[str, int]:
        """The number of values of each source and each message."""
        return self.sources | {name: message.size for name, message in self.messages.items()}

    def order(self) -> list[str]:
        """The messages, each after those that it is made from."""
        needs = {name: message.inputs for name, message in self.messages.items()}
        return [name for name in TopologicalSorter(needs).static_order() if name in needs]

    def inputs(self, message: str) -> list[str]:
        """What the message is made from, sources first."""
        return sorted(self.messages[message].inputs, key=lambda name: name in self.messages)

    def cells(self) -> int:
        """Source words times the values of all views and inputs: the cost of one restart."""
        sizes = self.sizes()
        views = [[*m.inputs, name] for name, m in self.messages.items()]
        views += [receiver.sees for receiver in self.receivers]
        values = (prod(sizes[name] for name in view if name in self.messages) for view in views)
        return prod(self.sources.values()) * sum(values)


def read_problem(source: object) -> CodingProblem:
    """A problem whose names all fit together, from a YAML file or from a mapping like one."""
    if isinstance(source, str | Path):
        place, content = str(source), read_yaml(Path(source))
    else:
        place, content = "the problem", source
    if not isinstance(content, Mapping):
        raise InputError(f"{place} must list sources, messages and receivers")
    try:
        problem = CodingProblem.model_validate(content)
    except ValidationError as errors:
        error = errors.errors()[-1]
        path = ", ".join(str(p + 1) if isinstance(p, int) else p for p in error["loc"])
        raise InputError(f"{place}: {path}: {error['msg'].lower()}") from None
    _require_known_names(problem, place)
    try:
        problem.order()
    except CycleError as error:
        raise InputError(f"{place}: messages form a cycle: {' → '.join(error.args[1])}") from None
    if problem.cells() > MOST_CELLS:
        raise InputError(
            f"{place}: its source words times the values seen come to {problem.cells():,}; "
            f"the limit is {MOST_CELLS:,}"
        )
    return problem


def _require_known_names(problem: CodingProblem, place: str) -> None:
    if both := problem.sources.keys() & problem.messages.keys():
        raise InputError(f"{place}: {min(both)} is both a source and a message")
    uses = {f"message {name}": message.inputs for name, message in problem.messages.items()}
    for number, receiver in enumerate(problem.receivers, 1):
        uses[f"receiver {number}"] = receiver.sees
        demands = {*receiver.decodes, *receiver.hidden}
        if not demands or not demands <= problem.sources.keys():
            raise InputError(f"{place}: receiver {number} needs decodes or hidden, naming sources")
    known = problem.sizes()
    for owner, names in uses.items():
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"{place}: {owner} uses {unknown[0]}, which is no source or message")
        if len(set(names)) < len(names):
            raise InputError(f"{place}: {owner} lists a name twice")
