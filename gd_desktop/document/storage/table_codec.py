"""Encodes a small table cell by cell, and a large one as compressed chunks."""

import math
import zlib
from dataclasses import astuple
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import structs

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.storage import format_1 as wire
from gd_desktop.document.tables.limits import check_shape
from gd_desktop.document.tables.table import Column, GeneratorConfig, Table

_MAX_PLAIN_CELLS = 10_000  # bounds a table stored as plain JSON, which is slow to write beyond it
_DOUBLE = np.dtype("<f8")

# Columns are immutable and shared between edits, so each is compressed only once.
_chunk_cache: WeakKeyDictionary[Column, list[bytes]] = WeakKeyDictionary()


def is_large(table: Table) -> bool:
    return table.row_count * len(table.columns) > _MAX_PLAIN_CELLS


def encode_table(table: Table) -> wire.Table:
    """Return the file struct of `table`. Its path and the names of other sheets are omitted."""
    encode_column, config = _compress_column if is_large(table) else _encode_cells, table.generated
    return wire.Table(
        name=table.name,
        sheet=table.sheet,
        notes=[str(note) for note in table.notes],
        rows=table.row_count,
        columns=[encode_column(column) for column in table.columns],
        generated=wire.Generated(*astuple(config)) if config else None,
    )


def decode_table(table: wire.Table) -> Table:
    check_shape(table.name, rows=table.rows, columns=len(table.columns))
    if len({column.name for column in table.columns}) < len(table.columns):
        raise Refusal("Two columns have the same name.")
    columns = []
    for index, column in enumerate(table.columns):
        check_cancelled(index / len(table.columns))
        columns.append(_decode_column(column, table.rows))
    notes = tuple(Message("{note}", note=note) for note in table.notes)
    generated = GeneratorConfig(*structs.astuple(table.generated)) if table.generated else None
    return Table(table.name, tuple(columns), sheet=table.sheet, notes=notes, generated=generated)


def _encode_cells(column: Column) -> wire.Cells:
    labels = column.labels
    cells = [
        (labels[int(value)] if labels else value) if math.isfinite(value) else None
        for value in column.values.tolist()
    ]
    return wire.Cells(column.name, list(labels), cells)


def _compress_column(column: Column) -> wire.Packed:
    if column not in _chunk_cache:
        chunks = (chunk.astype(_DOUBLE).tobytes() for chunk in _split_into_chunks(column.values))
        _chunk_cache[column] = [zlib.compress(chunk, 1) for chunk in chunks]
    return wire.Packed(column.name, list(column.labels), _chunk_cache[column])


def _split_into_chunks(values: FloatArray) -> list[FloatArray]:
    size = wire.CHUNK_ROW_COUNT
    return [values[row : row + size] for row in range(0, len(values), size)]


def _decode_column(encoded: wire.Cells | wire.Packed, row_count: int) -> Column:
    try:
        if isinstance(encoded, wire.Packed):
            values = _decompress_column(encoded, row_count)
        else:
            values = _decode_cells(encoded)
        is_valid = len(values) == row_count and _are_valid_label_indices(values, encoded.labels)
    except KeyError, ValueError, zlib.error:
        is_valid = False
    if not is_valid:
        raise Refusal("The cells of the column “{column}” cannot be read.", column=encoded.name)
    column = Column(encoded.name, values, tuple(encoded.labels))
    if isinstance(encoded, wire.Packed):
        _chunk_cache[column] = encoded.pieces
    return column


def _decode_cells(encoded: wire.Cells) -> FloatArray:
    indices = {label: index for index, label in enumerate(encoded.labels)}
    cells = [indices[cell] if isinstance(cell, str) else cell for cell in encoded.cells]
    return np.array(cells, dtype=np.float64)


def _decompress_column(encoded: wire.Packed, row_count: int) -> FloatArray:
    values = np.empty(row_count)
    for destination, chunk in zip(_split_into_chunks(values), encoded.pieces, strict=True):
        check_cancelled()
        decompressor = zlib.decompressobj()
        # max_length bounds the memory that a corrupt chunk can decompress to.
        numbers = np.frombuffer(decompressor.decompress(chunk, destination.nbytes + 1), _DOUBLE)
        if not decompressor.eof or len(numbers) != len(destination):
            raise ValueError
        destination[:] = np.where(np.isfinite(numbers), numbers, np.nan)
    return values


def _are_valid_label_indices(values: FloatArray, labels: list[str]) -> bool:
    if not labels:
        return True
    indices = values[~np.isnan(values)]
    are_indices = (indices >= 0) & (indices < len(labels)) & (indices == np.floor(indices))
    return len(set(labels)) == len(labels) and bool(are_indices.all())
