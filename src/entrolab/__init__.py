"""Information-theoretic limits by optimisation, each with a witness that can be rechecked."""

from typing import TYPE_CHECKING, Any

from entrolab.commands.examples import examples
from entrolab.commands.inner_bound import export, inside
from entrolab.commands.report import report
from entrolab.commands.resume import resume
from entrolab.commands.solving import (
    bottleneck,
    bound,
    capacity,
    check,
    code,
    decode,
    ingleton,
    inner_bound,
    learn,
    mi,
    observe,
    optimize,
    target,
)
from entrolab.commands.structural_entropy import structural_entropy
from entrolab.commands.sweep import sweep
from entrolab.commands.verify import verify
from entrolab.errors import InputError, Interrupted
from entrolab.problems.bottleneck.hamming import Hamming

if TYPE_CHECKING:
    from entrolab.estimator import SiLeM
    from entrolab.models.soft_tree import soft_entropy


def __getattr__(name: str) -> Any:
    """These two import scikit-learn and torch, which take seconds."""
    if name == "SiLeM":
        from entrolab.estimator import SiLeM

        return SiLeM
    if name == "soft_entropy":
        from entrolab.models.soft_tree import soft_entropy

        return soft_entropy
    raise AttributeError(f"module 'entrolab' has no attribute {name!r}")


__all__ = [
    "Hamming",
    "InputError",
    "Interrupted",
    "SiLeM",
    "bottleneck",
    "bound",
    "capacity",
    "check",
    "code",
    "decode",
    "examples",
    "export",
    "ingleton",
    "inner_bound",
    "inside",
    "learn",
    "mi",
    "observe",
    "optimize",
    "report",
    "resume",
    "soft_entropy",
    "structural_entropy",
    "sweep",
    "target",
    "verify",
]
