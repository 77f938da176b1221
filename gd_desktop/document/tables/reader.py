"""Opens a data file, or cells pasted from a spreadsheet, as a table."""

import io
from dataclasses import replace
from pathlib import Path

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.tables.delimited import check_is_delimited, count_lines, read_delimited
from gd_desktop.document.tables.limits import check_shape, check_size
from gd_desktop.document.tables.rows import HEAD_ROW_COUNT
from gd_desktop.document.tables.table import Table
from gd_desktop.document.tables.workbooks import read_workbook

_ENCODINGS = ["utf_8", "utf_16", "cp949", "cp1252"]
_CHUNK_SIZE = 500_000  # half of the limit on a line
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Excludes .xls, which many portals use for plain text.
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods")


def read_table(path: Path, sheet: str | None = None) -> Table:
    """Return the table at `path`, which may be a pipe. `sheet` defaults to the first with data."""
    name = path.name or str(path)
    try:
        if path.is_dir():
            raise Refusal("{path} is a directory, not a file.", path=str(path))
        check_size(name, path.stat().st_size)
        content, sample = _read_content(name, path)
        if sample is None:
            return replace(read_workbook(name, content, sheet), path=path)
        if sheet is not None:
            raise Refusal(
                "{name} is not a workbook, so it has no sheet “{sheet}”.", name=name, sheet=sheet
            )
        return replace(read_delimited(name, content, _detect_encoding(sample)), path=path)
    except FileNotFoundError:
        raise Refusal("There is no file {path}.", path=str(path)) from None
    except UnicodeError:
        raise Refusal(
            "{name} is neither a workbook nor text in one known encoding. Save it as CSV in UTF-8.",
            name=name,
        ) from None
    except OSError as error:
        cause = error.strerror or str(error)
        raise Refusal("{name} cannot be opened: {cause}.", name=name, cause=cause) from None


def parse_cells(text: str) -> Table:
    """Return the table in the pasted `text`."""
    name = str(Message("Pasted cells"))
    check_size(name, len(text))
    return read_delimited(name, text.encode(errors="replace"), "utf_8")


def _detect_encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table has too little prose for the default threshold, or for ranking UTF-8 against the rest.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise UnicodeError
    return match.encoding


def _read_content(name: str, path: Path) -> tuple[bytes, bytes | None]:
    """Return the bytes at `path` and a sample that shows their encoding, or None for a workbook.

    The file is read once, sequentially, and refused as soon as it exceeds a limit.
    """
    content, sample, line_count = io.BytesIO(), b"", 0
    is_workbook = path.suffix.lower() in _WORKBOOK_SUFFIXES
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_SIZE) + file.readline(_CHUNK_SIZE):
            if len(chunk) % 2 and b"\0" in chunk:
                chunk += file.read(1)  # a UTF-16 newline has two bytes
            is_workbook |= not content.tell() and chunk.startswith(_WORKBOOK_SIGNATURES)
            content.write(chunk)
            check_size(name, content.tell())
            check_cancelled(0.0)
            if is_workbook:
                continue
            if len(chunk) == 2 * _CHUNK_SIZE and b"\n" not in chunk and b"\r" not in chunk:
                check_is_delimited(name, chunk[:1000].decode(errors="ignore"))  # minified JSON
                raise Refusal("{name} has a line of over 1 MB, too long for a table.", name=name)
            if not sample or (not chunk.isascii() and sample.isascii()):
                sample = chunk
            line_count += count_lines(chunk)
            check_shape(name, rows=line_count - HEAD_ROW_COUNT)
    return content.getvalue(), None if is_workbook else sample
