"""Reading a table as people save it: finding its header and tidying its cells."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from genrc.core.arrays import Indices
from genrc.core.errors import GenrcError
from genrc.core.tables.columns import NUMBER, name_key
from genrc.core.tables.limits import check_size
from genrc.core.tables.rows import Rows, read_rows
from genrc.core.tables.writing import unguarded

_ROWS_BETWEEN_CHECKS = 100
_HEADER_WITHIN_ROWS = 100

Cells = NDArray[np.object_]


class Empty(GenrcError):
    """A file holds nothing at all."""


def read_table(path: Path | str, *, expect: Iterable[str] = ()) -> pd.DataFrame:
    """A CSV, TSV or .xlsx file as text cells, indexed by line number. A blank cell is "".

    `expect` names columns that the header may have, which helps to tell it from a title.
    """
    table = tabulate(read_rows(Path(path)), path, expect)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise GenrcError(f"{path}: two columns are named {twice!r}. Rename one.")
    return table.astype(str)


def without_row_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """A table less the unnamed first column in which R and pandas count its rows."""
    first = table.iloc[:, 0].tolist()
    counts = ([str(row) for row in range(start, start + len(first))] for start in (0, 1))
    return table.iloc[:, 1:] if table.columns[0] == "column 1" and first in counts else table


def tabulate(rows: Rows, path: object, expect: Iterable[str]) -> pd.DataFrame:
    """The table in some rows, as `read_table` gives it, except that names may repeat."""
    lines, cells = _grid(rows, path)
    if not len(cells):
        raise Empty(f"{path} is empty.")
    top = _header_row(cells[:_HEADER_WITHIN_ROWS], set(map(name_key, expect)))
    header, body, body_lines = cells[top], cells[top + 1 :], lines[top + 1 :]
    if _ends_with_total(body):
        body, body_lines = body[:-1], body_lines[:-1]
    stray = _anywhere(body[:, np.flatnonzero(header != "")[-1] + 1 :], "")
    if stray.any():
        raise GenrcError(
            f"{path}, line {body_lines[stray.argmax()]} has more cells than the header on line "
            f"{lines[top]} has names. Name every column, and quote text that holds a separator."
        )
    columns = [at for at, name in enumerate(header) if name or any(body[:, at])]
    names = pd.Index([header[at] or f"column {at + 1}" for at in columns])
    kept = _anywhere(body, header)  # files joined end to end repeat their header
    index = pd.Index(body_lines[kept], name="line")
    return pd.DataFrame(body[kept][:, columns], index=index, columns=names, dtype=object)


def _grid(rows: Rows, path: object) -> tuple[Indices, Cells]:
    """The line numbers and trimmed cells of the rows that hold anything."""
    lines: list[int] = []
    widths: list[int] = []
    flat: list[str] = []
    widest = 0
    for line, row in rows:
        lines.append(line)
        widths.append(width := len(row))
        if width > widest or not len(lines) % _ROWS_BETWEEN_CHECKS:
            widest = max(widest, width)
            check_size(path, rows=len(lines), columns=widest, cells=len(lines) * widest)
        flat += map(trimmed, row)
    check_size(path, rows=len(lines), cells=len(lines) * widest)
    cells = np.full((len(lines), widest), "", dtype=object)
    cells[np.arange(widest) < np.array(widths)[:, None]] = np.fromiter(flat, object, len(flat))
    used = _anywhere(cells, "")
    return np.array(lines, dtype=np.intp)[used], cells[used]


@lru_cache(maxsize=2**17)
def trimmed(text: str) -> str:
    """A cell's text. Equal cells become one object, which keeps millions of rows small."""
    return unguarded(text.strip())


def _anywhere(cells: Cells, unlike: Cells | str) -> NDArray[np.bool_]:
    """Which rows differ from a row or a text in some cell. The first cell settles most."""
    differs = (cells[:, :1] != np.broadcast_to(unlike, cells.shape[1])[:1]).any(axis=1)
    differs[~differs] = (cells[~differs] != unlike).any(axis=1)
    return differs


def _ends_with_total(body: Cells) -> bool:
    """Whether the last row opens with "Total", and no other row does."""
    if len(body) < 2:
        return False
    column = body[:, (body[-1] != "").argmax()]
    is_total = name_key(column[-1]).rstrip(":") in {"total", "totals", "grandtotal", "sum"}
    return is_total and column[-1] not in column[:-1]


def _header_row(cells: Cells, expected: set[str]) -> int:
    """The first row with most expected names, or else the first that spans the table."""
    filled = cells != ""
    matches = [len(expected.intersection(map(name_key, row))) for row in cells]
    usual = np.flatnonzero(filled.mean(axis=0) >= 0.5)
    if max(matches) > 1:
        return matches.index(max(matches))
    # A first column of row numbers often has no name.
    spanning = filled[:, usual[1:]].all(axis=1)
    first = int(spanning.argmax())
    if spanning.any() and not any(map(NUMBER.fullmatch, compress(cells[first], filled[first]))):
        return first
    return int((filled.sum(axis=1) > len(usual) / 2).argmax())
