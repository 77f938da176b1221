"""Installation runs against mock package managers, which are the only executables on PATH."""

import io
import os
import sys

import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.ui.platform import system_libraries
from gd_desktop.ui.platform.system_libraries import check_system_libraries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs the libraries")

APT_COMMANDS = [
    "apt-get update",
    "apt-get install --yes --no-install-recommends libegl1 libxcb-cursor0",
]


class MockSystem:
    """Lacks three libraries until a mock executable has been called with an install command."""

    def __init__(self, directory, monkeypatch):
        self.directory, self.monkeypatch = directory, monkeypatch
        self.log_path = directory / "commands.log"
        self.log_path.touch()
        self.install_succeeds = True

    @property
    def commands(self):
        return self.log_path.read_text().splitlines()

    def configure(self, executables, user_id=0, terminal_input=None):
        for name in executables:
            path = self.directory / name
            path.write_text(f'#!/bin/sh\necho "{name} $*" >> "{self.log_path}"\necho progress\n')
            path.chmod(0o755)
        stdin = io.StringIO("y\n" if terminal_input is None else terminal_input)
        stdin.isatty = lambda: terminal_input is not None
        self.monkeypatch.setattr(sys, "stdin", stdin)
        self.monkeypatch.setattr(os, "geteuid", lambda: user_id)

    def can_load(self, library):
        is_installed = self.install_succeeds and any("cursor" in line for line in self.commands)
        missing_libraries = ("libEGL.so.1", "libxcb-cursor.so.0", "libwayland-cursor.so.0")
        return is_installed or library not in missing_libraries


@pytest.fixture
def system(tmp_path, monkeypatch, capfd):
    system = MockSystem(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setenv("GD_DESKTOP_INSTALL_LIBRARIES", "1")
    monkeypatch.setattr(system_libraries, "_can_load", system.can_load)
    return system


@pytest.mark.parametrize(
    ("executable", "expected_commands"),
    [
        ("apt-get", APT_COMMANDS),
        ("dnf", ["dnf install --assumeyes libglvnd-egl xcb-util-cursor"]),
        ("pacman", ["pacman -S --needed --noconfirm libglvnd xcb-util-cursor"]),
    ],
)
def test_root_installs_once_without_a_prompt(system, capfd, executable, expected_commands):
    system.configure([executable, "sudo"])
    check_system_libraries()
    check_system_libraries()
    assert system.commands == expected_commands
    assert capfd.readouterr() == ("", "progress\n" * len(expected_commands))


@pytest.mark.parametrize("response", ["\n", "y\n", "Yes\n"])
def test_other_user_installs_through_sudo_after_confirming(system, capfd, response):
    system.configure(["apt-get", "sudo"], user_id=1000, terminal_input=response)
    check_system_libraries()
    assert system.commands == [f"sudo {command}" for command in APT_COMMANDS]
    assert "sudo apt install libegl1 libxcb-cursor0\nInstall them now?" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("executables", "terminal_input"),
    [
        pytest.param(["apt-get", "sudo"], "n\n", id="declined"),
        pytest.param(["apt-get", "sudo"], "", id="end of input"),
        pytest.param(["apt-get", "sudo"], None, id="no terminal"),
        pytest.param(["apt-get"], "y\n", id="no sudo"),
        pytest.param(["sudo"], "y\n", id="no package manager"),
    ],
)
def test_command_is_printed_when_it_cannot_be_run(system, executables, terminal_input):
    system.configure(executables, user_id=1000, terminal_input=terminal_input)
    with pytest.raises(Refusal, match=r"  sudo apt install libegl1 libxcb-cursor0$"):
        check_system_libraries()
    assert system.commands == []


def test_command_is_printed_when_the_install_fails(system):
    system.configure(["apt-get"])
    system.install_succeeds = False
    with pytest.raises(Refusal, match=r"  apt install libegl1 libxcb-cursor0$"):
        check_system_libraries()
    assert system.commands == APT_COMMANDS


@pytest.mark.parametrize(
    ("platform", "packages"), [("offscreen", "libegl1"), ("wayland", "libegl1 libwayland-cursor0")]
)
def test_installed_app_only_reports_the_libraries_of_its_platform(
    system, monkeypatch, platform, packages
):
    system.configure(["apt-get"])
    monkeypatch.delenv("GD_DESKTOP_INSTALL_LIBRARIES")
    with pytest.raises(Refusal, match=f"apt install {packages}$"):
        check_system_libraries(platform)
    assert system.commands == []
