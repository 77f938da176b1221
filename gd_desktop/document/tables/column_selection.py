"""Selects the target, the features and the complete rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Message, Refusal, create_plural_message
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.document.tables.cell_parsing import normalize_cell_text
from gd_desktop.document.tables.identifiers import is_identifier
from gd_desktop.document.tables.limits import MAX_CLASSES, join_truncated
from gd_desktop.document.tables.table import Column, Table

_MAX_DEFAULT_CLASSES = 30  # a text column with more labels is not a default target
_MAX_LISTED_ROWS = 5
_MIN_MAGNITUDE, _MAX_MAGNITUDE = 1e-290, 1e290  # standardization underflows or overflows outside


class UnusedReason(StrEnum):
    TEXT = "text"
    EMPTY = "empty"
    IDENTIFIER = "identifier"
    CONSTANT = "constant"
    NOT_SELECTED = "not-selected"


class UnusedColumn(NamedTuple):
    name: str
    reason: UnusedReason


@dataclass(frozen=True, eq=False)
class ColumnSelection:
    """`rows` has the table's row index for each row of `dataset`."""

    dataset: Dataset
    rows: IndexArray
    skipped_row_count: int
    reasons: tuple[Message, ...]
    unused_columns: tuple[UnusedColumn, ...]


def select_columns(
    table: Table,
    target: str | None = None,
    features: Sequence[str] | None = None,
    has_intercept: bool = True,
) -> ColumnSelection:
    """Return the complete rows of `target` and `features`, with defaults for those that are None.

    Unless the model `has_intercept`, the first column of ones is a default feature.
    """
    if not table.row_count:
        raise Refusal("{name} has no rows of data.", name=table.name)
    feature_columns = [find_column(table, feature) for feature in features or ()]
    ones_columns = [] if has_intercept else list(filter(_is_ones, table.columns))[:1]
    if target is None:
        target_column = _choose_target(table, [*feature_columns, *ones_columns])
    else:
        target_column = find_column(table, target)
    feature_columns = feature_columns or _choose_features(table, target_column, ones_columns)
    _check_roles(table, target_column, feature_columns)
    used_columns = [*feature_columns, target_column]
    rows, reasons = _find_complete_rows(table, used_columns)
    x = np.empty((len(rows), len(feature_columns)))
    for index, column in enumerate(feature_columns):
        x[:, index] = values = column.values[rows]
        _check_magnitude(column.name, values)
        check_cancelled()
    y = target_column.select_rows(rows)
    _check_magnitude(y.name, y.values)
    x.flags.writeable = rows.flags.writeable = False
    names = tuple(column.name for column in feature_columns)
    others = (column for column in table.columns if column not in used_columns)
    unused = tuple(UnusedColumn(column.name, _get_unused_reason(column)) for column in others)
    dataset = Dataset(x, y.values, names, y.name, y.labels)
    skipped_count = table.row_count - len(rows)
    return ColumnSelection(dataset, rows, skipped_count, (*reasons, *table.notes), unused)


def find_column(table: Table, query: str) -> Column:
    """Return the column that `query` names: exactly, ignoring case, or by its number from 1."""
    query = " ".join(normalize_cell_text(query).split())
    if query in table.names:
        return table.columns[table.names.index(query)]
    matches = [column for column in table.columns if column.name.casefold() == query.casefold()]
    if len(matches) > 1:
        raise Refusal(
            "“{query}” could mean any of {columns}. Type the name exactly.",
            query=query,
            columns=_join_names(matches),
        )
    numbered = (column for number, column in enumerate(table.columns, 1) if query == str(number))
    if matches := matches or list(numbered):
        return matches[0]
    raise Refusal(
        "{name} has no column “{query}”. Its columns are {columns}.",
        name=table.name,
        query=query,
        columns=_join_names(table.columns),
    )


def _choose_target(table: Table, excluded: Sequence[Column]) -> Column:
    for column in reversed(table.columns):
        if column not in excluded and (_is_measurement(column) or _is_categorical(column)):
            return column
    raise Refusal(
        "{name} has no column of numbers or classes to predict. Its columns are {columns}.",
        name=table.name,
        columns=_join_names(table.columns),
    )


