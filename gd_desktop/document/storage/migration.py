"""Migration of format 1 documents to format 2."""

import numpy as np
from msgspec.structs import replace

from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.storage import format_1, format_2
from gd_desktop.document.storage.formula_migration import migrate_formula
from gd_desktop.document.tables.column_selection import find_column
from gd_desktop.document.tables.table import Column

# Format 1 did not record an automatic choice of columns, so its rule is frozen here.
_MAX_CLASS_COUNT = 30
_ROW_NUMBER_HEADINGS = frozenset(
    {"#", "№", "no", "nr", "id", "idx", "index", "row", "rowid", "rowno", "rownumber", "rownames"}
    | {"obs", "serialno", "sno", "unnamed:0", "번호", "순번", "연번", "일련번호"}
)


def migrate_format_1(document: format_1.Document) -> format_2.Document:
    """Return `document` in format 2.

    Format 1 does not distinguish an automatic lr from an example's, so both become an example's.
    """
    origins = [
        format_2.Origin(setting="lr", source="example", run=index)
        for index, run in enumerate(document.runs)
        if run.lr in document.supplied_lrs
    ]
    if document.start_is_inherited:
        origins.append(format_2.Origin(setting="start", source="user", inherited=True))
    return format_2.Document(
        format=document.format,
        version=format_2.VERSION,
        runs=document.runs,
        start=document.start,
        terms=document.terms,
        automatic=None,
        origins=origins,
        view=document.view,
        viewports={},
        step=document.step,
        phase="position",
        problem=_migrate_problem(document.problem),
    )


def _migrate_problem(problem: str | format_1.Data) -> str | format_1.Data:
    if isinstance(problem, str):
        return migrate_formula(problem)
    if problem.model.name is None:
        return problem
    columns = [column.name for column in problem.table.columns]
    name = migrate_formula(problem.model.name, problem.features or columns)
    return replace(problem, model=replace(problem.model, name=name))


def select_format_1_columns(data: DataProblem) -> format_2.Selection | None:
    """Return the columns and model that `data` meant in format 1, or None if it had none."""
    table = data.table
    features = [find_column(table, name) for name in data.features or ()]
    targets = (
        column
        for column in reversed(table.columns)
        if column not in features and (_is_numeric_data(column) or _is_categorical(column))
    )
    target = next(targets, None) if data.target is None else find_column(table, data.target)
    if target is None:
        return None
    if not features:
        numeric = [
            column for column in table.columns if column is not target and _is_numeric_data(column)
        ]
        features = [
            column for column in numeric if np.nanmin(column.values) < np.nanmax(column.values)
        ] or numeric
    model = data.model.name
    if model is None:
        model = "perceptron" if target.labels else "linear"
    names = [column.name for column in features]
    return format_2.Selection(target=target.name, features=names, model=model) if names else None


def _is_numeric_data(column: Column) -> bool:
    heading = "".join(letter for letter in column.name.casefold() if letter not in " ._")
    is_row_number = heading in _ROW_NUMBER_HEADINGS and not (column.values % 1 > 0).any()
    return not (column.labels or np.isnan(column.values).all() or is_row_number)


def _is_categorical(column: Column) -> bool:
    value_count = int(np.count_nonzero(~np.isnan(column.values)))
    max_label_count = min(_MAX_CLASS_COUNT, (value_count + 1) // 2)
    return 2 <= len(column.labels) <= max_label_count and 2 * value_count > len(column.values)
