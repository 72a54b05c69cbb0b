"""The files that come with the package."""

from importlib.metadata import distributions
from pathlib import Path

from entrolab.commands.base import command
from entrolab.formats import run_folder
from entrolab.results.base import Written

_SHARE = "share/entrolab/"


@command
def examples(*, out: str | Path = "entrolab-examples") -> Written:
    """Copy the configs, examples and scripts that the manual uses.

    Args:
        out: A new folder for them.
    """
    run_folder.require_unused(Path(out))
    installed = (file for found in distributions(name="entrolab") for file in found.files or ())
    named = {
        str(file).partition(_SHARE)[2]: file for file in installed if "__pycache__" not in str(file)
    }
    run_folder.write(Path(out), {name: file.read_binary() for name, file in named.items() if name})
    return Written(sorted(Path(out).iterdir()), {})
