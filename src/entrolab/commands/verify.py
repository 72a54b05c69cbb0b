"""Rechecks a run."""

from dataclasses import replace
from pathlib import Path

from entrolab.checkers.verdict import Refuted, Verdict
from entrolab.commands.base import command
from entrolab.data.options import Source
from entrolab.data.run_folder import RESULT, read_result
from entrolab.errors import InputError
from entrolab.registry import problem_of


@command
def verify(run: str | Path, simulator: Source = None) -> Verdict:
    """Recompute a run's claims from its witness, without the search's code.

    Args:
        run: The run folder.
        simulator: FILE.py:NAME, if the run measured one. Python is run only when named here.

    Returns:
        A verdict that is true if the claims hold. ``findings`` says what was recomputed, and
        ``unchecked`` lists the fields and files that were not.
    """
    folder = Path(run)
    claims = read_result(folder)
    check = problem_of(claims.get("command"), folder / RESULT).checker()
    if simulator is not None and claims["command"] != "capacity":
        raise InputError(f"{simulator}: a run of {claims['command']} has no simulator")
    try:
        verdict = check(folder, claims) if simulator is None else check(folder, claims, simulator)
    except Refuted as refutation:
        return Verdict(ok=False, findings={"cause": str(refutation)})
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
        raise InputError(f"{folder}: a field is missing or malformed: {error}") from None
    fields = [name for name, value in claims.items() if value is not None and value != []]
    files = sorted(path.name for path in folder.glob("[!.]*") if path.is_file())
    shown = [name for name in (*fields, *files) if name not in ("format", "command", RESULT)]
    return replace(
        verdict,
        checked=[name for name in shown if name in verdict.checked],
        unchecked=[name for name in shown if name not in verdict.checked],
    )
