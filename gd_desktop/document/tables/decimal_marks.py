"""Decides from the whole file whether 1,395 and 1.395 are fractions or grouped thousands."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.cell_parsing import (
    Cell,
    DecimalMark,
    format_cell,
    parse_with_each_mark,
)

_MAX_VOTES = 300  # per column; further cells cannot plausibly change the majority
_MAX_AMBIGUOUS_CELLS = 300  # per column; enough to estimate their magnitude
_SIMPLE_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class DecimalEvidence:
    """What the cells of one column imply about its decimal mark."""

    votes: Counter[DecimalMark] = field(default_factory=Counter)
    """The number of cells that are valid under only this mark."""
    ambiguous_cells: list[str] = field(default_factory=list)
    max_integer: float | None = None
    """The largest magnitude among the cells that have neither mark."""

    def add_cells(self, cells: Iterable[Cell]) -> None:
        if self.votes.total() >= _MAX_VOTES:
            return
        for cell in cells:
            if not isinstance(cell, str):
                continue
            is_full = len(self.ambiguous_cells) >= _MAX_AMBIGUOUS_CELLS
            if is_full and (cell.isdecimal() or _SIMPLE_AMBIGUOUS_NUMBER.fullmatch(cell)):
                continue
            values = parse_with_each_mark(cell)
            if len(values) == 1:
                self.votes.update(values.keys())
                if self.votes.total() >= _MAX_VOTES:
                    return
            elif len(set(values.values())) == 2:
                self.ambiguous_cells += [] if is_full else [cell]
            elif values:
                self.add_integer(values["."])

    def add_integer(self, value: float) -> None:
        self.max_integer = max(self.max_integer or 0, abs(value))

    def score_point(self, separator: str | None) -> int:
        """Return a score of the ambiguous cells that is positive if the mark is a point."""
        if not self.ambiguous_cells:
            return 0
        has_comma = "," in self.ambiguous_cells[0]
        # The score is first summed in favor of grouped thousands, starting from the convention.
        if separator == ";":
            score = -1 if has_comma else 0
        elif not has_comma:
            score = -2
        elif separator in (",", None):
            score = 3
        else:
            score = 0 if self.max_integer is None else 2
        if self.max_integer is not None:
            fraction = min(_parse_ambiguous(cell)[0] for cell in self.ambiguous_cells)
            ratio = self.max_integer / fraction if fraction else 0
            # The integers are within a factor of 10 of one reading, or of neither.
            score += 2 if 100 <= ratio < 1000 else -2 if ratio <= 10 or ratio >= 1000 else 0
            # A format that writes 950 with no decimals does not pad 1.1 to 1.100.
            score += any(re.search(r"0\D*$", cell) for cell in self.ambiguous_cells)
        return score if has_comma else -score


def choose_decimal_marks(
    columns: Sequence[DecimalEvidence], separator: str | None
) -> list[DecimalMark | None]:
    """Return each column's mark, or None for a tie. `separator` is None for a workbook.

    A column's own votes decide, then all the votes, then the score of all the ambiguous cells.
    """
    margins = [column.votes["."] - column.votes[","] for column in columns]
    file_margin = sum(margins) or sum(column.score_point(separator) for column in columns)
    margins = [margin or file_margin for margin in margins]
    return [None if not margin else "." if margin > 0 else "," for margin in margins]


def check_no_tie(name: str, heading: str, evidence: DecimalEvidence) -> None:
    """Refuse the column `heading`, whose mark is tied, if it has an ambiguous cell."""
    for text in evidence.ambiguous_cells:
        fraction, thousands = _parse_ambiguous(text)
        sign = math.copysign(1, parse_with_each_mark(text)["."])
        raise Refusal(
            "In the column {column} of {name}, “{text}” could mean {small} or {large}. Save the "
            "file as a workbook, or without thousands separators and with one more decimal.",
            column=heading,
            name=name,
            text=text,
            small=format_cell(sign * fraction),
            large=format_cell(sign * thousands),
        )


def _parse_ambiguous(text: str) -> list[float]:
    """Return the two magnitudes that `text` can mean, the smaller first."""
    return sorted(map(abs, parse_with_each_mark(text).values()))
