"""From cells to a problem. Every reading that the cells allow is tried, and only one may remain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from entrolab.data.run_folder import ARRAY_SUFFIXES, read_array
from entrolab.data.tables.cells import Table
from entrolab.data.tables.dialects import AUTO, WORKBOOK, Dialect, Intake, Reading
from entrolab.data.tables.margins import (
    NO,
    Choices,
    header_choices,
    require_one_header,
    row_name_choices,
)
from entrolab.data.tables.sheets import parse_sheet, workbook_text
from entrolab.data.text import read_saved_text
from entrolab.errors import Ambiguous, InputError

Problem = TypeVar("Problem")

_QUOTED_ROWS = 5  # of the first column, in a question


@dataclass
class Reader(Generic[Problem]):
    """A subclass says what its problem is, and may say better what a header looks like."""

    intake: Intake

    layouts: ClassVar[tuple[str, ...]] = ("matrix",)
    most_bytes: ClassVar[int] = 2**30
    what: ClassVar[str] = "the table"  # what messages call an input that is no file

    @property
    def given(self) -> Dialect:
        return self.intake.given

    def problem(self, table: Table, layout: str) -> Problem:
        """What one reading means. Be strict: an ``InputError`` rules this reading out."""
        raise NotImplementedError

    def headers(self, sheet: Table) -> Choices:
        """Whether a file's first row is a header. Asked only if the user has not said."""
        return header_choices(sheet)

    def likely_layouts(self, table: Table) -> Sequence[str]:
        """Those to try on a table whose header is settled, if the user has named none."""
        return self.layouts[:1]

    def row_names(self, table: Table, layout: str) -> Choices:
        """Whether the first column names the rows. Asked only if the user has not said."""
        return row_name_choices(table)

    def read(self, source: object) -> Problem:
        """The problem in a file or a Python object. ``intake`` gets an account of the reading.

        Raises:
            Ambiguous: If several readings give a problem.
            InputError: If none does, with the fault of the likeliest.
        """
        if not isinstance(source, str | Path):
            return self.read_object(source, self.what)
        path = Path(source)
        if path.suffix.lower() in ARRAY_SUFFIXES:
            return self.read_object(read_array(path), str(path))
        if path.suffix.lower() == ".xlsx":
            self.given.refuse(
                "a workbook", but=("comments", "skip", "header", "row_names", "layout")
            )
            return self.read_text(workbook_text(path), str(path), WORKBOOK)
        text, encoding = read_saved_text(path, self.most_bytes)
        return self.read_text(text, str(path), encoding)

    def read_text(self, text: str, source: str, encoding: str | None = None) -> Problem:
        """As ``read``, from a file's text, or with no ``encoding`` from text that was typed."""
        if encoding == WORKBOOK:  # its marks are ours, so the account does not name them
            sheet = self.sheet(text, source, Dialect(separator="\t", decimal="."))
            sheet = replace(sheet, dialect=replace(sheet.dialect, separator=None, decimal=None))
        else:
            sheet = self.sheet(text, source)
        return self.settled(replace(sheet, encoding=encoding))

    def sheet(self, text: str, source: str, known: Dialect = AUTO) -> Table:
        """The cells of a text. What is ``known`` of its dialect overrules the user's options."""
        return parse_sheet(text, source, self.given | known)

    def read_object(self, data: object, source: str) -> Problem:
        """As ``read``, from anything that ``Table.of`` takes."""
        table = Table.of(data, source)
        agreed = ("header",) if self.given.header == bool(table.header) else ()
        self.given.refuse(f"{source}, which is not text", but=("row_names", "layout", *agreed))
        return self.settled(table)

    def settled(self, sheet: Table) -> Problem:
        """The problem under the one reading that is not ruled out."""
        if self.given.layout not in (None, *self.layouts):
            raise InputError(f"--layout: {self.what} may be {' or '.join(self.layouts)}")
        viable: list[tuple[Table, Problem | Ambiguous]] = []
        failures = []
        for table in self.candidates(sheet):
            try:
                viable.append((table, self.problem(table, str(table.dialect.layout))))
            except Ambiguous as question:
                viable.append((table, question))
            except InputError as error:
                failures.append(error)
        if not viable:
            raise failures[0] if failures else InputError(f"{sheet.source} has no rows of data")
        if len(viable) > 1:
            raise _question(sheet, [table for table, _ in viable])
        table, problem = viable[0]
        if isinstance(problem, Ambiguous):
            raise problem
        shape = len(table), table.width
        self.intake.readings.append(
            Reading(table.source, table.dialect, shape, table.encoding, table.left_out)
        )
        return problem

    def candidates(self, sheet: Table) -> Iterator[Table]:
        """The table under each choice of header, layout and row names, the likeliest first."""
        for header in self._header_choices(sheet):
            body = sheet.with_header() if header and sheet.from_file else sheet
            if not len(body):
                continue
            layouts = [self.given.layout] if self.given.layout else self.likely_layouts(body)
            for layout in layouts:
                for named in self._row_name_choices(body, layout):
                    if named and body.width < 2:
                        raise InputError(f"{sheet.source} has no column beside its row names")
                    table = body.with_names() if named else body
                    used = replace(
                        sheet.dialect, header=header, row_names=bool(table.names), layout=layout
                    )
                    yield replace(table, dialect=used, left_out=list(sheet.left_out))

    def _header_choices(self, sheet: Table) -> Choices:
        if not sheet.from_file:  # a Python object says itself what its header is
            return (bool(sheet.header),)
        require_one_header(sheet)
        return self.headers(sheet) if self.given.header is None else (self.given.header,)

    def _row_name_choices(self, body: Table, layout: str) -> Choices:
        if self.given.row_names is not None:
            return (self.given.row_names,)
        if body.names or body.width < 2:
            return NO
        choices = self.row_names(body, layout)
        is_bare_array = not (body.from_file or body.header)
        return choices[:1] if is_bare_array else choices


def _question(sheet: Table, readings: list[Table]) -> Ambiguous:
    layouts = list(dict.fromkeys(str(table.dialect.layout) for table in readings))
    if len(layouts) > 1:
        options = " or ".join(f"--layout {layout}" for layout in layouts)
        return Ambiguous(f"{sheet.source} could be {' or '.join(layouts)}; choose {options}")
    questions = []
    if len({table.dialect.header for table in readings}) > 1:
        questions.append(
            f"its first row ({' '.join(sheet.labels(0)):.50}) could be a header or data, "
            "so choose --header or --no-header"
        )
    if len({table.dialect.row_names for table in readings}) > 1:
        start = " ".join(sheet.labels(slice(_QUOTED_ROWS), 0))
        questions.append(
            f"its first column ({start:.50} …) could be row names "
            "or data, so choose --row-names or --no-row-names"
        )
    return Ambiguous(f"{sheet.source}: {'; and '.join(questions)}")
