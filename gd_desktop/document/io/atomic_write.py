"""Atomic file replacement: a full disk or a killed process leaves the existing file intact."""

import atexit
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gd_desktop.core.common.messages import Refusal

_temporary_paths: set[Path] = set()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file with the suffix of `path`, which it replaces on success.

    An `OSError` is raised as a `Refusal`.
    """
    target = Path(os.path.realpath(path))  # write through a symlink instead of replacing it
    temporary_path = target.parent / f".draft-{secrets.token_hex(6)}{path.suffix}"
    _temporary_paths.add(temporary_path)
    try:
        _check_replaceable(target)
        temporary_path.touch(exist_ok=False)
        if target.exists():
            with suppress(OSError):  # FAT file systems have no permission bits
                shutil.copymode(target, temporary_path)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        cause = error.strerror or str(error)
        raise Refusal("{name} cannot be written: {cause}.", name=path.name, cause=cause) from None
    finally:
        with suppress(OSError):
            temporary_path.unlink()
        _temporary_paths.discard(temporary_path)


@atexit.register
def remove_temporary_files() -> None:
    """Delete the temporary file of every unfinished write, before the process ends."""
    for path in list(_temporary_paths):
        with suppress(OSError):
            path.unlink()


def _check_replaceable(target: Path) -> None:
    if not target.parent.is_dir():
        raise Refusal("There is no directory {directory}.", directory=str(target.parent))
    if target.exists() and not target.is_file():
        raise Refusal("{path} is not a file, so it cannot be replaced.", path=str(target))
    if target.exists() and not os.access(target, os.W_OK):  # a rename would bypass the permission
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
