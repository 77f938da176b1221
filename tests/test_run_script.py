import ast
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT_PATH = Path(__file__).parents[1] / "run.py"
LIBRARY_CHECK = ["python", "-m", "gd_desktop.ui.platform.system_libraries"]


class MockSystem:
    """Records the commands that `script` runs. One that contains `failing_argument` fails."""

    def __init__(self, script):
        self.script = script
        self.commands = []
        self.failing_argument = None

    def run_command(self, command, **options):
        arguments = [Path(command[0]).stem, *command[1:]]
        self.commands.append(arguments)
        if self.failing_argument in arguments:
            return 3
        if "venv" in arguments:
            environment = self.script.VirtualEnvironment(self.script.ROOT)
            environment.python.parent.mkdir(parents=True)
            environment.python.touch()
            (environment.directory / "pyvenv.cfg").touch()
        return 0

    def run_script(self, *arguments):
        """Run the script with `arguments`, and return its set-up steps: "venv" or a requirement."""
        self.commands.clear()
        assert self.script.main(list(arguments)) == 0
        steps = [command for command in self.commands if {"venv", "install"} & set(command)]
        return ["venv" if "venv" in command else command[-1] for command in steps]


@pytest.fixture
def system(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("run", SCRIPT_PATH)
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    script.ROOT = tmp_path / "project"
    script.ROOT.mkdir()
    (script.ROOT / "pyproject.toml").write_text("first")
    system = MockSystem(script)
    monkeypatch.setattr(subprocess, "call", system.run_command)
    monkeypatch.setattr(subprocess, "run", lambda args, **_: subprocess.CompletedProcess(args, 0))
    monkeypatch.setattr(os, "execv", lambda *_: None)  # execution continues to subprocess.call
    monkeypatch.setattr(os, "environ", {})
    return system


def test_installs_once_and_forwards_arguments(system):
    assert system.run_script() == ["venv", "."]
    assert system.run_script("run", "-f", "x^2 + 1") == []
    assert system.commands == [["python", "-m", "gd_desktop", "run", "-f", "x^2 + 1"]]
    assert os.environ["GD_DESKTOP_INSTALL_LIBRARIES"] == "1"


def test_extras_accumulate_and_are_reinstalled_when_pyproject_changes(system):
    assert system.run_script("test", "-k", "a") == ["venv", ".[test]"]
    xdist_options = ["--numprocesses=auto", "--maxprocesses=4"]
    assert system.commands[-1] == ["python", "-m", "pytest", *xdist_options, "-k", "a"]
    assert system.run_script("lint") == [".[lint,test]"]
    assert system.run_script("test") == []
    (system.script.ROOT / "pyproject.toml").write_text("second")
    assert system.run_script() == [".[lint,test]"]


def test_pytest_does_not_start_if_system_libraries_are_missing(system):
    system.failing_argument = LIBRARY_CHECK[-1]
    assert system.script.main(["test"]) == 3
    assert system.commands[-1] == LIBRARY_CHECK


def test_venv_is_recreated_when_the_interpreter_or_root_changes(system, monkeypatch, tmp_path):
    system.run_script()
    monkeypatch.setattr(sys, "version", "another")
    assert system.run_script() == ["venv", "."]
    system.script.ROOT = shutil.move(system.script.ROOT, tmp_path / "moved")
    assert system.run_script() == ["venv", "."]


def test_failed_install_is_retried(system):
    (system.script.ROOT / ".venv/lib").mkdir(parents=True)
    system.failing_argument = "install"
    with pytest.raises(SystemExit, match="install failed"):
        system.script.main([])
    system.failing_argument = None
    assert system.run_script() == ["."]


def test_lint_runs_every_check_and_fails_if_one_does(system):
    system.failing_argument = "mypy"
    assert system.script.main(["lint"]) == 3
    assert system.commands[-1] == ["lint-imports"]


def test_old_python_reports_the_required_version(system, monkeypatch):
    ast.parse(SCRIPT_PATH.read_text(encoding="utf-8"), feature_version=(3, 7))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"3\.14 .* 3\.9\.$"):
        patch.setattr(sys, "version_info", (3, 9, 1))
        system.script.main([])
