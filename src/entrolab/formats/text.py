"""Text in and out: files, exact numbers, YAML and CSV."""

import csv
import io
import re
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import yaml

from entrolab.errors import InputError

MOST_BYTES = 64 * 2**20
_NUMBER = re.compile(
    r"[+-]?(\d{1,400}/0*[1-9]\d{0,400}|(\d{1,400}\.?|\.\d)\d{0,400}(e[+-]?\d{1,3})?)", re.I
)
NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)|na|#?n/a|#\S+[!?]", re.I)


def number(text: str) -> Fraction | None:
    """The exact value of a decimal or a fraction. A comma inside a cell is a decimal comma.

    >>> number("1,5"), number("3/2"), number("nan")
    (Fraction(3, 2), Fraction(3, 2), None)
    """
    text = text.replace("−", "-").replace(",", ".")
    return Fraction(text) if _NUMBER.fullmatch(text) else None


def written(value: Fraction) -> str:
    """The shorter of the decimal and the fraction that ``number`` reads back exactly."""
    decimal = repr(float(value))
    return min(str(value), decimal, key=len) if Fraction(decimal) == value else str(value)


def inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith((*"-+=@",)) and number(cell) is None else cell


def as_csv(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in rows)
    return text.getvalue()


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path} is larger than the limit of {most_bytes // 2**20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None


class _UniqueKeys(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for name, _ in node.value:
            if str(name.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{name.value} is given twice", name.start_mark
                )
            seen.add(str(name.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, unique: bool = False) -> Any:
    try:
        return yaml.load(read_text(path), _UniqueKeys if unique else yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{place}: {getattr(error, 'problem', 'not YAML')}") from None
