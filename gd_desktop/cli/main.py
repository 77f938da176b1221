"""The entry point."""

import errno
import io
import os
import sys
from contextlib import suppress
from itertools import pairwise
from typing import NoReturn, TextIO

from gd_desktop.cli.signals import terminate_on_interrupt

_EXIT_OUTPUT_FAILED, _EXIT_BAD_INPUT = 1, 2
# click handles EPIPE itself, by exiting silently. Other files report errors as a Refusal.
_WRITE_ERRNOS = (errno.EBADF, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.ENOSPC)


def main(args: list[str] | None = None) -> None:
    terminate_on_interrupt()  # before the slow imports
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()
    from gd_desktop.core.common.messages import Refusal, tr
    from gd_desktop.document.io import locale

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # the console's encoding may lack ∇ or Hangul
            stream.reconfigure(errors="replace")

    args, program_name = sys.argv[1:] if args is None else args, "gd-desktop"
    if not args or args[0] not in ("run", "inspect"):
        # A frame's matrices are small, and idle BLAS threads would spin on the GUI thread's core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        locale.set_language(language := _find_language_option(args) or locale.get_system_language())
        locale.set_library_language(language)
        from gd_desktop.cli.commands import COMMANDS, open_window  # translates help at import

        command = open_window
        if args and args[0] in COMMANDS:
            command_name, *args = args
            command, program_name = COMMANDS[command_name], f"{program_name} {command_name}"
            if sys.stdout is None and command_name != "export":  # click would discard the report
                raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        command.main(args, prog_name=program_name, help_option_names=["-h", "--help"])
    except Refusal as refusal:
        _exit_with_error(f"{program_name}: {refusal}", _EXIT_BAD_INPUT)
    except OSError as error:
        if error.errno not in _WRITE_ERRNOS or error.filename:
            raise
        _close_quietly(sys.stdout)
        message = tr("Standard output cannot be written: {cause}.", cause=error.strerror)
        _exit_with_error(f"{program_name}: {message}", _EXIT_OUTPUT_FAILED)


def _find_language_option(args: list[str]) -> str | None:
    """Return the value of --language in `args`, so that click's own errors can be translated."""
    tokens = [token for arg in args for token in arg.split("=", 1)]
    return next((value for flag, value in pairwise(tokens) if flag == "--language"), None)


def _exit_with_error(message: str, exit_code: int) -> NoReturn:
    if sys.stderr:
        try:
            print(message, file=sys.stderr)
        except OSError:
            _close_quietly(sys.stderr)
    sys.exit(exit_code)


def _close_quietly(stream: TextIO | None) -> None:
    """Close `stream`, so that Python does not retry its failed write at exit and report it."""
    if stream:
        with suppress(OSError):
            stream.close()
