"""The fast path for long files: pandas splits a block of lines and parses its plain numbers."""

import io
import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.document.tables.cell_parsing import DASHES, MISSING_MARKERS
from gd_desktop.document.tables.delimiter_detection import SPACES, WIDE_SPACES
from gd_desktop.document.tables.table_builder import TableBuilder

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_NUMERIC_NA_VALUES = sorted({*MISSING_MARKERS, *map(str.upper, MISSING_MARKERS), "NaN"})
_TEXT_NA_VALUES = sorted(set(_NUMERIC_NA_VALUES) - DASHES)  # "-" can be a class beside "+"
# A blank line or a title, then within two lines a row whose only numbers are years.
_YEAR_HEADER = re.compile(rb"\n[^\d\n]*\n(?:.*\n)?[^\d\n]*(?:(?:19|20)\d\d[\d.]*+[^\w\n]*+)+\n")


def parse_block(block: bytes, separator: str, builder: TableBuilder) -> DataFrame | None:
    """Return the rows of `block`, or None if it has irregular rows that need the slow path.

    It reads only the immutable settings of `builder`, so it can run on any thread.
    """
    import pandas as pd

    if separator == WIDE_SPACES:
        return None
    marks = [column.decimal_mark for column in builder.columns]
    numeric_indices = builder.layout.numeric_indices
    decimal_mark = "." if separator == "," else Counter(marks).most_common(1)[0][0]
    na_values: dict[Any, list[str]] = {
        index: _NUMERIC_NA_VALUES if index in numeric_indices else _TEXT_NA_VALUES
        for index in range(len(marks))
    }

    def parse_csv(text_indices: Iterable[int]) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(block),
            sep=r"\s+" if separator == SPACES else separator,
            header=None,
            decimal=decimal_mark,
            dtype=dict.fromkeys(text_indices, object) or None,
            na_values=na_values,
            keep_default_na=False,
            skipinitialspace=b" " in block,
            low_memory=False,
        )

    def needs_text(column: Series) -> bool:
        if column.dtype.kind == "f":  # the text shows whether 1.100 is a fraction
            return not builder.has_decimal_marks and b"." in block
        # pandas converts "true" to True, which would split one class in two.
        return column.dtype.kind not in "iu" and pd.api.types.infer_dtype(column) != "string"

    text_indices = {index for index, mark in enumerate(marks) if mark != decimal_mark}
    try:
        frame = parse_csv(text_indices)
        if more_indices := {index for index in range(frame.shape[1]) if needs_text(frame[index])}:
            frame = parse_csv(text_indices | more_indices)
    except ValueError, OverflowError:
        return None
    if frame.shape[1] != len(marks):
        return None
    if numeric_indices and all(_has_text(frame[index]) for index in numeric_indices):
        return None  # possibly the header of a second table
    may_be_short = frame[len(marks) - 1].isna()
    if (may_be_short.any() or b"\n\n" in block) and _YEAR_HEADER.search(b"\n" + block):
        return None
    if may_be_short.any() and (separator == SPACES or frame[may_be_short].isna().all(axis=1).any()):
        # Spreadsheets write an empty row as separators only. Unlike a row of NA, it is dropped.
        rest, count = re.subn(rb"(?m)^%b+\n" % re.escape(separator.encode()), b"", block)
        return parse_block(rest, separator, builder) if count and b'"' not in block else None
    return frame


def add_frame(builder: TableBuilder, frame: DataFrame) -> None:
    for column, (_, cells) in zip(builder.columns, frame.items(), strict=True):
        if cells.dtype.kind in "fiu":
            numbers = cells.to_numpy(np.float64)
            column.add_numbers(numbers)
            if cells.dtype.kind != "f":
                column.evidence.add_integer(float(np.abs(numbers).max()))
        else:
            indices, unique = cells.factorize()
            # A missing cell has the index -1, which selects the appended empty string.
            column.add_factorized([*map(str, unique.tolist()), ""], indices)
            check_cancelled()
    builder.increase_row_count(len(frame))


def _has_text(column: Series) -> bool:
    return column.dtype.kind not in "fiu" and any(
        str(cell)[:1].isalpha() for cell in column.dropna().unique()
    )
