"""Accumulates rows, in batches, into a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from gd_desktop.core.common.array_types import BoolArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Message, Refusal, create_plural_message
from gd_desktop.document.tables.boundaries import FirstTableFilter
from gd_desktop.document.tables.cell_parsing import Cell, DecimalMark, format_cell, is_text
from gd_desktop.document.tables.column_builder import ColumnBuilder, merge_label_variants
from gd_desktop.document.tables.decimal_marks import (
    DecimalEvidence,
    check_no_tie,
    choose_decimal_marks,
)
from gd_desktop.document.tables.delimiter_detection import is_whitespace
from gd_desktop.document.tables.header_detection import detect_layout
from gd_desktop.document.tables.limits import MAX_ROWS, check_shape, join_truncated
from gd_desktop.document.tables.orientation import transpose_if_row_wise
from gd_desktop.document.tables.rows import HEAD_ROW_COUNT, NoRowsError, Row
from gd_desktop.document.tables.summary_rows import find_summary_rows
from gd_desktop.document.tables.table import Column, Table, make_names_unique

_BATCH_CELL_COUNT = 10_000  # a few milliseconds between cancellation checks
_MAX_LISTED_LABELS = 5


def build_table(
    name: str,
    head_rows: Sequence[Row],
    separator: str | None,
    add_remaining_rows: Callable[[TableBuilder], None],
) -> Table:
    """Return the table that starts with `head_rows`. `separator` is None for a workbook.

    The decimal marks are estimated from `head_rows`. If the whole file gives others, it is parsed
    again, with a second call of `add_remaining_rows`.
    """

    def parse_rows(decimal_marks: Sequence[DecimalMark | None] | None) -> TableBuilder:
        builder = TableBuilder(name, head_rows, separator, decimal_marks)
        add_remaining_rows(builder)
        builder.close()
        return builder

    builder = parse_rows(None)
    marks = choose_decimal_marks([column.evidence for column in builder.columns], separator)
    needs_reparse = False
    for index, (column, mark) in enumerate(zip(builder.columns, marks, strict=True)):
        if mark is None and column.is_mostly_numeric:
            heading = builder.layout.headings and builder.layout.headings[index]
            check_no_tie(name, heading or str(index + 1), column.evidence)
        elif mark not in (None, column.decimal_mark) and column.evidence.ambiguous_cells:
            needs_reparse = True
    return (parse_rows(marks) if needs_reparse else builder).build()


class TableBuilder:
    def __init__(
        self,
        name: str,
        head_rows: Sequence[Row],
        separator: str | None,
        decimal_marks: Sequence[DecimalMark | None] | None,
    ) -> None:
        self.name = name
        self.row_filter = FirstTableFilter(name)
        self._is_space_separated = separator is not None and is_whitespace(separator)
        self._notes: list[Message] = []
        self._row_count = 0
        if rows := transpose_if_row_wise(name, head_rows, self._is_space_separated):
            self._notes.append(Message("Each row of the file was read as one variable."))
        else:
            rows = list(self.row_filter.filter_rows(head_rows))
        self.layout = detect_layout(name, rows, separator)
        rows = [row for row in rows if row.line_number >= self.layout.first_line_number]
        if decimal_marks is None:
            evidence = [DecimalEvidence() for _ in range(self.layout.width)]
            for index, column_evidence in enumerate(evidence):
                column_evidence.add_cells(row.get_cell(index) for row in rows)
            decimal_marks = choose_decimal_marks(evidence, separator)
        self.has_decimal_marks = None not in decimal_marks
        self.columns = [ColumnBuilder(mark or ".") for mark in decimal_marks]
        self._append_rows(rows)

    @property
    def is_complete(self) -> bool:
        """Whether a second table has started, so that no more rows are accepted."""
        return self.row_filter.note is not None

    def add_rows(self, rows: Iterable[Row], progress: float | None = None) -> None:
        if not self.is_complete:
            self._append_rows(self.row_filter.filter_rows(rows), progress)

    def increase_row_count(self, count: int) -> None:
        self._row_count += count
        if self._row_count > MAX_ROWS + HEAD_ROW_COUNT:  # `build` checks the exact count
            check_shape(self.name, rows=self._row_count)

    def close(self) -> None:
        self._append_rows(self.row_filter.flush_rows())
        for column in self.columns:
            column.close()
            check_cancelled(1.0)

    def build(self) -> Table:
        is_excluded = self._find_repeated_headers() | self._find_remarks()
        summaries = find_summary_rows(self.columns, is_excluded)
        is_excluded[list(summaries)] = True
        if is_excluded.all():
            raise NoRowsError(self.name)
        rows = ~is_excluded if is_excluded.any() else slice(None)
        headings, columns, units = [], [], []
        for heading in self.layout.headings or [""] * self.layout.width:
            builder = self.columns.pop(0)  # frees its buffers
            column = builder.build_column(rows)
            if heading or not np.isnan(column.values).all():
                headings.append(heading)
                columns.append(column)
                units.append(None if column.labels else builder.unit)
            check_cancelled(1.0)
        if not columns:
            raise NoRowsError(self.name)
        check_shape(self.name, rows=len(columns[0].values), columns=len(columns))
        names = _build_names(headings, columns[0])
        notes = [*self._notes, *filter(None, [self.row_filter.note, _describe_rows(summaries)])]
        for index, (name, unit) in enumerate(zip(names, units, strict=True)):
            columns[index], merge_notes = merge_label_variants(replace(columns[index], name=name))
            notes += merge_notes
            if unit:
                notes.append(Message("The unit of {column} is {unit}.", column=name, unit=unit))
        return Table(self.name, tuple(columns), notes=tuple(notes))

    def _append_rows(self, rows: Iterable[Row], progress: float | None = None) -> None:
        for batch in batched(rows, _BATCH_CELL_COUNT // self.layout.width + 1, strict=False):
            cell_columns = zip(*map(self._fit_to_width, batch), strict=True)
            for column, cells in zip(self.columns, cell_columns, strict=True):
                column.add_cells(cells)
            self.increase_row_count(len(batch))
            check_cancelled(progress)

    def _fit_to_width(self, row: Row) -> Sequence[Cell]:
        width = self.layout.width
        if len(row.cells) == width:
            return row.cells
        is_ambiguous = self._is_space_separated and len(row.cells) < width
        if row.trimmed_width <= width and not is_ambiguous:
            return [row.get_cell(index) for index in range(width)]
        if row.is_comment or (not row.has_number and (not is_ambiguous or is_text(row.cells[0]))):
            return [row.text, *[""] * (width - 1)]  # a remark, which `_find_remarks` excludes
        if is_ambiguous:  # spaces cannot represent an empty cell
            raise Refusal(
                "Line {line} of {name} has {count} of {width} values: “{text}”. "
                "Write NA for a missing value, and put quotes around a name that holds a space.",
                line=row.line_number,
                name=self.name,
                count=len(row.cells),
                width=width,
                text=row.text,
            )
        raise Refusal(
            "Line {line} of {name} has {count} cells where {width} are expected; “{text}” is "
            "left over. Put quotes around a value that holds the separator.",
            line=row.line_number,
            name=self.name,
            count=row.trimmed_width,
            width=width,
            text=format_cell(row.cells[row.trimmed_width - 1]),
        )

    def _find_repeated_headers(self) -> BoolArray:
        """Return a mask of copies of the header, as in concatenated files and printed pages."""
        pairs = zip(self.columns, self.layout.headings or (), strict=False)
        named = [(column, heading) for column, heading in pairs if heading]
        if not named or any(heading not in column.labels for column, heading in named):
            return np.zeros(self._row_count, dtype=bool)
        matches = [column.codes == column.labels[heading] for column, heading in named]
        return np.asarray(np.all(matches, axis=0))

    def _find_remarks(self) -> BoolArray:
        """Return a mask of text-only rows that follow the data or start in a numeric column."""
        is_remark, has_number = np.zeros((2, self._row_count), dtype=bool)
        if not any(column.labels for column in self.columns):
            return is_remark
        for column in self.columns:
            has_number |= ~np.isnan(column.numbers)
            check_cancelled(1.0)
        if not has_number.any():
            return is_remark
        first = next(column for column in self.columns if column.labels or column.is_mostly_numeric)
        starts_with_text = ~has_number & first.has_label
        if np.count_nonzero(~np.isnan(first.numbers)) > np.count_nonzero(starts_with_text):
            return np.asarray(starts_with_text)
        end = np.flatnonzero(has_number)[-1] + 1
        is_remark[end:] = starts_with_text[end:]
        return is_remark


def _describe_rows(summaries: dict[int, str]) -> Message | None:
    """Return a note that lists the labels of `summaries`, or None if it is empty."""
    if not summaries:
        return None
    labels = list(dict.fromkeys(summaries[index] for index in sorted(summaries)))
    return create_plural_message(
        "{n} row that summarizes other rows was left out ({labels}).",
        "{n} rows that summarize other rows were left out ({labels}).",
        len(summaries),
        labels=join_truncated(labels, _MAX_LISTED_LABELS),
    )


def _build_names(headings: Sequence[str], first_column: Column) -> list[str]:
    if not any(headings):
        count = len(headings)
        return [*(["x"] if count == 2 else (f"x{index}" for index in range(1, count))), "y"]
    is_index = not (headings[0] or first_column.labels or (first_column.values % 1 > 0).any())
    return make_names_unique(["#", *headings[1:]] if is_index else headings)
