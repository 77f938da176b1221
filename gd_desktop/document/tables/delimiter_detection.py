"""Splits lines into cells, and detects the separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.cell_parsing import (
    format_cell,
    is_text,
    normalize_cell_text,
    split_quantity,
)
from gd_desktop.document.tables.rows import Row

SPACES = " "
WIDE_SPACES = "  "  # aligned columns, whose headings and labels may contain single spaces
_DELIMITERS = ("\t", ";", ",", "|")
_WHITESPACE_CELL_PATTERNS = {
    SPACES: re.compile(r'"[^"]*"[^ \t\n\u3000]*|[^ \t\n\u3000]+'),
    WIDE_SPACES: re.compile(r'"[^"]*"\S*|\S+(?: \S+)*'),
}
_MAX_SCORED_LENGTH = 10_000  # characters per line; covers 200 columns of full-precision floats


def is_whitespace(separator: str) -> bool:
    return separator in _WHITESPACE_CELL_PATTERNS


def detect_separator(name: str, lines: Sequence[str]) -> str:
    """Return the separator that splits `lines` into rows of equal width with the most values."""
    lines = [line[:_MAX_SCORED_LENGTH] for line in lines if line.strip() and line[0] != "#"]
    text = "".join(lines)
    candidates = [option for option in (*_DELIMITERS, SPACES, WIDE_SPACES) if option in text]
    splits = {separator: _split_each_line(lines, separator) for separator in candidates}
    scores = {separator: _score_rows(rows) for separator, rows in splits.items()}
    best = max(scores, key=scores.__getitem__, default=",")
    if not scores.get(best):
        return ","
    # Commas and spaces also occur inside numbers, so only they can tie with another separator.
    for separator in candidates:
        if best in (",", SPACES) and scores[separator] == scores[best]:
            _check_same_values(name, splits[best], splits[separator])
    return best


def split_lines(
    name: str, lines: Sequence[str], separator: str, first_line_number: int
) -> Iterator[Row]:
    if is_whitespace(separator):
        for line_number, line in enumerate(lines, first_line_number):
            cells = _WHITESPACE_CELL_PATTERNS[separator].findall(line)
            yield Row(line_number, [normalize_cell_text(cell.strip('"')) for cell in cells])
        return
    # The appended empty line yields an empty row unless it is inside an unclosed quote.
    reader = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True)
    line_number = first_line_number
    try:
        for cells in reader:
            if reader.line_num > len(lines):
                if cells:
                    break
                return
            yield Row(line_number, [normalize_cell_text(cell) for cell in cells])
            line_number = first_line_number + reader.line_num
    except csv.Error:
        pass
    raise Refusal(
        "Line {line} of {name} has a quote that is never closed, or a cell too long to read.",
        line=line_number,
        name=name,
    )


def _split_each_line(lines: Sequence[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    for index, line in enumerate(lines):
        try:
            rows += split_lines("", [line], separator, index)
        except Refusal:  # a multi-line cell, or the wrong separator
            rows.append(Row(index, []))
    return rows


def _score_rows(rows: Sequence[Row]) -> float:
    data_rows = [row for row in rows if row.has_number] or rows
    widths = Counter(len(row.cells) for row in data_rows if row.cells).most_common(1)
    if not widths or widths[0][0] < 2:
        return 0
    return sum(_score_row(row) * (1 + (len(row.cells) == widths[0][0])) for row in rows)


def _score_row(row: Row) -> float:
    """Return 1 plus the fraction of values, with a penalty for text that contains a delimiter."""
    if len(row.cells) < 2 or not row.filled_count:
        return 0
    texts = [format_cell(cell) for cell in row.cells if is_text(cell) and not split_quantity(cell)]
    unsplit_count = sum(any(delimiter in text for delimiter in _DELIMITERS) for text in texts)
    return 2 - (len(texts) + unsplit_count / 2) / row.filled_count


def _check_same_values(name: str, rows: Sequence[Row], other_rows: Sequence[Row]) -> None:
    for pair in zip(rows, other_rows, strict=True):
        first, second = (
            " | ".join(format_cell(cell).strip(",") for cell in row.cells if cell != "")
            for row in pair
        )
        if first != second and not any(is_text(cell) for row in pair for cell in row.cells):
            raise Refusal(
                "The separator of {name} is ambiguous: a line could be “{first}” or “{second}”. "
                "Add a header, or separate the columns with tabs.",
                name=name,
                first=first,
                second=second,
            )
