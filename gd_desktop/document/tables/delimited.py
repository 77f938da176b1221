"""Reads delimited text in blocks."""

import io
import os
import re
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING, TextIO

import numpy as np

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.cell_parsing import is_text
from gd_desktop.document.tables.delimiter_detection import (
    detect_separator,
    is_whitespace,
    split_lines,
)
from gd_desktop.document.tables.pandas_parser import add_frame, parse_block
from gd_desktop.document.tables.rows import HEAD_ROW_COUNT
from gd_desktop.document.tables.table import Table
from gd_desktop.document.tables.table_builder import TableBuilder, build_table

if TYPE_CHECKING:
    from pandas import DataFrame

BLOCK_LENGTH = 4_000_000
MIN_PANDAS_LENGTH = 400_000  # a shorter file is parsed in less time than pandas takes to import
_MAX_LINES_PER_CELL = 200
_SAMPLE_LINE_COUNT = 60  # per part of the file; more lines do not change the best separator
_COMMENT_PREFIX = re.compile(r"^(#+|%|//) +(?=\w)")
_THREAD_COUNT = min(4, os.cpu_count() or 1)
_LESSON_SIGNATURE = re.compile(r"^[ \t]*(\[\[page\]\]|title\.(en|ko) *=)", re.MULTILINE)
_FORMAT_SIGNATURES = {
    "JSON": re.compile(r'\A\s*+(\{\s*+["}]|\[\s*+[\[{]|\[\s*+[-\d"][^\]]*,[^\]]*\]\s*\Z)'),
    "ARFF": re.compile(r"^[ \t]*@(relation|attribute)\s", re.IGNORECASE | re.MULTILINE),
    "HTML": re.compile(r"\A\s*+<(!doctype html|html|head|meta|table)\b", re.IGNORECASE),
    "XML": re.compile(r"\A\s*+<\?xml\b"),
}


def read_delimited(name: str, content: bytes, encoding: str) -> Table:
    """Return the table in `content`, which is text in `encoding`."""

    def read_head() -> tuple[list[str], io.TextIOWrapper[io.BytesIO]]:
        stream = io.TextIOWrapper(io.BytesIO(content), encoding)
        text = "".join(stream.readline() for _ in range(HEAD_ROW_COUNT))
        return _split_into_lines(_complete_quoted_cell(text, stream)), stream

    def add_remaining_rows(builder: TableBuilder) -> None:
        line_number, stream = len(head_lines) + 1, read_head()[1]
        with closing(_parse_blocks(_iter_blocks(stream), separator, builder)) as blocks:
            for block, frame in blocks:
                if builder.is_complete:
                    return
                progress = stream.buffer.tell() / len(content)
                if frame is None or builder.row_filter.pending_rows:
                    lines = _split_into_lines(block.decode())
                    builder.add_rows(split_lines(name, lines, separator, line_number), progress)
                else:
                    add_frame(builder, frame)
                line_number += count_lines(block)
                check_cancelled(progress)

    head_lines = read_head()[0]
    if any("\0" in line for line in head_lines):
        raise Refusal("{name} is neither a text table nor a workbook.", name=name)
    check_is_delimited(name, "".join(head_lines))
    separator = detect_separator(name, _sample_lines(head_lines, content, encoding))
    head_rows = list(split_lines(name, _uncomment_header(head_lines, separator), separator, 1))
    return build_table(name, head_rows, separator, add_remaining_rows)


def check_is_delimited(name: str, head_text: str) -> None:
    """Refuse the file `name` if `head_text` has the signature of another format."""
    if _LESSON_SIGNATURE.search(head_text):
        raise Refusal("{name} is a lesson, not a table of data.", name=name)
    for format_name, signature in _FORMAT_SIGNATURES.items():
        if signature.search(head_text):
            raise Refusal(
                "{name} is in {format} format, which is not supported. "
                "Save the table as CSV or as a workbook.",
                name=name,
                format=format_name,
            )


def count_lines(content: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))


def _sample_lines(head_lines: list[str], content: bytes, encoding: str) -> list[str]:
    """Return the first and last of `head_lines`, and lines evenly spaced through `content`."""
    lines = [line for line in head_lines if line.strip() and not line.startswith("#")]
    sample = lines[:_SAMPLE_LINE_COUNT] + lines[_SAMPLE_LINE_COUNT:][-_SAMPLE_LINE_COUNT:]
    # A byte offset in UTF-16 cannot be decoded without the byte order mark.
    if len(head_lines) >= HEAD_ROW_COUNT and not encoding.startswith("utf_16"):
        for index in range(1, _SAMPLE_LINE_COUNT):
            start = content.find(b"\n", index * len(content) // _SAMPLE_LINE_COUNT) + 1
            if start and (end := content.find(b"\n", start)) > 0:
                sample.append(content[start:end].decode(encoding).rstrip("\r"))
    return sample


def _iter_blocks(stream: TextIO) -> Iterator[bytes]:
    while text := stream.read(BLOCK_LENGTH):
        yield _complete_quoted_cell(text + stream.readline(), stream).encode()


def _parse_blocks(
    blocks: Iterator[bytes], separator: str, builder: TableBuilder
) -> Generator[tuple[bytes, DataFrame | None]]:
    """Yield each of `blocks` with its frame or None. pandas releases the GIL, so threads help."""
    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        queue: deque[tuple[bytes, Future[DataFrame | None] | None]] = deque()
        is_long = False
        while True:
            for block in islice(blocks, _THREAD_COUNT + 1 - len(queue)):
                is_long = is_long or len(block) >= MIN_PANDAS_LENGTH
                job = parse_block, block, separator, builder
                queue.append((block, executor.submit(*job) if is_long else None))
            if not queue:
                return
            block, future = queue.popleft()
            yield block, future.result() if future else None


def _split_into_lines(text: str) -> list[str]:
    # DOS programs end a file with Ctrl-Z.
    return io.StringIO(text.removeprefix("\ufeff").removesuffix("\x1a")).readlines()


def _complete_quoted_cell(text: str, stream: TextIO) -> str:
    """Return `text`, extended with lines of `stream` if it ends inside a quoted cell."""
    extra_lines: list[str] = []
    quote_count = text.count('"') if '"' in text else 0
    while quote_count % 2 and len(extra_lines) < _MAX_LINES_PER_CELL:
        extra_lines.append(stream.readline())
        quote_count += extra_lines[-1].count('"')
    return text + "".join(extra_lines)


def _uncomment_header(lines: list[str], separator: str) -> list[str]:
    """Return `lines` with leading comments blanked, except a header as NumPy writes it."""
    count = next((i for i, line in enumerate(lines) if not _COMMENT_PREFIX.match(line)), 0)
    if not count:
        return lines
    comment = lines[count - 1]
    uncommented = _COMMENT_PREFIX.sub("", comment)
    comment_cells, uncommented_cells, data_cells = (
        next(split_lines("", [line.replace('"', "")], separator, 1)).cells
        for line in (comment, uncommented, lines[count])
    )
    width = len(data_cells)
    if all(map(is_text, data_cells)):
        header = "\n"
    elif len(comment_cells) == width and comment_cells[0] == "#":  # the heading of an index column
        header = comment
    else:
        has_same_width = len(comment_cells) == width and not is_whitespace(separator)
        header = uncommented if has_same_width or len(uncommented_cells) == width else "\n"
    return ["\n"] * (count - 1) + [header] + lines[count:]
