"""Information-theoretic limits by optimisation, each with a witness that can be rechecked."""

from entrolab.commands.capacity import capacity
from entrolab.commands.entropic import ingleton, target
from entrolab.commands.inner_bound import export, inner_bound, inside
from entrolab.commands.mi import mi
from entrolab.commands.report import report
from entrolab.commands.resume import resume
from entrolab.commands.sweep import sweep
from entrolab.commands.verify import verify
from entrolab.errors import InputError, Interrupted

__all__ = [
    "InputError",
    "Interrupted",
    "capacity",
    "export",
    "ingleton",
    "inner_bound",
    "inside",
    "mi",
    "report",
    "resume",
    "sweep",
    "target",
    "verify",
]
