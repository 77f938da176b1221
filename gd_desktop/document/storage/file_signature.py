"""Detects that a file changed on disk, without reading it."""

from pathlib import Path
from typing import NamedTuple


class FileSignature(NamedTuple):
    """An atomic save changes `inode` even where timestamps are too coarse to differ."""

    modified_ns: int
    size: int
    inode: int


def read_file_signature(path: Path) -> FileSignature | None:
    """Return the signature of `path`, or None if it is missing or inaccessible."""
    try:
        status = path.stat()
    except OSError:
        return None
    return FileSignature(status.st_mtime_ns, status.st_size, status.st_ino)
