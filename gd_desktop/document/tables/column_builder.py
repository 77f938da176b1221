"""Accumulates the cells of one column, then decides whether it is numeric or text."""

import re
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gd_desktop.core.common.array_types import BoolArray, FloatArray, IndexArray
from gd_desktop.core.common.messages import Message
from gd_desktop.document.tables.cell_parsing import (
    DASHES,
    Cell,
    DecimalMark,
    find_shared_unit,
    format_cell,
    is_missing,
    normalize_cell_text,
    normalize_unit,
    parse_number,
    parse_plain_numbers,
    split_quantity,
)
from gd_desktop.document.tables.decimal_marks import DecimalEvidence
from gd_desktop.document.tables.limits import MAX_CLASSES
from gd_desktop.document.tables.table import Column

# A cell's code is the index of its label, or one of these.
_NO_LABEL, _PERCENTAGE, _DASH = -1, -2, -3
_ALPHANUMERIC_CODE = re.compile(r"[A-Z][^a-z]*\d[^a-z]*")  # PC 17599, but not "about 1200"
_MIN_CODE_FRACTION = 0.02  # of the numbers; rarer codes are typos
_MIN_NUMERIC_CODE = 1000  # codes have at least four digits
_LABEL_SAMPLE_SIZE = 1000  # bounds the time spent on a column of unique names


class ColumnBuilder:
    """Stores a number and a label code for each cell, since the type depends on all of them."""

    def __init__(self, decimal_mark: DecimalMark) -> None:
        self.decimal_mark = decimal_mark
        self.evidence = DecimalEvidence()
        self.labels: dict[str, int] = {}
        self.unit: str | None = None
        self.numbers: FloatArray = np.empty(0)
        self.codes: NDArray[np.int32] = np.empty(0, np.int32)
        self._number_buffer = array("d")  # grows in place, so closing copies nothing
        self._code_batches: list[NDArray[np.int32]] = [self.codes]
        self._has_codes = False

    def add_numbers(self, numbers: FloatArray) -> None:
        is_infinite = np.isinf(numbers)
        if is_infinite.any():
            numbers = np.where(is_infinite, np.nan, numbers)
        self._number_buffer.frombytes(numbers.tobytes())
        self._code_batches.append(np.broadcast_to(np.int32(_NO_LABEL), len(numbers)))

    def add_cells(self, cells: Iterable[Cell]) -> None:
        unique: dict[Cell, int] = {}
        indices = np.array([unique.setdefault(cell, len(unique)) for cell in cells], np.intp)
        self.add_factorized(list(unique), indices)

    def add_factorized(self, unique: Sequence[Cell], indices: IndexArray) -> None:
        """Add `unique[indices]`, parsing each unique cell once."""
        texts = [cell for cell in unique if isinstance(cell, str)]
        if len(texts) == len(unique) and (plain := parse_plain_numbers(texts, self.decimal_mark)):
            self.evidence.add_cells(texts)
            self.add_numbers(np.array(plain)[indices])
            return
        numbers = np.full(len(unique), np.nan)
        codes = np.full(len(unique), _NO_LABEL, np.int32)
        number_texts = []
        for index, raw_cell in enumerate(unique):
            cell = normalize_cell_text(raw_cell) if isinstance(raw_cell, str) else raw_cell
            if (number := parse_number(cell, self.decimal_mark)) is not None:
                numbers[index] = number
                number_texts.append(cell)
                if isinstance(cell, str) and ("%" in cell or "％" in cell):
                    codes[index] = _PERCENTAGE
            elif cell in DASHES:
                codes[index] = _DASH
            elif not is_missing(cell):
                codes[index] = self._intern_label(format_cell(cell))
        self.evidence.add_cells(number_texts)
        self._has_codes |= bool((codes != _NO_LABEL).any())
        self._number_buffer.frombytes(numbers[indices].tobytes())
        self._code_batches.append(codes[indices])

    def close(self) -> None:
        """Set `numbers` and `codes`, after the last cell."""
        self.numbers = np.frombuffer(self._number_buffer)
        if self._has_codes:
            self.codes = np.concatenate(self._code_batches)
            self._convert_quantities()
            self._rescale_percentages()
            if "+" in self.labels and np.isnan(self.numbers).all():
                self.codes[self.codes == _DASH] = self._intern_label("-")
        else:
            self.codes = np.broadcast_to(np.int32(_NO_LABEL), len(self.numbers))
        self._code_batches = []

    @property
    def has_label(self) -> BoolArray:
        return self.codes >= 0

    @cached_property
    def is_mostly_numeric(self) -> bool:
        return bool(np.count_nonzero(~np.isnan(self.numbers)) > np.count_nonzero(self.has_label))

    def get_label(self, index: int) -> str:
        """Return the text or percentage in the row at `index`, or "" for any other cell."""
        code = self.codes[index]
        if code == _PERCENTAGE:
            return f"{100 * self.numbers[index]:g}%"
        return next(islice(self.labels, code, None)) if code >= 0 else ""

    def build_column(self, rows: BoolArray | slice) -> Column:
        """Return an unnamed column of `rows`. It is numeric if most of its filled cells are."""
        numbers, codes = self.numbers[rows], self.codes[rows]
        if not self.labels:
            return Column("", numbers)
        is_number, has_label = ~np.isnan(numbers), codes >= 0
        if not has_label.any() or (
            is_number.sum() > has_label.sum()
            and not self._is_code_column(numbers[is_number], codes[has_label])
        ):
            return Column("", numbers)
        values = np.where(has_label, codes, np.nan)
        values[is_number] = list(map(self._intern_label, map(format_cell, numbers[is_number])))
        return Column.from_labels("", values, list(self.labels))

    def _intern_label(self, label: str) -> int:
        return self.labels.setdefault(label, len(self.labels))

    def _is_code_column(self, numbers: FloatArray, codes: NDArray[np.int32]) -> bool:
        """Return whether `numbers` are codes such as 113803, beside others such as PC 17599."""
        if (numbers % 1).any() or np.mean(numbers < _MIN_NUMERIC_CODE) > 0.5:
            return False
        is_code = np.array([bool(_ALPHANUMERIC_CODE.fullmatch(label)) for label in self.labels])
        return bool(is_code[codes].sum() >= _MIN_CODE_FRACTION * len(numbers))

    def _convert_quantities(self) -> None:
        """Convert cells such as "50 kg" to numbers if they share one unit."""
        if not any(map(split_quantity, islice(self.labels, _LABEL_SAMPLE_SIZE))):
            return
        has_label, is_plain = self.has_label, ~np.isnan(self.numbers)
        counts = np.bincount(self.codes[has_label], minlength=len(self.labels))
        parsed_labels = enumerate(map(split_quantity, self.labels))
        quantities = {code: quantity for code, quantity in parsed_labels if quantity}
        unit = find_shared_unit((unit, int(counts[code])) for code, (_, unit) in quantities.items())
        matches = {k: pair for k, pair in quantities.items() if normalize_unit(pair[1]) == unit}
        match_count = counts[list(matches)].sum()
        if not matches or 2 * match_count + is_plain.sum() < counts.sum():
            return
        values = np.full(len(self.labels), np.nan)
        for code, (text, _) in matches.items():
            values[code] = parse_number(text, self.decimal_mark)
        self.evidence.add_cells(text for text, _ in matches.values())
        self.numbers[has_label] = values[self.codes[has_label]]
        is_quantity = has_label & ~np.isnan(self.numbers)
        majority, minority = is_quantity, is_plain
        if match_count < is_plain.sum():
            majority, minority = minority, majority
        else:
            self.unit = matches[max(matches, key=counts.__getitem__)][1]
        # 950 beside 1.2k is in another unit, and so is missing.
        distances = _compute_decades_outside(self.numbers[minority], self.numbers[majority])
        self.numbers[minority] = np.where(distances <= 1, self.numbers[minority], np.nan)
        self.codes[is_quantity & ~np.isnan(self.numbers)] = _NO_LABEL

    def _rescale_percentages(self) -> None:
        """Put 11 among 10% and 12%, or 11% among 10 and 12, on the scale of the majority."""
        is_percentage = self.codes == _PERCENTAGE
        is_plain = ~is_percentage & ~np.isnan(self.numbers)
        if not is_percentage.any() or not is_plain.any():
            return
        is_mostly_plain = is_plain.sum() > is_percentage.sum()
        minority = is_percentage if is_mostly_plain else is_plain
        values = self.numbers[minority]
        reference = self.numbers[is_plain if is_mostly_plain else is_percentage]
        rescaled = values * 100 if is_mostly_plain else values / 100
        distance = _compute_decades_outside(values, reference)
        rescaled_distance = _compute_decades_outside(rescaled, reference)
        conditions = [(distance < rescaled_distance) | (values == 0), rescaled_distance < distance]
        self.numbers[minority] = np.select(conditions, [values, rescaled], np.nan)


