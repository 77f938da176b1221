"""Describes what was fitted, for the window and the text report."""

from gd_desktop.core.common.messages import Message, create_plural_message, tr
from gd_desktop.document.tables.column_selection import ColumnSelection, UnusedReason
from gd_desktop.document.tables.limits import join_truncated

_MAX_NAMES = 12  # about one line of a terminal
_REASON_TITLES = {
    UnusedReason.TEXT: Message("text"),
    UnusedReason.EMPTY: Message("empty"),
    UnusedReason.IDENTIFIER: Message("identifier"),
    UnusedReason.CONSTANT: Message("constant"),
    UnusedReason.NOT_SELECTED: Message("not selected"),
}


def format_fit_summary(selection: ColumnSelection, training_row_count: int) -> list[str]:
    """Return a sentence with the target and row counts, and another with any unused columns."""
    rows = create_plural_message("{n} row", "{n} rows", training_row_count)
    parts = [tr("Fitting {target} on {rows}", target=selection.dataset.target, rows=rows)]
    if held_out_count := len(selection.rows) - training_row_count:
        parts.append(tr("{count:,} held out", count=held_out_count))
    if selection.skipped_row_count:
        parts.append(tr("{count:,} skipped", count=selection.skipped_row_count))
    sentences = [", ".join(parts) + "."]
    if names := [column.name for column in selection.unused_columns]:
        sentences.append(tr("Left out: {columns}.", columns=join_truncated(names, _MAX_NAMES)))
    return sentences


def format_unused_columns(selection: ColumnSelection) -> list[str]:
    """Return a line for each reason that `selection` has for not using a column."""
    return [
        tr(
            "Left out ({reason}): {columns}.",
            reason=title,
            columns=join_truncated(names, _MAX_NAMES),
        )
        for reason, title in _REASON_TITLES.items()
        if (names := [name for name, cause in selection.unused_columns if cause is reason])
    ]
