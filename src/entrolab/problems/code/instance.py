"""A network, secret-sharing or caching problem."""

from dataclasses import dataclass, field
from typing import Any, Unpack

from entrolab.data.codes import read_problem
from entrolab.data.options import RunOptions, Source
from entrolab.problems.instance import PRIVATE, Instance


@dataclass(frozen=True, kw_only=True, eq=False)
class CodeInstance(Instance):
    command = "code"

    problem: dict[str, Any] = field(metadata=PRIVATE)  # as in its YAML file


def pose_code(problem: Source, **run: Unpack[RunOptions]) -> CodeInstance:
    """Search for a code that lets every receiver decode what it must, and no more.

    Args:
        problem: A YAML file of sources, messages and receivers.
    """
    return CodeInstance(problem=read_problem(problem).model_dump(by_alias=True))
