"""Copies piped input to a temporary file, because the file readers need to seek."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from gd_desktop.cli.signals import run_before_termination
from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.limits import check_size

_STDIN_PATHS = (Path("-"), Path("/dev/stdin"))
_CHUNK_BYTES = 1 << 20


def is_piped(path: Path) -> bool:
    """Return whether `path` names standard input or a pipe."""
    return path in _STDIN_PATHS or path.is_fifo()


def resolve_stdin(path: Path) -> Path:
    """Return `path`, or for `-` a path that identifies the file redirected to standard input."""
    return _STDIN_PATHS[1] if path in _STDIN_PATHS else path


@contextmanager
def make_seekable(path: Path) -> Iterator[Path]:
    """Yield `path` itself, or a temporary copy of its content if it is piped."""
    if not is_piped(path):
        yield path
        return
    # Process substitution has a path such as /dev/fd/63, whose name means nothing to the user.
    name = "stdin" if path in _STDIN_PATHS else "pipe" if path.name.isdecimal() else path.name
    directory = TemporaryDirectory()
    with directory, run_before_termination(directory.cleanup):
        copy_path = Path(directory.name, name)
        try:
            with (
                nullcontext(_get_stdin()) if path in _STDIN_PATHS else path.open("rb") as source,
                copy_path.open("wb") as destination,
            ):
                while chunk := source.read(_CHUNK_BYTES):
                    check_size(name, destination.tell() + len(chunk))
                    destination.write(chunk)
        except OSError as error:
            cause = error.strerror or str(error)
            raise Refusal("{name} cannot be opened: {cause}.", name=name, cause=cause) from None
        yield copy_path


def _get_stdin() -> BinaryIO:
    if sys.stdin is None:
        raise Refusal("Standard input is closed, so there is no data to read.")
    return sys.stdin.buffer
