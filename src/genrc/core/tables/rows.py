"""The rows of cells in a text file or a workbook, each with its line number."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from genrc.core.errors import GenrcError, some
from genrc.core.files import read_text
from genrc.core.tables.limits import MOST_BYTES, check_size

Rows = Iterator[tuple[int, list[str]]]

_SEPARATORS = "\t;,|"  # the earlier wins a tie, since commas also occur in numbers
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t ]*(?=\n)', re.IGNORECASE)
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".sav", ".rds", ".rdata", ".dta", ".zip"}


def read_rows(path: Path) -> Rows:
    """Every row of the file, titles and empty rows included."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise GenrcError(f"{path}: genrc cannot read {suffix} files. Save it as CSV or .xlsx.")
    if suffix in {".xlsx", ".xlsm"}:
        return _workbook_rows(path)
    return text_rows(read_text(path, most_bytes=MOST_BYTES), path)


def text_rows(text: str, path: object) -> Rows:
    """Every row of a text, which came from `path`."""
    if "\0" in text:
        raise GenrcError(f"{path} is not UTF-8 text. Save the file as UTF-8.")
    csv.field_size_limit(MOST_BYTES)
    if declared := _DECLARED_SEPARATOR.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda mark: _regular_rows(text[: 2**20], mark))
    check_size(path, rows=text.count("\n"), cells=text.count(separator))
    # The added last line stays a row of its own unless a quotation is left open.
    lines = chain(_lines(text), ["\n", "end"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line, row = 1, next(reader)
    next_line = reader.line_num + 1
    for following in reader:
        yield line, row
        line, row, next_line = next_line, following, reader.line_num + 1
    if row != ["end"]:
        raise GenrcError(f'{path}, line {line}: a quotation mark (") opens and never closes.')


def _lines(text: str) -> Iterator[str]:
    """A part at a time, since StringIO takes four bytes for each character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + 2**20) + 1 or len(text)
        yield from io.StringIO(text[start:end])
        start = end


def _regular_rows(text: str, separator: str) -> int:
    """How many of the first rows split into the same number of cells, two or more."""
    if separator not in text:
        return 0
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(filter(None, reader), 200))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _workbook_rows(path: Path) -> Rows:
    if not path.is_file():
        raise GenrcError(f"{path}: no such file.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise GenrcError(f"{path} unpacks to more than the limit of {MOST_BYTES:,} bytes.")
        yield from _sheet_rows(path)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, SyntaxError):
        raise GenrcError(f"{path} is damaged or is not an Excel workbook. Save as CSV.") from None


def _sheet_rows(path: Path) -> Rows:
    """The rows of the one visible sheet that holds a table."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in visible:
            sheet.reset_dimensions()  # some programs record a wrong size
        tables = [sheet for sheet in visible if _has_columns(sheet.values)] or visible[:1]
        if len(tables) > 1:
            raise GenrcError(
                f"{path} has tables on several sheets ({some(sheet.title for sheet in tables)}). "
                "Save the one that you want as CSV."
            )
        for line, row in enumerate(tables[0].values if tables else [], start=1):
            yield line, ["" if cell is None else str(cell) for cell in row]


def _has_columns(rows: Iterator[tuple[object, ...]]) -> bool:
    return any(sum(cell is not None for cell in row) > 1 for row in islice(rows, 100))
