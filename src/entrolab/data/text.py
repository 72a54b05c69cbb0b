"""Text in and out: files, exact numbers, YAML and CSV."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from entrolab.errors import InputError

MOST_BYTES = 64 * 2**20
MOST_OWN_BYTES = 2**32  # for what entrolab writes itself, which may have a line for each node
MOST_YAML_ENTRIES = 1_000_000  # with aliases written out
_MIB = 2**20
_NUMBER = re.compile(
    r"[+-]?(\d{1,400}/0*[1-9]\d{0,400}|(\d{1,400}\.?|\.\d)\d{0,400}(e[+-]?\d{1,3})?)", re.I
)
_FORMULA = re.compile(r"'*\s*[-+=@]")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]|^[\s#%]|\s$')


def number(text: str) -> Fraction | None:
    """The exact value of a decimal, a fraction or a percentage.

    >>> number("1.5"), number("3/2"), number("150%"), number("nan")
    (Fraction(3, 2), Fraction(3, 2), Fraction(3, 2), None)
    """
    digits = text.replace("−", "-").removesuffix("%").rstrip()
    if not _NUMBER.fullmatch(digits):
        return None
    return Fraction(digits) / 100 if text.endswith("%") else Fraction(digits)


def written(value: Fraction) -> str:
    """The shorter of the decimal and the fraction that ``number`` reads back exactly."""
    decimal = repr(float(value))
    return min(str(value), decimal, key=len) if Fraction(decimal) == value else str(value)


def inert(cell: str) -> str:
    """The cell, after an apostrophe if a spreadsheet would run it as a formula.

    Different cells stay different.
    """
    return f"'{cell}" if _FORMULA.match(cell) and number(cell) is None else cell


def as_csv(rows: Iterable[Iterable[str]]) -> str:
    """CSV text, with cells also quoted where a reader would strip them or see a comment."""

    def quoted(cell: str) -> str:
        return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

    return "".join(",".join(quoted(inert(cell)) for cell in row) + "\n" for row in rows)


def read_bytes(path: Path, most_bytes: int) -> bytes:
    """The file's content, unpacked if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            too_large = path.stat().st_size > most_bytes
            content = b"" if too_large else file.read(most_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if too_large or len(content) > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes // _MIB} MiB")
    return content


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    """A file in UTF-8, with its line endings as they are."""
    try:
        return read_bytes(path, most_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None


def read_saved_text(path: Path, most_bytes: int) -> tuple[str, str]:
    """A file in UTF-8, or in UTF-16 or Windows-1252 as Excel saves it; and which of these."""
    from bs4 import UnicodeDammit

    content = read_bytes(path, most_bytes)
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"])
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not text, or is UTF-16 without a byte-order mark")
    return text, str(decoded.original_encoding)


def read_own_csv(path: Path) -> list[list[str]]:
    """The rows of a file that ``as_csv`` wrote."""
    try:
        return list(csv.reader(io.StringIO(read_text(path, MOST_OWN_BYTES), newline="")))
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from None


class _Loader(yaml.SafeLoader):
    """No option is a date, no key may hide another, and aliases may not multiply without end."""

    def construct_mapping(
        self, node: yaml.MappingNode, deep: bool = False
    ) -> dict[Hashable, object]:
        seen = set()
        for name, _ in node.value:
            if not isinstance(name.value, str):
                continue
            if name.value in seen:
                problem = f"{name.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=name.start_mark)
            seen.add(name.value)
        return super().construct_mapping(node, deep)

    def construct_document(self, node: yaml.Node) -> object:
        @cache
        def entries(node: yaml.Node) -> int:
            if isinstance(node, yaml.MappingNode):
                return 1 + sum(entries(key) + entries(value) for key, value in node.value)
            if isinstance(node, yaml.SequenceNode):
                return 1 + sum(map(entries, node.value))
            return 1

        if entries(node) > MOST_YAML_ENTRIES:
            raise yaml.MarkedYAMLError(problem=f"it has more than {MOST_YAML_ENTRIES:,} entries")
        return super().construct_document(node)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def parse_yaml(text: str, source: str) -> Any:
    """Plain lists, dicts and scalars, in which a date stays text. Errors name ``source``."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError, LookupError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{source}, line {mark.line + 1}" if mark else source
        raise InputError(f"{place}: {getattr(error, 'problem', 'not YAML')}") from None


def read_yaml(path: Path) -> Any:
    """A file's content, as ``parse_yaml`` gives it."""
    return parse_yaml(read_saved_text(path, MOST_BYTES)[0], str(path))


def aligned(lines: dict[str, str]) -> str:
    """Two columns, of labels and of their texts, which may run over several lines."""
    width = max(map(len, lines))
    indented = {
        label: text.replace("\n", "\n" + " " * (width + 2)) for label, text in lines.items()
    }
    return "\n".join(f"{label:<{width}}  {text}" for label, text in indented.items())
