"""An immutable table. An edit makes a new one, which shares the columns that did not change."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.tables.cell_parsing import (
    format_cell,
    is_missing,
    normalize_cell_text,
    parse_number,
)
from gd_desktop.document.tables.limits import check_shape

ColumnCells = Sequence[float | str] | NDArray[Any]


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, or indices into `labels` for a text column. NaN marks a missing cell."""

    name: str
    values: FloatArray
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    @classmethod
    def from_labels(cls, name: str, codes: FloatArray, labels: Sequence[str]) -> Self:
        """Return a text column whose `codes` index `labels`, with unused labels dropped."""
        is_present = ~np.isnan(codes)
        old_codes = codes[is_present].astype(np.intp)
        used_codes = sorted(np.flatnonzero(np.bincount(old_codes)).tolist(), key=labels.__getitem__)
        new_codes = np.empty(len(labels))
        new_codes[used_codes] = np.arange(len(used_codes))
        values = np.full(len(codes), np.nan)
        values[is_present] = new_codes[old_codes]
        return cls(name, values, tuple(labels[code] for code in used_codes))

    def select_rows(self, rows: NDArray[Any]) -> Column:
        return self._replace_values(self.values[rows])

    def with_value(self, row: int, value: float) -> Column:
        values = self.values.copy()
        values[row] = value
        return self._replace_values(values)

    def with_label(self, row: int, label: str) -> Column:
        labels = self.labels if label in self.labels else (*self.labels, label)
        return replace(self, labels=labels).with_value(row, labels.index(label))

    def _replace_values(self, values: FloatArray) -> Column:
        name, labels = self.name, self.labels
        return Column.from_labels(name, values, labels) if labels else Column(name, values)


@dataclass(frozen=True)
class GeneratorConfig:
    name: str
    size: int
    noise: float
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length. `notes` list what the reader excluded, such as a row of totals."""

    name: str
    columns: tuple[Column, ...]
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    path: Path | None = None
    notes: tuple[Message, ...] = ()
    generated: GeneratorConfig | None = None  # the source of the table, before any edits

    @classmethod
    def from_columns(cls, name: str, columns: Mapping[str, ColumnCells]) -> Self:
        """Return a table of `columns`. A column with any `str` is text. NaN and "" are missing."""
        if len({len(cells) for cells in columns.values()}) > 1:
            raise Refusal("The columns of {name} differ in length.", name=name)
        names = make_names_unique(columns)
        return cls(name, tuple(map(_build_column, names, columns.values(), strict=True)))

    @property
    def row_count(self) -> int:
        return len(self.columns[0].values) if self.columns else 0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def format_cell(self, row: int, column: int) -> str:
        source = self.columns[column]
        value = float(source.values[row])
        is_label = source.labels and not math.isnan(value)
        return source.labels[int(value)] if is_label else format_cell(value)

    def with_cell(self, row: int, column: int, text: str) -> Self:
        """Return this table with `text` in one cell. A numeric column refuses other text."""
        table = self._extend_to_row(row)
        old, text = table.columns[column], normalize_cell_text(text)
        number = parse_number(text)
        is_only_value = np.isnan(np.delete(old.values, row)).all()
        if is_missing(text):
            new = old.with_value(row, math.nan)
        elif number is not None and (is_only_value or not old.labels):
            new = replace(old, labels=()).with_value(row, number)
        elif old.labels or is_only_value:
            new = old.with_value(row, math.nan).with_label(row, text)
        else:
            raise Refusal(
                "“{text}” is not a number, and {column} holds numbers.", text=text, column=old.name
            )
        return table._replace_column(column, new)

    def with_values(self, row: int, values: Mapping[str, float]) -> Self:
        """Return this table with `values` in `row`, by column name. A text column takes a code."""
        table = self._extend_to_row(row)
        for name, value in values.items():
            index = self.names.index(name)
            old = table.columns[index]
            if math.isinf(value) or (old.labels and value not in range(len(old.labels))):
                text = format_cell(value)
                raise Refusal("{column} cannot hold {value}.", column=name, value=text)
            table = table._replace_column(index, old.with_value(row, value))
        return table

    def without_rows(self, rows: Iterable[int]) -> Self:
        retained = np.delete(np.arange(self.row_count), list(rows))
        return replace(self, columns=tuple(column.select_rows(retained) for column in self.columns))

    def with_column(self, name: str) -> Self:
        """Return this table with an empty column `name` appended."""
        check_shape(self.name, columns=len(self.columns) + 1)
        column = Column(_validate_new_name(name, self.names), np.full(self.row_count, np.nan))
        return replace(self, columns=(*self.columns, column))

    def with_column_renamed(self, column: int, name: str) -> Self:
        old = self.columns[column]
        others = [other for other in self.names if other != old.name]
        return self._replace_column(column, replace(old, name=_validate_new_name(name, others)))

    def _replace_column(self, index: int, column: Column) -> Self:
        columns = list(self.columns)
        columns[index] = column
        return replace(self, columns=tuple(columns))

    def _extend_to_row(self, row: int) -> Self:
        """Return this table, with an empty row appended if `row` equals `row_count`."""
        if row != self.row_count:
            return self
        check_shape(self.name, rows=row + 1)
        extended = (replace(old, values=np.append(old.values, np.nan)) for old in self.columns)
        return replace(self, columns=tuple(extended))


def create_blank_table() -> Table:
    """Return a table with the columns x and y and no rows."""
    return Table.from_columns(str(Message("Typed table")), {"x": [], "y": []})


def make_names_unique(headings: Iterable[str]) -> list[str]:
    """Return `headings` with blanks named by column number and duplicates numbered: a, a_2."""
    normalized = [" ".join(heading.split()) for heading in headings]
    names: list[str] = []
    for number, heading in enumerate(normalized, start=1):
        stem = name = heading or f"x{number}"
        suffix = 1
        while name in names or (name != heading and name in normalized):
            suffix += 1
            name = f"{stem}_{suffix}"
        names.append(name)
    return names


def _validate_new_name(name: str, existing_names: Sequence[str]) -> str:
    name = " ".join(normalize_cell_text(name).split())
    if not name:
        raise Refusal("A column needs a name.")
    if name in existing_names:
        raise Refusal("There is already a column called {name}.", name=name)
    return name


def _build_column(name: str, cells: ColumnCells) -> Column:
    if np.asarray(cells).dtype.kind in "fiub":
        numbers = np.array(cells, dtype=np.float64)
        return Column(name, np.where(np.isfinite(numbers), numbers, np.nan))
    texts = [str(format_cell(cell)) for cell in cells]
    label_indices = {label: index for index, label in enumerate(set(texts) - {""})}
    codes = np.array([label_indices.get(text, np.nan) for text in texts], dtype=np.float64)
    return Column.from_labels(name, codes, list(label_indices))