def _compute_decades_outside(values: FloatArray, reference: FloatArray) -> FloatArray:
    """Return the powers of 10 from each of `values` to the magnitudes in `reference`, or 0."""
    exponents = np.log10(np.abs(reference[reference != 0]))
    if not len(exponents):
        return np.zeros(len(values))
    logs = np.log10(np.abs(values), out=np.full(len(values), exponents[0]), where=values != 0)
    return np.asarray(np.abs(logs - np.clip(logs, exponents.min(), exponents.max())))


def merge_label_variants(column: Column) -> tuple[Column, list[Message]]:
    """Return `column` with setosa, Setosa and "setosa." merged, and a note on each merge."""
    if not 0 < len(column.labels) <= MAX_CLASSES:
        return column, []
    is_present = ~np.isnan(column.values)
    codes = column.values[is_present].astype(np.intp)
    merged_codes = np.arange(len(column.labels))
    codes_by_key: dict[str, int] = {}
    notes = []
    for code in np.argsort(-np.bincount(codes), kind="stable").tolist():
        label = column.labels[code]
        merged_codes[code] = merged_code = codes_by_key.setdefault(_normalize_label(label), code)
        if merged_code != code:
            note = Message(
                "In {column}, “{label}” was read as “{usual}”.",
                column=column.name,
                label=label,
                usual=column.labels[merged_code],
            )
            notes.append(note)
    if not notes:
        return column, []
    values = column.values.copy()
    values[is_present] = merged_codes[codes]
    return Column.from_labels(column.name, values, column.labels), notes


def _normalize_label(label: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", label).removesuffix(".").split())
    is_case_sensitive = len(text) <= 2 and text.lower() != "no"  # genotypes AA, Aa and aa differ
    return text if is_case_sensitive else text.casefold()
