"""Runs a grid of options on this machine."""

import re
import sys
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from entrolab.commands.base import COMMANDS, Command, command, read_options
from entrolab.commands.report import report
from entrolab.commands.resume import resume
from entrolab.data import run_folder
from entrolab.data.text import read_yaml
from entrolab.errors import InputError, Interrupted
from entrolab.problems.results import Written
from entrolab.runtime.cluster import launched_place

MOST_RUNS = 10_000
_RECORD = "sweep.yaml"


@command
def sweep(
    config: str | Path, *, out: str | Path, rounds: int | None = None, progress: bool = False
) -> Written:
    """Run every combination in a config's grid, then report on them all.

    Args:
        config: A config with a command and a grid of values, or a W&B sweep with the method grid.
        out: A new folder for the runs and their report, or that of this same sweep, to finish it.
        rounds: Do only this many rounds of each run, as a trial.
        progress: Show progress; the command line does by default.

    Returns:
        The path of the runs' report.html.
    """
    if (place := launched_place()) and place.ranks > 1:
        raise InputError(f"sweep is one process; start it without {place.launcher}, or as one task")
    options, folder = read_options(Path(config)), Path(out)
    entry, grid, shared = _read_grid(options, config)
    record = {"config": options, "rounds": rounds}
    if not ((folder / _RECORD).is_file() and read_yaml(folder / _RECORD) == record):
        run_folder.require_unused(folder)
    if prod(map(len, grid.values())) > MOST_RUNS:
        raise InputError(f"{config}: the grid has more than {MOST_RUNS:,} combinations")
    defaults = {"progress": progress, "group": folder.resolve().name[:128]}
    runs: dict[Path, dict[str, Any] | None] = {}  # all are checked before any starts
    for number, values in enumerate(product(*grid.values()), 1):
        label = re.sub(r"[^\w.-]+", "_", " ".join(map(str, values))).strip("_")
        run = folder / f"{number}-{label[:80]}"
        given = (
            shared | dict(zip(grid, values, strict=True)) | ({"rounds": rounds} if rounds else {})
        )
        given |= {"time": None} if rounds else {}
        begun = any((run / name).exists() for name in (run_folder.CHECKPOINT, run_folder.RESULT))
        try:
            runs[run] = None if begun else entry.validated(given | {"out": run}, defaults, True)
        except InputError as error:
            raise InputError(f"{config}, combination {number}: {error}") from None
    run_folder.write(folder, {_RECORD: record})
    for run, arguments in runs.items():
        try:
            if arguments:
                entry.function(**arguments)
            elif not (run / run_folder.RESULT).exists() or _result(run, "status") != "finished":
                resume(run, progress=progress)
        except Interrupted as interruption:
            interruption.again = "the same sweep command"
            raise
        if progress:
            print(f"{run}: {_result(run, 'value')}", file=sys.stderr)
    return report(list(runs), out=folder / "report")


def _result(run: Path, name: str) -> Any:
    return run_folder.read_result(run)[name]


def _read_grid(
    options: dict[str, Any], config: str | Path
) -> tuple[Command, dict[str, list[Any]], dict[str, Any]]:
    """The command, the options that vary, and those that do not."""
    name, grid, shared = options.get("command"), options.get("grid"), {"config": config}
    if isinstance(name, list) and isinstance(parameters := options.get("parameters"), dict):
        if options.get("method") != "grid" or not all(
            isinstance(p, dict) for p in parameters.values()
        ):
            raise InputError(f"{config}: only a W&B sweep with the method grid runs locally")
        name = next((word for word in name if isinstance(word, str) and word in COMMANDS), None)
        grid = {k: p.get("values") for k, p in parameters.items() if "value" not in p}
        shared = {k.replace("-", "_"): p["value"] for k, p in parameters.items() if "value" in p}
    entry = COMMANDS.get(str(name))
    if not (entry and entry.solves):
        raise InputError(f"{config} must name a solving command, as in 'command: capacity'")
    if not (isinstance(grid, dict) and all(isinstance(v, list) and v for v in grid.values())):
        raise InputError(f"{config} must have a grid that gives a list of values for each option")
    return entry, {str(key).replace("-", "_"): values for key, values in grid.items()}, shared
