"""Finds where the first table of a file ends and a second one starts."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.tables.cell_parsing import (
    format_cell,
    is_number,
    is_text,
    parse_number,
    split_quantity,
)
from gd_desktop.document.tables.header_detection import parse_year_headings
from gd_desktop.document.tables.rows import HEAD_ROW_COUNT, Row

# Metadata above a header is a few rows such as "Year,2024", with no header of its own.
_MIN_ROWS_WITH_TWO_NUMBERS = 2
_MAX_METADATA_ROWS = 20
_RECENT_ROW_COUNT = 20  # enough to show whether the data has values near a year
_PAGE_NUMBER = re.compile(r"\W*(page|페이지)\W*\d.*", re.IGNORECASE)


class FirstTableFilter:
    """Passes rows through until a new header follows the data."""

    def __init__(self, name: str) -> None:
        self.note: Message | None = None  # set once a second table is found
        self.pending_rows: list[Row] = []  # the next data row shows whether they include a header
        self._name = name
        self._preamble: set[str] = set()
        self._data_row_count = self._two_number_row_count = 0
        self._recent_rows: deque[Row] = deque(maxlen=_RECENT_ROW_COUNT)
        self._first_headings: set[str] = set()  # of each header row; empty without a header

    def filter_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the non-empty `rows` of the first table, except those still in `pending_rows`."""
        for row in rows:
            if not row.filled_count:
                continue
            has_number = row.has_number or any(map(split_quantity, row.cells))
            if not self._has_table():
                self._preamble.add(row.text.casefold())
                is_year_header = not self._first_headings and len(parse_year_headings(row)) > 1
                if is_year_header or (not has_number and row.filled_count > 1):
                    self._first_headings.add(format_cell(row.cells[0]).casefold())
                    yield row
                    continue
                self._data_row_count += has_number
                if self._first_headings or not is_text(row.cells[0]):
                    self._two_number_row_count += sum(map(is_number, row.cells)) > 1
            elif not has_number or (row.filled_count == 1 and is_text(row.cells[0])):
                self.pending_rows.append(row)
                if len(self.pending_rows) > HEAD_ROW_COUNT:
                    yield self.pending_rows.pop(0)
                continue
            elif self._is_year_header(row):
                if row.text.casefold() not in self._preamble or self._has_new_title():
                    self._end_table(row, [*self.pending_rows, row][0])
                    return
                continue  # a repeated header
            elif self.pending_rows:
                if self._starts_second_table(row):
                    return
                yield from self.flush_rows()
            self._recent_rows.append(row)
            yield row

    def flush_rows(self) -> list[Row]:
        """Return and clear `pending_rows`."""
        rows, self.pending_rows = self.pending_rows, []
        return rows

    def _has_table(self) -> bool:
        has_numeric_rows = self._two_number_row_count >= _MIN_ROWS_WITH_TWO_NUMBERS
        return has_numeric_rows or self._data_row_count > _MAX_METADATA_ROWS

    def _is_new(self, row: Row) -> bool:
        return row.text.casefold() not in self._preamble and not _PAGE_NUMBER.fullmatch(row.text)

    def _has_new_title(self) -> bool:
        return any(self._is_new(row) and not row.is_comment for row in self.pending_rows)

    def _repeats_first_heading(self, row: Row) -> bool:
        return format_cell(row.cells[0]).casefold() in self._first_headings

    def _is_year_header(self, row: Row) -> bool:
        """Return whether `row` is a header such as "city,2021,2022". Raise a `Refusal` on a tie."""
        if not (years := parse_year_headings(row)):
            return False
        recent, has_name = self._recent_rows, is_text(row.cells[0])
        if has_name and self._repeats_first_heading(row):
            return True
        previous_gap = recent[-1].line_number - recent[-2].line_number
        is_separated = row.line_number - recent[-1].line_number > previous_gap
        if len(years) < 2 or (not is_separated and _has_year_like_value([recent[-1]])):
            return False
        year_count = sum(1900 <= value <= 2100 for value in _parse_numbers(recent))
        if 2 * year_count >= len(years) * len(recent):
            return False  # the columns hold years
        is_plausible = _has_year_like_value(recent)
        if not is_plausible and (is_separated or not self._is_new(row)):
            return True
        if is_separated or (has_name and not is_plausible):
            raise Refusal(
                "Line {line} of {name}, “{text}”, could be the header of a second table or a row "
                "of data. Delete the second table, or make this the first row of data.",
                line=row.line_number,
                name=self._name,
                text=row.text,
            )
        return False

    def _starts_second_table(self, data_row: Row) -> bool:
        """Return whether `pending_rows` has a new title or header for `data_row`."""
        rows = [row for row in self.pending_rows if not row.is_comment]
        header = next((row for row in rows if _is_header_of(row, data_row)), None)
        if header is None:
            return False
        new_rows = [
            row
            for row in rows[: rows.index(header) + 1]
            if self._is_new(row)
            and (row is header or row.filled_count == 1 or len(row.cells) != len(header.cells))
        ]
        if not new_rows:
            return False  # a repeated header, as in concatenated files
        is_observation = is_text(data_row.cells[0]) and not self._repeats_first_heading(header)
        is_adjacent = header.line_number <= self._recent_rows[-1].line_number + 1
        if is_adjacent and (is_observation or sum(map(is_number, data_row.cells)) < 2):
            return False  # text in place of numbers, as in "Kim,absent,sick"
        self._end_table(header, new_rows[0])
        return True

    def _end_table(self, header: Row, first_row: Row) -> None:
        """Exclude a second table from `first_row` on, unless its `header` is adjacent to data."""
        if header.line_number <= self._recent_rows[-1].line_number + 1:
            raise Refusal(
                "Line {line} of {name}, “{text}”, could be the header of a second table or a row "
                "of data. Delete it, or put a blank line before a second table.",
                line=header.line_number,
                name=self._name,
                text=header.text,
            )
        line = first_row.line_number
        self.note = Message(
            "A second table starts at line {line} (“{text}”) and was left out.",
            line=line,
            text=first_row.text[:60],
        )
        self.pending_rows = [row for row in self.pending_rows if row.line_number < line]


def _parse_numbers(rows: Iterable[Row]) -> list[float]:
    return [number for row in rows for number in map(parse_number, row.cells) if number is not None]


def _has_year_like_value(rows: Iterable[Row]) -> bool:
    """Return whether the range of the numbers in `rows` comes within a factor of 2 of 2000."""
    values = _parse_numbers(rows)
    return bool(values) and min(values) <= 4000 and max(values) >= 1000


def _is_header_of(row: Row, data_row: Row) -> bool:
    """Return whether `row` has a distinct name above each number of `data_row`."""
    names = [row.get_cell(index) for index, cell in enumerate(data_row.cells) if is_number(cell)]
    if names[:1] == [""] and row.get_cell(0) == "":
        names = names[1:]  # an unnamed index column
    is_named = bool(names) and all(map(is_text, names)) and len(set(names)) == len(names)
    return is_named and row.filled_count > 1
