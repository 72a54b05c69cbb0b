"""Rechecks a run."""

from importlib import import_module
from pathlib import Path

from entrolab.checkers.verdict import Refuted, Verdict
from entrolab.commands.base import command
from entrolab.errors import InputError
from entrolab.formats.run_folder import RESULT, read_result


@command
def verify(run: str | Path) -> Verdict:
    """Recompute a run's claims from its witness, without the search's code.

    Args:
        run: The run folder.
    """
    folder = Path(run)
    claims = read_result(folder)
    name = f"entrolab.checkers.{str(claims.get('command')).replace('-', '_')}"
    try:
        check = import_module(name).check
    except (ModuleNotFoundError, AttributeError):
        raise InputError(f"{folder / RESULT}: unknown command {claims.get('command')!r}") from None
    try:
        return check(folder, claims)
    except Refuted as refutation:
        return Verdict(ok=False, findings={"cause": str(refutation)})
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: a field is missing or malformed: {error}") from None
