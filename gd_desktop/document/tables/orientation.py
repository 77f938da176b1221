"""Transposes a table that has one variable per row, as textbooks print it."""

import re
from collections.abc import Sequence
from itertools import takewhile

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.cell_parsing import (
    Cell,
    format_cell,
    is_missing,
    is_number,
    is_text,
    split_quantity,
)
from gd_desktop.document.tables.rows import Row

_MAX_VARIABLES = 8  # a printed table has a few rows; more rows are observations
_SYMBOL = re.compile(r"[xy]_?[\d₀-₉i]?", re.IGNORECASE)
_OBSERVATION_LABEL = re.compile(
    r"[A-Z]|\d+\w+|[월화수목금토일](요일)?"
    r"|(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*)"
)
_PROPER_NAME = re.compile(r"[A-ZÀ-Þ][a-zß-ÿ]+([ -][A-ZÀ-Þ][a-zß-ÿ.]*)*|[가-힣]{2,4}")
# A symbol, a unit in brackets, or a word that commonly names a variable.
_VARIABLE_NAME = re.compile(
    r"^[xy]\d?$|[(\[](?-i:(?![A-Z][a-z]{2})).+[)\]]"
    r"|\b(hour|time|score|marks|grade|exam|test|quiz|midterm|final|gpa|age|yield"
    r"|height|weight|mass|size|length|width|area|price|cost|sale|income|salary|profit|revenue|rate"
    r"|speed|distance|temp(erature)?|population|gdp|experience|math|physic|science|english)s?\b"
    r"|시간|점수|성적|고사|나이|^키$|무게|체중|길이|면적|가격|비용|매출|소득|온도|인구|국어|영어|수학|과학",
    re.IGNORECASE,
)
_RULER = re.compile(r"[-=:+ ]+")


def transpose_if_row_wise(
    file_name: str, rows: Sequence[Row], is_space_separated: bool
) -> list[Row] | None:
    """Return `rows` transposed if each is a name followed by its values, else None."""
    rows = [row for row in rows if row.filled_count > 2 and not row.is_comment]
    rows = [row for row in rows if not _RULER.fullmatch(row.text)]
    if not 2 <= len(rows) <= _MAX_VARIABLES:
        return None
    names, value_rows = zip(*(_split_name(row, is_space_separated) for row in rows), strict=True)
    if not all(map(is_text, names)) or len(set(names)) < len(names):
        return None
    count = len(value_rows[0])
    if any(len(values) != count for values in value_rows):
        return None
    kinds = [{_is_value(cell) for cell in values if not is_missing(cell)} for values in value_rows]
    # Rows that mix text and numbers at the same index are ordinary observations.
    if {True} not in kinds[1:] and (kinds[0] != {True} or {False} not in kinds):
        return None
    if sum(len(kind) > 1 for kind in kinds) > 1:
        return None
    first_values = [format_cell(cell) for cell in value_rows[0]]
    is_wide = count > len(rows) or all(map(_SYMBOL.fullmatch, names))
    has_labels = len(rows) > 2 and all(map(_OBSERVATION_LABEL.fullmatch, first_values))
    if has_labels or all(is_missing(cell) or _is_value(cell) for cell in first_values):
        if not is_wide:
            return None
    elif not 3 <= len(rows) <= count or any(map(_VARIABLE_NAME.search, first_values)):
        return None
    elif 2 * sum(bool(_VARIABLE_NAME.search(name)) for name in names[1:]) < len(names):
        if is_wide and all(map(_PROPER_NAME.fullmatch, first_values)):
            raise Refusal(
                "In {name}, the variables could be the columns ({columns}) or the rows ({rows}). "
                "Delete the first column if they are the columns, or the first row if not.",
                name=file_name,
                columns=", ".join(first_values[:3]),
                rows=", ".join(names[1:4]),
            )
        return None
    columns = [names, *zip(*value_rows, strict=True)]
    return [Row(line_number, cells) for line_number, cells in enumerate(columns, 1)]


def _is_value(cell: Cell) -> bool:
    return is_number(cell) or split_quantity(cell) is not None


def _split_name(row: Row, is_space_separated: bool) -> tuple[str, Sequence[Cell]]:
    """Return the name that starts `row`, and the cells after it."""
    start = next(index for index, cell in enumerate(row.cells) if cell != "")
    cells = row.cells[start : row.trimmed_width]
    length = 1
    if is_space_separated and row.has_number:
        length = max(1, len(list(takewhile(is_text, cells))))
    name = " ".join(map(format_cell, cells[:length]))
    if match := re.fullmatch(r"(.+?)\s*[:=]\s*(\S+)", name):  # x: 1, 2, 3
        return match[1], [match[2], *cells[length:]]
    return name.rstrip(":= "), cells[length:]
