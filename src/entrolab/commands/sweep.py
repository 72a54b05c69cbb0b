"""Runs a grid of options on this machine."""

import re
import sys
from itertools import product
from math import prod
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
    if prod(map(len, grid.values())) > MOST_RUNS:
        raise InputError(f"{config}: the grid has more than {MOST_RUNS:,} combinations")
    runs = []  # all are checked before any starts
    for number, values in enumerate(product(*grid.values()), 1):
        label = re.sub(r"[^\w.-]+", "_", " ".join(map(str, values))).strip("_")
        given: dict[str, Any] = {"config": config, "out": Path(out) / f"{number}-{label[:80]}"}
        given |= dict(zip(names, values, strict=True)) | ({"rounds": rounds} if rounds else {})
        try:
            runs.append(entry.validated(given, {"progress": progress}, swept=True))
        except InputError as error:
            raise InputError(f"{config}, combination {number}: {error}") from None
    for run in runs:
        result = entry.function(**run)
        if progress:
            print(f"{run['out']}: {result.value:.10g}", file=sys.stderr)
    return report([run["out"] for run in runs], out=Path(out) / "report")
