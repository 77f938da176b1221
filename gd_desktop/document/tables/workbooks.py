"""Reads a sheet of an XLSX, XLS or ODS workbook."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import batched, islice
from typing import TYPE_CHECKING

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.cell_parsing import Cell, normalize_cell_text
from gd_desktop.document.tables.rows import HEAD_ROW_COUNT, NoRowsError, Row
from gd_desktop.document.tables.table import Table
from gd_desktop.document.tables.table_builder import TableBuilder, build_table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_PROGRESS_INTERVAL_ROWS = 2_000


def read_workbook(name: str, content: bytes, sheet: str | None) -> Table:
    """Return the table in `sheet` of the workbook `content`, or in its first sheet with data."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            entries = workbook.sheets_metadata
            metadata = [entry for entry in entries if entry.typ == SheetTypeEnum.WorkSheet]
            sheet_names = tuple(entry.name for entry in metadata)
            metadata.sort(key=lambda entry: entry.visible != SheetVisibleEnum.Visible)
            candidates = [entry.name for entry in metadata]
            if sheet is not None:
                candidates = [_find_sheet(name, sheet_names, sheet)]
            fallback = None
            for sheet_name in candidates:
                with suppress(NoRowsError):
                    worksheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
                    table = _read_sheet(name, worksheet)
                    table = replace(table, sheet=sheet_name, sheets=sheet_names)
                    if _has_data(table):
                        return table
                    fallback = fallback or table
    except CalamineError:
        raise Refusal(
            "{name} cannot be read as a workbook. It may be damaged, or locked by a password.",
            name=name,
        ) from None
    if fallback is not None:
        return fallback
    raise Refusal(
        "{name} has no rows of data in {candidates}. Its sheets are {sheets}.",
        name=name,
        candidates=", ".join(candidates),
        sheets=", ".join(sheet_names),
    )


def _find_sheet(name: str, sheet_names: tuple[str, ...], requested: str) -> str:
    for sheet_name in sheet_names:  # sheet names are unique ignoring case
        if normalize_cell_text(sheet_name).casefold() == normalize_cell_text(requested).casefold():
            return sheet_name
    raise Refusal(
        "{name} has no sheet “{requested}”. Its sheets are {sheets}.",
        name=name,
        requested=requested,
        sheets=", ".join(sheet_names),
    )


def _has_data(table: Table) -> bool:
    """Return False for a cover sheet or a sheet of notes."""
    has_numbers = any(not column.labels for column in table.columns)
    return has_numbers and len(table.columns) > 1 and table.row_count > 1


def _read_sheet(name: str, worksheet: CalamineSheet) -> Table:
    if not worksheet.height:
        raise NoRowsError(name)
    head_rows = list(islice(_iter_filled_rows(worksheet), HEAD_ROW_COUNT))

    def add_remaining_rows(builder: TableBuilder) -> None:
        if len(head_rows) == HEAD_ROW_COUNT:
            rows = islice(_iter_filled_rows(worksheet), HEAD_ROW_COUNT, None)
            for batch in batched(rows, _PROGRESS_INTERVAL_ROWS, strict=False):
                builder.add_rows(batch, min(1.0, batch[0].line_number / worksheet.height))

    return build_table(name, head_rows, None, add_remaining_rows)


def _iter_filled_rows(worksheet: CalamineSheet) -> Iterator[Row]:
    for line_number, values in enumerate(worksheet.iter_rows(), 1):
        if values.count("") == len(values):  # one distant cell can add a million blank rows
            if not line_number % _PROGRESS_INTERVAL_ROWS:
                check_cancelled(min(1.0, line_number / worksheet.height))
        elif (row := Row(line_number, list(map(_convert_cell, values)))).filled_count:
            yield row


def _convert_cell(value: object) -> Cell:
    if isinstance(value, bool):
        return str(value).upper()  # as the spreadsheet displays it
    if isinstance(value, int | float):
        return float(value) if math.isfinite(value) else ""
    return normalize_cell_text(str(value))
