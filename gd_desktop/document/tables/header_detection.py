"""Finds the header and the first data row among the first rows of a file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.cell_parsing import (
    Cell,
    find_shared_unit,
    format_cell,
    is_missing,
    is_text,
    normalize_unit,
    parse_number,
    split_quantity,
)
from gd_desktop.document.tables.limits import check_shape
from gd_desktop.document.tables.rows import NoRowsError, Row

_PERIOD = re.compile(r"(19\d\d|20\d\d|2100)(\.(0?[1-9]|1[0-2]))?")  # 2020, or 2020.01 for a month
_MAX_YEAR_STEP = 50  # between the years of adjacent headings, as in 1950, 2000
_MAX_REGULAR_YEAR_STEP = 10  # yearly to decennial statistics
_UNIT_OR_RULER = re.compile(
    r"\(.*\)|\[.*\]|[-=:_+ ]*|[%$€₩℃]|°[CF]?"
    r"|units?|단위|[kcmµ]?(m[23²³]?|g|s|l)(/\w+)?|min|h|원|명|점"
)


@dataclass(frozen=True)
class Layout:
    headings: tuple[str, ...] | None
    first_line_number: int
    width: int
    numeric_indices: tuple[int, ...]


def detect_layout(name: str, head_rows: Sequence[Row], separator: str | None) -> Layout:
    """Return the layout of the table in `head_rows`. `separator` is None for a workbook."""
    rows = [row for row in head_rows if row.filled_count]
    if not rows:
        raise NoRowsError(name)
    check_shape(name, columns=max(row.filled_count for row in rows))
    rows = _strip_shared_units(rows)
    numeric_indices = _find_numeric_indices(rows)
    headings, body = _split_header(name, rows, numeric_indices)
    if not body:
        raise NoRowsError(name)
    data_rows = [row for row in body if row.has_number] or body
    width = Counter(len(row.cells) for row in data_rows).most_common(1)[0][0]
    if headings is not None:
        if len(headings) == width - 1 and separator != "," and data_rows[0].trimmed_width == width:
            headings.insert(0, "")  # R and pandas write no heading for the row names
        if separator == ",":
            width = len(headings)  # more cells than headings means an unquoted comma
        width = max(width, len(headings))
        headings += [""] * (width - len(headings))
    numeric = tuple(index for index in numeric_indices if index < width)
    return Layout(tuple(headings) if headings else None, body[0].line_number, width, numeric)


def _strip_shared_units(rows: Sequence[Row]) -> list[Row]:
    """Return `rows` with "50 kg" replaced by "50" in each column that shares that unit."""
    stripped = [list(row.cells) for row in rows]
    for index in range(max(row.trimmed_width for row in rows)):
        quantities = [split_quantity(row.get_cell(index)) for row in rows]
        units = [(quantity[1], 1) for quantity in quantities if quantity]
        if len(units) > 1 and (unit := find_shared_unit(units)):
            for cells, quantity in zip(stripped, quantities, strict=True):
                if quantity and normalize_unit(quantity[1]) == unit:
                    cells[index] = quantity[0]
    return [Row(row.line_number, cells) for row, cells in zip(rows, stripped, strict=True)]


def _split_header(
    name: str, rows: list[Row], numeric_indices: Sequence[int]
) -> tuple[list[str] | None, list[Row]]:
    """Return the headings, if any, and the data rows. Titles above them are dropped."""
    counts = sorted(row.filled_count for row in rows if row.has_number or not numeric_indices)
    width = counts[len(counts) * 3 // 4]
    if not numeric_indices:
        start = next(index for index, row in enumerate(rows) if row.filled_count >= width)
        return _format_cells(rows[start]), rows[start + 1 :]

    is_data = [_is_data_row(row, numeric_indices) for row in rows]
    full_rows = [i for i, row in enumerate(rows) if is_data[i] and 2 * row.filled_count > width]
    start, second = [*full_rows, len(rows), len(rows)][:2]
    candidates = [i for i in range(second) if _could_be_header(rows[i], numeric_indices, width)]
    if start < len(rows) and not any(_is_full_header(row, numeric_indices) for row in rows[:start]):
        if start + 1 in candidates and _is_period_row(rows[start], numeric_indices):
            start = second  # the top level of a multi-row header
        elif _has_numeric_headings(name, rows[start], rows[start + 1 :], numeric_indices):
            return _format_cells(rows[start]), rows[start + 1 :]
    candidates = [index for index in candidates if index < start]
    if not candidates:
        while start and is_data[start - 1]:
            start -= 1
        return None, rows[start:]
    # Of rows with equally many text cells, the last is the header.
    header = max(
        candidates, key=lambda i: (not _is_units_row(rows[i]), sum(map(is_text, rows[i].cells)), i)
    )
    first = header + 1
    while first < start and not rows[first].has_number and not _is_missing_row(rows[first]):
        first += 1
    levels = [row for row in rows[:first] if row.filled_count > 1 and not _is_units_row(row)]
    return _build_headings(rows[header], levels, numeric_indices), rows[first:]


def _format_cells(row: Row) -> list[str]:
    return [format_cell(cell) for cell in row.cells]


def _build_headings(
    header: Row, levels: Sequence[Row], numeric_indices: Sequence[int]
) -> list[str]:
    """Return the cells of `header`. If they repeat, join all the header `levels`: "2020 price"."""
    headings = _format_cells(header)
    names = [header.get_cell(index) for index in numeric_indices if header.get_cell(index) != ""]
    is_unique = len(set(names)) == len(names)
    parts: list[list[str]] = [[] for _ in headings]
    for level in levels:
        cells = _format_cells(level)
        if len(cells) != len(headings):
            continue
        if level is not header:  # a merged cell is empty after its first column
            for index in range(1, len(cells)):
                cells[index] = cells[index] or cells[index - 1]
        varies = len({cells[index] for index in numeric_indices if index < len(cells)}) > 1
        for index, cell in enumerate(cells):
            fills_blank = not headings[index] and not parts[index] and level.cells[index] != ""
            if level is header or (varies and not is_unique) or (fills_blank and is_text(cell)):
                parts[index].append(cell)
    joined = (" ".join(dict.fromkeys(filter(None, part))) for part in parts)
    return [text or heading for text, heading in zip(joined, headings, strict=True)]


def _find_numeric_indices(rows: Sequence[Row]) -> list[int]:
    data_rows = [row for row in rows if row.has_number]
    margins: Counter[int] = Counter()  # the number cells minus the text cells of each column
    for row in data_rows[len(data_rows) // 4 :]:  # the first rows may be titles with numbers
        for index, cell in enumerate(row.cells):
            if not is_missing(cell):
                margins[index] += -1 if is_text(cell) else 1
    return sorted(index for index, margin in margins.items() if margin >= 0)


def _get_present_cells(row: Row, indices: Sequence[int]) -> list[Cell]:
    return [cell for index in indices if not is_missing(cell := row.get_cell(index))]


def _is_data_row(row: Row, numeric_indices: Sequence[int]) -> bool:
    """Return whether most cells of `row` at `numeric_indices` are numbers."""
    text_flags = [is_text(cell) for cell in _get_present_cells(row, numeric_indices)]
    return bool(text_flags) and 2 * sum(text_flags) + text_flags[0] <= len(text_flags)


def _could_be_header(row: Row, numeric_indices: Sequence[int], width: int) -> bool:
    has_heading = any(is_text(row.get_cell(index)) for index in numeric_indices)
    is_title = width > 1 and row.trimmed_width == 1
    return has_heading and not is_title and 2 * row.filled_count >= width


def _is_full_header(row: Row, numeric_indices: Sequence[int]) -> bool:
    return row.filled_count > 1 and all(is_text(row.get_cell(index)) for index in numeric_indices)


def _is_units_row(row: Row) -> bool:
    """Return whether `row` has units or a ruler. Single letters alone are headings."""
    texts = _format_cells(row)
    match_count = sum(bool(_UNIT_OR_RULER.fullmatch(text)) for text in texts if text)
    return 2 * match_count > row.filled_count and any(len(text) > 1 for text in texts)


def _is_missing_row(row: Row) -> bool:
    """Return whether `row` has only missing values. Dashes alone are a ruler or "no unit"."""
    return all(map(is_missing, row.cells)) and any(text.strip("-") for text in _format_cells(row))


def _is_period_row(row: Row, numeric_indices: Sequence[int]) -> bool:
    numbers = [cell for cell in _get_present_cells(row, numeric_indices) if not is_text(cell)]
    return bool(numbers) and all(_PERIOD.fullmatch(format_cell(cell)) for cell in numbers)


def parse_year_headings(row: Row) -> list[float]:
    """Return the numbers of `row` if they could be headings: years in order, else []."""
    if not _PERIOD.fullmatch(format_cell(row.get_cell(row.trimmed_width - 1))):
        return []
    years = _parse_cells(row, range(len(row.cells)))
    steps = [later - earlier for earlier, later in pairwise(years.values())]
    is_monotonic = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    is_header = is_monotonic and all(abs(step) <= _MAX_YEAR_STEP for step in steps)
    return list(years.values()) if is_header and _is_period_row(row, list(years)) else []


def _has_numeric_headings(
    name: str, row: Row, body: Sequence[Row], numeric_indices: Sequence[int]
) -> bool:
    """Return whether `row` has years, or the 0, 1, 2 that pandas writes, as headings of `body`."""
    numbers = _parse_cells(row, numeric_indices)
    if len(numbers) < 2 or len(set(numbers.values())) < len(numbers):
        return False
    if _is_period_row(row, numeric_indices):
        return _has_year_headings(name, row, body, numbers, len(numbers) < len(numeric_indices))
    if row.text.split() != list(map(str, range(row.filled_count))):
        return False
    first_column = [parse_number(other.get_cell(numeric_indices[0])) or 0 for other in body]
    fraction_count = sum(value % 1 > 0 for value in first_column)
    return row.get_cell(0) == "" or (len(numbers) > 2 and 2 * fraction_count > len(body))


def _has_year_headings(
    name: str, row: Row, body: Sequence[Row], years: dict[int, float], has_text_heading: bool
) -> bool:
    steps = [later - earlier for earlier, later in pairwise(years.values())]
    max_step = max(map(abs, steps))
    if min(steps) < 0 < max(steps) or max_step > _MAX_YEAR_STEP:
        return False
    values = [value for other in body for value in _parse_cells(other, list(years)).values()]
    if 2 * sum(1900 <= value <= 2100 for value in values) >= len(values):
        return False  # the columns hold years
    # Values within a factor of 2 of a year make the row a plausible observation.
    if has_text_heading or not any(1000 <= value <= 4000 for value in values):
        return True
    if max_step > _MAX_REGULAR_YEAR_STEP:
        return False
    if len(years) > 2 or is_text(row.get_cell(0)):
        return True
    raise Refusal(
        "Line {line} of {name}, “{text}”, could be a header of years or a row of data. "
        "Start the file with a header of names.",
        line=row.line_number,
        name=name,
        text=row.text,
    )


def _parse_cells(row: Row, indices: Sequence[int]) -> dict[int, float]:
    """Return the numbers of `row` at `indices`, by index."""
    numbers = {index: parse_number(row.get_cell(index)) for index in indices}
    return {index: number for index, number in numbers.items() if number is not None}
