"""Continues a run."""

from pathlib import Path
from typing import Any, Literal

from entrolab.commands.base import command, read_options
from entrolab.data.options import Count, Seconds, Source, Tracking
from entrolab.data.run_folder import CHECKPOINT, CONFIG, PREVIOUS_CHECKPOINT
from entrolab.errors import InputError
from entrolab.problems.results import Result


@command
def resume(
    run: str | Path,
    simulator: Source = None,
    *,
    time: Seconds | None = None,
    rounds: Count | None = None,
    devices: Count | None = None,
    accelerator: Literal["auto", "cpu", "cuda"] | None = None,
    wandb: Tracking | None = None,
    check_inputs: bool = True,
    progress: bool = False,
) -> Result:
    """Continue a run in place, to the end that it was given or to a new one.

    Args:
        run: The run folder.
        simulator: FILE.py:NAME, if the run measures one. Python is run only when named here.
        time: Go on for this many more seconds, even if the run had finished.
        rounds: Go on until this many rounds have been done in all. A time overrules it.
        devices: How many processes share the work. Without it, as before.
        accelerator: The kind of device; auto chooses by the work. Without it, as before.
        wandb: Weights & Biases. Without it, as before.
        check_inputs: Refuse to go on if a file that the run read has changed since.
        progress: Show progress; the command line does by default.

    Returns:
        The result of the run's own command.
    """
    folder = Path(run)
    if not any((folder / name).is_file() for name in (CHECKPOINT, PREVIOUS_CHECKPOINT)):
        raise InputError(f"{folder} cannot be resumed: it has no {CHECKPOINT}")
    if simulator and read_options(folder / CONFIG).get("family") is None:
        raise InputError(f"{simulator}: this run has no simulator")

    from entrolab.runtime.session import continue_run

    changes: dict[str, Any] = {k: v for k, v in {"devices": devices, "wandb": wandb}.items() if v}
    changes |= {} if check_inputs else {"sources": {}}
    changes |= {"trainer": {"accelerator": accelerator}} if accelerator else {}
    unsaved = {"simulator": simulator} if simulator else {}
    return continue_run(folder, time, rounds, changes, progress, unsaved)  # type: ignore[return-value]
