"""How a table is written, and the account of how one was read."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from entrolab.errors import InputError

MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|", "point": "."}
NAMES = {mark: name for name, mark in MARKS.items()}
WORKBOOK = "xlsx"  # stands in for the encoding of a table from Excel


@dataclass(frozen=True)
class Dialect:
    """The user's options, in which None leaves a choice open; or the choices as they were made."""

    separator: str | None = None
    decimal: str | None = None
    comments: bool | None = None  # whether a line that starts with # or % is one
    skip: int | None = None  # the number of lines above the table
    header: bool | None = None
    row_names: bool | None = None
    layout: str | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From a command's options, in which a mark may be given by its name."""
        given: dict[str, Any] = {f.name: options.get(f.name) for f in fields(cls)}
        for name in ("separator", "decimal"):
            given[name] = (MARKS | {"\\t": "\t"}).get(given[name], given[name])
        if given["separator"] and (len(given["separator"]) > 1 or given["separator"] in '"\r\n'):
            raise InputError("separator: give comma, semicolon, tab, space, pipe or one character")
        if given["layout"] == "auto":
            given["layout"] = None
        return cls(**given)

    def __or__(self, known: Self) -> Self:
        """With the choices that ``known`` makes in place of these."""
        return self.of(self.options() | known.options())

    def options(self) -> dict[str, object]:
        """The choices that have been made, as a user would give them: marks by their names."""
        return {k: NAMES.get(v, v) for k, v in asdict(self).items() if v is not None}

    def refuse(self, source: str, but: tuple[str, ...] = ()) -> None:
        """Raise if a choice has been made that ``source`` does not take: any but ``but``."""
        refuse_options(source, **{k: v for k, v in self.options().items() if k not in but})


AUTO = Dialect()


def refuse_options(source: str, **options: object) -> None:
    """Raise if one of ``options`` is not None, since it could have no effect on ``source``."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {source}")


@dataclass(frozen=True)
class Reading:
    """What was made of one table. It is printed with the answer and saved in config.yaml."""

    source: str
    dialect: Dialect
    shape: tuple[int, int] | None = None  # without the header and the row names
    encoding: str | None = None  # None unless it is a file of text or a workbook
    left_out: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        used = self.dialect
        size = f"{self.shape[0]:,} × {self.shape[1]:,}, " if self.shape else ""
        parts = [f"{size}layout {used.layout}"]
        for name in ("separator", "decimal"):
            if name in used.options():
                parts.append(f"{name} {used.options()[name]}")
        for name in ("header", "row_names", "comments"):
            if (present := getattr(used, name)) is not None:
                words = name.replace("_", " ")
                parts.append(words if present else f"no {words}")
        if self.encoding not in (None, "utf-8", WORKBOOK):
            parts.append(f"encoding {self.encoding}")
        left_out = f"; left out: {', '.join(self.left_out)}" if self.left_out else ""
        return f"{self.source}: {', '.join(parts)}{left_out}"


@dataclass
class Intake:
    """A command's options for its main table, and the account of all that it reads."""

    given: Dialect = AUTO
    readings: list[Reading] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # on options that have no effect
    main: str | None = None  # the main table's file

    @classmethod
    def of(cls, options: Mapping[str, object], source: object) -> Self:
        """From a command's options and its main table, which is a path or a Python object."""
        main = str(source) if isinstance(source, str | Path) else None
        return cls(Dialect.of(options), main=main)

    def for_another(self) -> "Intake":
        """For a further table, such as labels, to which the options do not apply."""
        return Intake(AUTO, self.readings, self.remarks)

    def lines(self) -> list[str]:
        """The account for the user: a line for each table, and then the remarks."""
        return [*map(str, self.readings), *self.remarks]

    def record(self) -> dict[str, object] | None:
        """The main file's dialect, for config.yaml."""
        for reading in self.readings:
            if self.main and Path(reading.source) == Path(self.main) and reading.encoding:
                return {"file": Path(self.main).name, **reading.dialect.options()}
        return None