def _choose_features(table: Table, target: Column, ones_columns: Sequence[Column]) -> list[Column]:
    others = (column for column in table.columns if column is not target)
    numeric = list(filter(_is_measurement, others))
    if not numeric:
        raise Refusal(
            "{name} has no column of numbers to predict {target} from. Its columns are {columns}.",
            name=table.name,
            target=target.name,
            columns=_join_names(table.columns),
        )
    features = [column for column in numeric if column in ones_columns or not _is_constant(column)]
    # In a table of one row, every column is constant.
    return numeric if table.row_count == 1 else features or numeric


def _get_unused_reason(column: Column) -> UnusedReason:
    if column.labels:
        return UnusedReason.TEXT
    if np.isnan(column.values).all():
        return UnusedReason.EMPTY
    if is_identifier(column):
        return UnusedReason.IDENTIFIER
    return UnusedReason.CONSTANT if _is_constant(column) else UnusedReason.NOT_SELECTED


def _is_measurement(column: Column) -> bool:
    return not (column.labels or np.isnan(column.values).all() or is_identifier(column))


def _is_constant(column: Column) -> bool:
    return bool(np.nanmin(column.values) == np.nanmax(column.values))


def _is_ones(column: Column) -> bool:
    return _is_measurement(column) and _is_constant(column) and np.nanmax(column.values) == 1


def _is_categorical(column: Column) -> bool:
    """Return whether a few labels repeat and fill most rows, unlike names or remarks."""
    filled_count = int(np.count_nonzero(~np.isnan(column.values)))
    max_classes = min(_MAX_DEFAULT_CLASSES, (filled_count + 1) // 2)
    return 2 <= len(column.labels) <= max_classes and 2 * filled_count > len(column.values)


def _check_roles(table: Table, target: Column, features: Sequence[Column]) -> None:
    all_names = _join_names(table.columns)
    if target in features:
        raise Refusal(
            "{column} cannot be both the target and a feature. The columns are {columns}.",
            column=target.name,
            columns=all_names,
        )
    if len(target.labels) > MAX_CLASSES:
        raise Refusal(
            "{column} holds {count} different texts, and a target may have {limit} classes. "
            "The columns are {columns}.",
            column=target.name,
            count=f"{len(target.labels):,}",
            limit=MAX_CLASSES,
            columns=all_names,
        )
    for column in features:
        if column.labels:
            raise Refusal(
                "{column} holds text such as “{text}”, and a feature must be numbers. "
                "The columns are {columns}.",
                column=column.name,
                text=column.labels[0],
                columns=all_names,
            )


def _check_magnitude(name: str, values: FloatArray) -> None:
    magnitude = max(-values.min(), values.max())
    if magnitude and not _MIN_MAGNITUDE < magnitude < _MAX_MAGNITUDE:
        raise Refusal(
            "The numbers in {column} are too large or too small to work with. Change their units.",
            column=name,
        )


def _find_complete_rows(
    table: Table, columns: Sequence[Column]
) -> tuple[IndexArray, list[Message]]:
    """Return the rows with a value in all `columns`, and a note on each incomplete column."""
    is_complete = np.ones(table.row_count, dtype=bool)
    notes, incomplete_columns = [], []
    for column in dict.fromkeys(columns):
        missing_rows = np.flatnonzero(np.isnan(column.values))
        if len(missing_rows):
            is_complete[missing_rows] = False
            incomplete_columns.append(column)
            notes.append(_describe_missing_rows(column, missing_rows))
    if not is_complete.any():
        raise Refusal(
            "Every row of {name} lacks a value in {incomplete}. Its columns are {columns}.",
            name=table.name,
            incomplete=_join_names(incomplete_columns),
            columns=_join_names(table.columns),
        )
    return np.flatnonzero(is_complete), notes


def _describe_missing_rows(column: Column, rows: IndexArray) -> Message:
    return create_plural_message(
        "{column} has no usable value in {n} row ({rows}).",
        "{column} has no usable value in {n} rows ({rows}).",
        len(rows),
        column=column.name,
        rows=join_truncated((rows[: _MAX_LISTED_ROWS + 1] + 1).tolist(), _MAX_LISTED_ROWS),
    )


def _join_names(columns: Sequence[Column]) -> str:
    return ", ".join(column.name for column in columns)
