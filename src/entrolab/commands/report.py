"""Compares runs."""

import os
from pathlib import Path
from typing import Any

from entrolab.commands.base import command
from entrolab.commands.verify import verify as recheck
from entrolab.data import run_folder
from entrolab.data.options import Sources
from entrolab.errors import InputError
from entrolab.problems.results import Written


@command
def report(runs: Sources, *, out: str | Path = "report", verify: bool = True) -> Written:
    """Write one page of tables and figures for any mix of runs.

    Args:
        runs: Run folders.
        out: The folder for report.html, its figures and its tables: a new one, or an earlier
            report's, where files of the same names are replaced.
        verify: Recheck each run for the table.

    Returns:
        The path of report.html.
    """
    given: list[Any] = [
        getattr(run, "out", run) for run in (runs if isinstance(runs, list | tuple) else [runs])
    ]
    if not all(isinstance(run, str | Path) for run in given):
        raise InputError("runs must be run folders, or results that were given out")
    folders = list(dict.fromkeys(Path(run).resolve() for run in given))
    if not folders:
        raise InputError("report needs RUNS")
    for run in given:
        run_folder.read_result(Path(run))
    if not (Path(out) / "report.html").is_file():
        run_folder.require_unused(Path(out))

    from entrolab.problems.figures import Run
    from entrolab.reporting.page import report_files

    names = [folder.name for folder in folders]
    if len(set(names)) < len(names):
        root = os.path.commonpath(folders)
        names = [str(folder.relative_to(root)) for folder in folders]
    read = list(map(Run.read, folders, names))
    verdicts = [_verdict(folder) if verify else "not checked" for folder in folders]
    files = report_files(read, verdicts)
    run_folder.write(Path(out), files)
    return Written([Path(out) / "report.html"], {"beside it": ", ".join(list(files)[1:])})


def _verdict(folder: Path) -> str:
    try:
        verdict = recheck(folder)
    except InputError:  # a simulator that must be named, or a damaged folder
        return "not checked"
    return "NO" if not verdict.ok else "yes" if verdict.claimed else "nothing claimed"
