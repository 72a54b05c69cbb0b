"""Information-theoretic limits by optimisation, each with a witness that can be rechecked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from entrolab.commands.bottleneck import bottleneck
from entrolab.commands.capacity import capacity
from entrolab.commands.code import code
from entrolab.commands.decode import decode, structural_entropy
from entrolab.commands.entropic import ingleton, target
from entrolab.commands.examples import examples
from entrolab.commands.inner_bound import export, inner_bound, inside
from entrolab.commands.learn import learn, observe
from entrolab.commands.mi import mi
from entrolab.commands.questions import check, optimize
from entrolab.commands.report import report
from entrolab.commands.resume import resume
from entrolab.commands.sweep import sweep
from entrolab.commands.verify import verify
from entrolab.errors import InputError, Interrupted
from entrolab.information.hamming import Hamming

if TYPE_CHECKING:
    from entrolab.estimator import SiLeM
    from entrolab.models.soft_tree import soft_entropy

_SLOW_TO_IMPORT = {"SiLeM": "estimator", "soft_entropy": "models.soft_tree"}


def __getattr__(name: str) -> Any:
    if name not in _SLOW_TO_IMPORT:
        raise AttributeError(f"module 'entrolab' has no attribute {name!r}")
    return getattr(import_module(f"entrolab.{_SLOW_TO_IMPORT[name]}"), name)


__all__ = [
    "Hamming",
    "InputError",
    "Interrupted",
    "SiLeM",
    "bottleneck",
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
