"""The options that commands share, and the check of a call's arguments against a signature."""

import inspect
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import ErrorDetails

from entrolab.errors import InputError

MAY_BE_FILE = "may be a file"
SEVERAL = "may be several"
REPEATED = "one value per flag"

Source = Annotated[Any, MAY_BE_FILE]
"""Data, or the name of a file. In a config, the name may be relative to the config."""
Sources = Annotated[Any, MAY_BE_FILE, SEVERAL]
"""A ``Source``, or a list of them."""

Units = Literal["bits", "nats"]
Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0)]
Layout = Literal[
    "auto",
    "matrix",
    "samples",
    "vector",
    "edges",
    "edge-index",
    "contacts",
    "adjlist",
    "gexf",
    "gml",
    "graphml",
    "json",
    "metis",
    "mtx",
    "pajek",
]
Tracking = Literal["auto", "online", "offline", "disabled"]


class RunOptions(TypedDict, total=False):
    """What every solving command takes.

    Args:
        out: The run folder, which must be new. The command line defaults to one under runs/.
        seed: The source of all randomness.
        config: A YAML file of options; those given directly win.
        devices: How many processes share the work, one per GPU if the work gains from those.
        time: Keep improving for this many seconds instead of stopping by the search's own rule.
        rounds: Do this many rounds instead of stopping by that rule. A time overrules it.
        units: The unit of information.
        wandb: Weights & Biases; auto is online if you are logged in and offline if not.
        group: The run's group in W&B.
        tags: The run's tags in W&B.
        upload: Files to send to W&B at the end. Without it, none.
        checkpoint_every: The most seconds between checkpoints.
        progress: Show progress; the command line does by default.
        trainer: Arguments of the Lightning Trainer, as in --trainer.accelerator cpu.
    """

    out: Annotated[str | Path | None, Field(None)]
    seed: Annotated[int, Field(0, ge=0, lt=2**63)]
    config: Annotated[str | Path | None, Field(None)]
    devices: Annotated[int, Field(1, ge=1, le=256)]
    time: Annotated[Seconds | None, Field(None)]
    rounds: Annotated[Count | None, Field(None)]
    units: Annotated[Units, Field("bits")]
    wandb: Annotated[Tracking, Field("auto")]
    group: Annotated[str | None, Field(None, min_length=1, max_length=128)]
    tags: Annotated[Sequence[Annotated[str, Field(min_length=1, max_length=64)]], Field(())]
    upload: Annotated[Sequence[Literal["inputs", "witness", "checkpoint"]], Field(())]
    checkpoint_every: Annotated[float, Field(60.0, ge=0)]
    progress: Annotated[bool, Field(False)]
    trainer: Annotated[dict[str, Any], Field({})]


class TableOptions(TypedDict, total=False):
    """How a command's main table is written. What is not given is told from the file, or asked.

    Args:
        separator: What is between cells: comma, semicolon, tab, space, pipe or one character.
        decimal: The decimal mark. The other one may group thousands.
        header: Whether the first row names the columns.
        row_names: Whether the first column names or numbers the rows.
        comments: Whether lines that start with # or % are comments.
        skip: How many lines stand above the table.
        layout: What the rows are; for a graph, also the format of its file.
    """

    separator: Annotated[str | None, Field(None, min_length=1)]
    decimal: Annotated[Literal["point", "comma", ".", ","] | None, Field(None)]
    header: Annotated[bool | None, Field(None)]
    row_names: Annotated[bool | None, Field(None)]
    comments: Annotated[bool | None, Field(None)]
    skip: Annotated[int | None, Field(None, ge=0, le=100_000)]
    layout: Annotated[Layout | None, Field(None)]


class TableRunOptions(RunOptions, TableOptions):
    """What a solving command takes if it reads a table."""


SHARED_OPTIONS = {"Table options": TableOptions, "Run options": RunOptions}


class Options:
    """A function's own parameters, and those of the ``TypedDict`` that it unpacks."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function, self.name = function, name
        parameters = inspect.signature(function).parameters.values()
        self.own = [p for p in parameters if p.kind is not p.VAR_KEYWORD]
        unpacked = [get_args(p.annotation)[0] for p in parameters if p.kind is p.VAR_KEYWORD]
        self.shared = get_type_hints(unpacked[0], include_extras=True) if unpacked else {}

    @cached_property
    def model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in self.own
        }
        rules = ConfigDict(extra="forbid", allow_inf_nan=False)
        return create_model(self.name, __config__=rules, **fields, **self.shared)

    @cached_property
    def sources(self) -> set[str]:
        """The options that may name a file."""
        return {k for k, field in self.model.model_fields.items() if MAY_BE_FILE in field.metadata}

    def named(self, args: Sequence[object], kwargs: dict[str, Any]) -> dict[str, Any]:
        """A call's arguments, all by name."""
        return dict(inspect.signature(self.function).bind_partial(*args).arguments, **kwargs)

    def checked(
        self, given: dict[str, Any], config: Path | None = None, configured: Collection[str] = ()
    ) -> dict[str, Any]:
        """Every option, converted to its type. Those in ``configured`` came from ``config``."""
        plain = {name: self._plain(name, value) for name, value in given.items()}
        try:
            return dict(self.model.model_validate(plain))
        except ValidationError as errors:
            # Of a union's complaints, the one about its value says more than those about its type.
            *_, error = sorted(
                errors.errors(), key=lambda e: e["type"].startswith(("greater", "less"))
            )
            place = f"{config}: " if error["loc"][0] in configured else ""
            raise InputError(place + self._explain(error, given)) from None

    def _plain(self, name: str, value: object) -> object:
        """Annotations such as Sequence[int] do not admit NumPy's short arrays and its scalars."""
        typed = name in self.model.model_fields and name not in self.sources
        return value.tolist() if typed and hasattr(value, "tolist") else value

    def _explain(self, error: ErrorDetails, given: Collection[str]) -> str:
        name, value, first = str(error["loc"][0]), error["input"], self.own[0]
        if error["type"] == "missing":
            flag = any(p.name == name and p.kind is p.KEYWORD_ONLY for p in self.own)
            return f"{self.name} needs {'--' + name if flag else name.upper()}"
        if error["type"] == "extra_forbidden":
            near = get_close_matches(name, self.model.model_fields, 1)
            return f"{self.name} has no option {name!r}" + "".join(f"; try {n!r}" for n in near)
        first_is_missing = first.default is first.empty and first.name not in given
        if first_is_missing and isinstance(value, list) and str in map(type, value):
            # On the command line, an option that takes several values has swallowed it.
            return f"{name}: cannot read {value!r:.60}; put {first.name.upper()} first"
        return f"{name}: {error['msg'][0].lower()}{error['msg'][1:]}, not {value!r:.60}"
