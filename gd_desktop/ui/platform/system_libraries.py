"""Detects and installs the Linux libraries without which Qt aborts at startup.

Run as a module, it checks the libraries of the offscreen platform, which the tests use.
"""

import ctypes
import os
import shutil
import subprocess
import sys
from typing import NamedTuple

from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY

# run.py sets this variable. Without it, missing libraries are reported and never installed.
_INSTALL_VARIABLE = "GD_DESKTOP_INSTALL_LIBRARIES"


class _PackageManager(NamedTuple):
    manual_command: str
    """The command that is displayed to the user."""
    install_command: str
    """Its non-interactive equivalent."""
    refresh_command: str | None = None


# In the column order of system-libraries.txt. A new Debian system has no package index.
_PACKAGE_MANAGERS = (
    _PackageManager(
        "apt install", "apt-get install --yes --no-install-recommends", "apt-get update"
    ),
    _PackageManager("dnf install", "dnf install --assumeyes"),
    _PackageManager("pacman -S", "pacman -S --needed --noconfirm"),
)


def check_system_libraries(platform: str | None = None) -> None:
    """Raise `Refusal` if a library of the Qt `platform` is missing and could not be installed.

    `platform` defaults to the one that Qt will select. Call this before importing Qt.
    """
    if sys.platform != "linux":
        return
    platform = platform or _detect_platform()
    if not (rows := _find_missing_libraries(platform)):
        return
    available_managers = (
        manager for manager in _PACKAGE_MANAGERS if shutil.which(manager.install_command.split()[0])
    )
    manager = next(available_managers, None)
    if manager and os.environ.get(_INSTALL_VARIABLE):
        _install_packages(manager, _get_packages(manager, rows))
        rows = _find_missing_libraries(platform)
    if rows:
        manager = manager or _PACKAGE_MANAGERS[0]
        raise Refusal(
            "Qt needs system libraries that are missing. Install them with:\n  {command}",
            command=_format_manual_command(manager, _get_packages(manager, rows)),
        )


def _detect_platform() -> str:
    """Return the name of the platform plugin that Qt will try first."""
    if platform := os.environ.get("QT_QPA_PLATFORM"):
        return platform
    if os.environ.get("WAYLAND_DISPLAY"):
        return "wayland"
    if os.environ.get("DISPLAY"):
        return "xcb"
    raise Refusal("There is no display to open a window on. `gd-desktop run` needs none.")


def _find_missing_libraries(platform: str) -> list[list[str]]:
    """Return, for each missing library of `platform`, its package name under each manager."""
    lines = (RESOURCE_DIRECTORY / "system-libraries.txt").read_text("utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return [
        packages
        for library, required_by, *packages in rows
        if (required_by == "all" or platform.startswith(required_by)) and not _can_load(library)
    ]


def _can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _get_packages(manager: _PackageManager, rows: list[list[str]]) -> list[str]:
    """Return the distinct package names in the column of `rows` that belongs to `manager`."""
    column = _PACKAGE_MANAGERS.index(manager)
    return list(dict.fromkeys(row[column] for row in rows))


def _format_manual_command(manager: _PackageManager, packages: list[str]) -> str:
    sudo = "" if os.geteuid() == 0 else "sudo "
    return f"{sudo}{manager.manual_command} {' '.join(packages)}"


def _install_packages(manager: _PackageManager, packages: list[str]) -> None:
    """Install `packages` directly as root, or else through sudo if the user confirms."""
    if os.geteuid() == 0:
        prefix = []
    elif shutil.which("sudo") and _confirm_command(_format_manual_command(manager, packages)):
        prefix = ["sudo"]
    else:
        return
    commands = [manager.refresh_command.split()] if manager.refresh_command else []
    commands.append([*manager.install_command.split(), *packages])
    # Exit codes are ignored: one unreachable repository fails a refresh, and the caller rechecks.
    for command in commands:
        subprocess.call(
            [*prefix, *command],
            stdin=subprocess.DEVNULL,  # it may carry a data file; sudo prompts on the terminal
            stdout=sys.stderr,
            env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
        )


def _confirm_command(command: str) -> bool:
    """Return whether the user agrees to run `command`. Without a terminal, return False."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    prompt = tr(
        "Qt needs system libraries that are missing:\n  {command}\nInstall them now? [Y/n]",
        command=command,
    )
    print(prompt, end=" ", file=sys.stderr, flush=True)
    response = sys.stdin.readline()  # empty at the end of input, which is not consent
    return bool(response) and response.strip().lower() in ("", "y", "yes")


if __name__ == "__main__":
    try:
        check_system_libraries("offscreen")
    except Refusal as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)
