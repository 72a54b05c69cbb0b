"""Runs a grid of options on this machine."""

import re
import sys
from itertools import product
from pathlib import Path
from typing import Any

from entrolab.commands.base import COMMANDS, command, read_options
from entrolab.commands.report import report
from entrolab.errors import InputError
from entrolab.formats import run_folder
from entrolab.results.base import Written

MOST_RUNS = 10_000


@command
def sweep(
    config: str | Path, *, out: str | Path, rounds: int | None = None, progress: bool = False
) -> Written:
    """Run every combination in a config's grid, then report on them all.

    Args:
        config: A config with a command, and a grid that lists the values of some options.
        out: A new folder for the runs and their report.
        rounds: Do only this many rounds of each run, as a trial.
        progress: Show progress; the command line does by default.
    """
    options = read_options(Path(config))
    entry, grid = COMMANDS.get(str(options.get("command"))), options.get("grid")
    if not (entry and entry.solves):
        raise InputError(f"{config} must name a solving command, as in 'command: capacity'")
    if not (isinstance(grid, dict) and all(isinstance(v, list) and v for v in grid.values())):
        raise InputError(f"{config} must have a grid that gives a list of values for each option")
    names = [str(name).replace("-", "_") for name in grid]
    run_folder.require_unused(Path(out))
    folders = []
    for number, values in enumerate(product(*grid.values()), 1):
        label = re.sub(r"[^\w.-]+", "_", " ".join(map(str, values))).strip("_")
        folders.append(Path(out) / f"{number}-{label[:80]}")
        given: dict[str, Any] = {"config": config, "out": folders[-1], "progress": progress}
        given |= dict(zip(names, values, strict=True)) | ({"rounds": rounds} if rounds else {})
        result = entry.invoke(given, {}, swept=True)
        if progress:
            print(f"{folders[-1]}: {result.value:.10g}", file=sys.stderr)
    return report(folders, out=Path(out) / "report")
