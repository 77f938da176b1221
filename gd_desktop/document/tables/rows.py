"""A row of cells with its line number in the file."""

from collections.abc import Sequence
from typing import NamedTuple

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.tables.cell_parsing import Cell, format_cell, is_number

HEAD_ROW_COUNT = 300  # rows searched for the header; far more than any title block has


class NoRowsError(Refusal):
    def __init__(self, name: str) -> None:
        message = Message("{name} has no rows of data.", name=name)
        super().__init__(message.text, **message.values)


class Row(NamedTuple):
    line_number: int
    cells: Sequence[Cell]

    @property
    def filled_count(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def trimmed_width(self) -> int:
        """The cell count without trailing empty cells."""
        return max((index for index, cell in enumerate(self.cells, 1) if cell != ""), default=0)

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))

    @property
    def is_comment(self) -> bool:
        return format_cell(self.get_cell(0)).startswith("#")

    @property
    def text(self) -> str:
        """The non-empty cells, joined with spaces."""
        return " ".join(format_cell(cell) for cell in self.cells if cell != "")

    def get_cell(self, index: int) -> Cell:
        return self.cells[index] if index < len(self.cells) else ""
