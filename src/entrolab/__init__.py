"""Information-theoretic limits by optimisation, each with a witness that can be rechecked."""

from entrolab.commands.entropic import ingleton, target
from entrolab.commands.inner_bound import export, inner_bound, inside
from entrolab.commands.report import report
from entrolab.commands.resume import resume
from entrolab.commands.verify import verify
from entrolab.errors import InputError, Interrupted

__all__ = [
    "InputError",
    "Interrupted",
    "export",
    "ingleton",
    "inner_bound",
    "inside",
    "report",
    "resume",
    "target",
    "verify",
]
