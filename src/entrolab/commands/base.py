"""Turns one typed function into a validated Python call, a YAML config and a command line."""

import inspect
import os
from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from entrolab.data.options import SHARED_OPTIONS, Options
from entrolab.data.run_folder import fingerprints, require_unused
from entrolab.data.text import read_yaml
from entrolab.errors import InputError
from entrolab.runtime.cluster import is_lead_process
from entrolab.runtime.roll_call import roll_call

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class Command(Options):
    """A function that is called with checked arguments, some of which may come from a config."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, function.__name__.replace("_", "-"))
        self.solves = "seed" in self.shared

    def shared_groups(self) -> list[str]:
        """Which of ``SHARED_OPTIONS`` it takes."""
        groups = SHARED_OPTIONS.items()
        return [
            title for title, kind in groups if kind.__annotations__.keys() <= self.shared.keys()
        ]

    def documentation(self) -> str:
        """The function's docstring, and then the options that it shares with other commands."""
        parts = [inspect.cleandoc(self.function.__doc__ or "")]
        for title in self.shared_groups():
            arguments = inspect.cleandoc(SHARED_OPTIONS[title].__doc__ or "").partition("Args:")[2]
            parts.append(f"{title}:{arguments}")
        return "\n\n".join(parts)

    def invoke(self, given: dict[str, Any], defaults: dict[str, Any]) -> Any:
        with roll_call() if "devices" in self.model.model_fields else nullcontext():
            return self.function(**self.validated(given, defaults))

    def validated(
        self, given: dict[str, Any], defaults: dict[str, Any], swept: bool = False
    ) -> dict[str, Any]:
        """The function's arguments: ``given`` over the config's options over ``defaults``."""
        path = Path(given["config"]) if self.solves and given.get("config") else None
        configured = self._read_config(path) if path else {}
        if configured.pop("grid", None) and not swept:
            raise InputError(f"{path} has a grid; run it with: entrolab sweep {path} --out DIR")
        if given.get("rounds"):
            configured.pop("time", None)
        dialect = configured.pop("dialect", None)
        options = defaults | configured | given
        # A saved dialect describes one file, and would misread another.
        files = [file.name for file in self._files(options)]
        if isinstance(dialect, dict) and dialect.get("file") in files:
            options = {name: value for name, value in dialect.items() if name != "file"} | options
        if all(isinstance(layer.get("trainer"), dict) for layer in (configured, given)):
            options["trainer"] = configured["trainer"] | given["trainer"]
        options = self.checked(options, path, configured.keys() - given.keys())
        if self.solves and options["out"] is not None and is_lead_process():
            require_unused(Path(options["out"]))
            options["sources"] = fingerprints(self._files(options))
            if not self.sources & given.keys():
                options["dialect"] = dialect  # the run's own copy was read in this way
        return options

    def _files(self, options: dict[str, Any]) -> list[Path]:
        names = (options.get(name) for name in sorted(self.sources))
        return [Path(n) for n in names if isinstance(n, str | Path) and os.path.isfile(n)]  # noqa: PTH113 (any text may come)

    def _read_config(self, path: Path) -> dict[str, Any]:
        options = read_options(path)
        if (meant := options.pop("command", self.name)) != self.name:
            raise InputError(f"{path} configures {meant}, not {self.name}")
        for name in self.sources & options.keys():
            # A required source may be a name such as "fano", which a folder must not shadow.
            may_be_folder = not self.model.model_fields[name].is_required()
            options[name] = _beside(path.parent, options[name], may_be_folder)
        return nest_trainer(options)


COMMANDS: dict[str, Command] = {}


def command(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Register ``function``, and check the arguments of every call to it."""
    entry = Command(function)
    COMMANDS[entry.name] = entry

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        return entry.invoke(entry.named(args, kwargs), {})

    call.__doc__ = entry.documentation()
    return call


def read_options(path: Path) -> dict[str, Any]:
    content = read_yaml(path) or {}
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold lines of the form 'option: value'")
    options = {str(key).replace("-", "_"): value for key, value in content.items()}
    if len(options) < len(content):
        raise InputError(f"{path} gives an option twice, once with - and once with _")
    return options


def _beside(folder: Path, value: Any, may_be_folder: bool) -> Any:
    """``value`` with each name of something in ``folder`` (or FILE:PART of one) made a path."""
    if isinstance(value, list):
        return [_beside(folder, part, may_be_folder) for part in value]
    if not isinstance(value, str) or len(value) > 255:
        return value
    path = folder / value.partition(":")[0]
    return str(folder / value) if path.is_file() or (may_be_folder and path.is_dir()) else value


def nest_trainer(options: dict[str, Any]) -> dict[str, Any]:
    """Collect keys such as ``trainer.max_steps`` under ``trainer``."""
    for key in [key for key in options if key.startswith("trainer.")]:
        nested = {key.removeprefix("trainer."): options.pop(key)}
        options["trainer"] = (options.get("trainer") or {}) | nested
    return options
