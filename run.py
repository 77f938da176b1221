"""Creates or updates .venv, then runs GD Desktop or a development task.

python run.py [options]            open the app, or run one of its commands
python run.py test [options]       run the tests
python run.py lint                 check style, types and imports
python run.py benchmark [options]  measure speed
python run.py build                build the executable
"""

# Python 3.7 must be able to parse this file, so that it can report the required version.
from __future__ import annotations

import hashlib
import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

MIN_PYTHON_VERSION = (3, 14)
ROOT = Path(__file__).resolve().parent

# A task requires the extra of the same name. Each entry is the arguments of one command.
TASKS = {
    "test": [["-m", "pytest", "--numprocesses=auto", "--maxprocesses=4"]],
    "lint": [
        ["-m", "ruff", "check"],
        ["-m", "ruff", "format", "--check"],
        ["-m", "mypy"],
        ["lint-imports"],
    ],
    "benchmark": [["-m", "benchmarks"]],
    "build": [["packaging/build.py"]],
}
TASKS_THAT_LOAD_QT = ("test", "benchmark", "build")

logger = logging.getLogger(__name__)


class VirtualEnvironment:
    """The .venv under `root`, with a record of what was last installed in it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.directory = root / ".venv"
        self.record_path = self.directory / "installed.json"
        self.python = self.get_executable("python")

    def get_executable(self, name: str) -> Path:
        if os.name == "nt":
            return self.directory / "Scripts" / f"{name}.exe"
        return self.directory / "bin" / name

    def ensure_installed(self, extras: set[str]) -> None:
        """Install the project with `extras`, unless the record shows that it is up to date."""
        # A virtual environment contains absolute paths to its interpreter and to itself.
        origin = [sys.base_prefix, sys.version, str(self.root)]
        project_hash = hashlib.sha256((self.root / "pyproject.toml").read_bytes()).hexdigest()
        record = self.read_record()
        installed_extras = set(record.get("extras", []))
        is_valid = record.get("origin") == origin and self.python.exists()
        if is_valid and record.get("project") == [project_hash] and extras <= installed_extras:
            return
        has_moved = record.get("origin", origin) != origin
        if has_moved or not self.has_pip():
            self.create_directory()
        # The hash is recorded only on success, so that an interrupted install is retried.
        self.write_record(origin=origin, extras=sorted(installed_extras))
        all_extras = sorted(extras | installed_extras)
        self.install_project(all_extras)
        self.write_record(origin=origin, extras=all_extras, project=[project_hash])

    def read_record(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads(self.record_path.read_text(encoding="utf-8")))
        except (OSError, TypeError, ValueError):
            return {}

    def write_record(self, **fields: list[str]) -> None:
        self.record_path.write_text(json.dumps(fields), encoding="utf-8")

    def has_pip(self) -> bool:
        # Without pyvenv.cfg, the interpreter symlink would install into the system's site-packages.
        if not (self.directory / "pyvenv.cfg").exists():
            return False
        try:
            result = subprocess.run([self.python, "-m", "pip", "--version"], capture_output=True)
        except OSError:
            return False
        return result.returncode == 0

    def create_directory(self) -> None:
        logger.info("Creating %s", self.directory)
        # sys.executable may be inside the directory that is about to be deleted.
        base_python = getattr(sys, "_base_executable", sys.executable)
        shutil.rmtree(self.directory, ignore_errors=True)
        if run_setup_command([base_python, "-m", "venv", str(self.directory)]):
            sys.exit(
                f"Could not create {self.directory}. Check that {self.root} is writable. "
                "On Debian and Ubuntu, first run: sudo apt install python3-venv"
            )

    def install_project(self, extras: list[str]) -> None:
        logger.info("Installing GD Desktop. The first time takes a minute or two.")
        requirement = f".[{','.join(extras)}]" if extras else "."
        pip = [str(self.python), "-m", "pip", "install", "--disable-pip-version-check"]
        if run_setup_command([*pip, "--editable", requirement], self.root):
            sys.exit("The install failed; pip gives the cause above. Run this again to retry.")

    def build_command(self, arguments: list[str]) -> list[str]:
        """Return the command that runs `arguments`: a module, a script or an executable."""
        if arguments[0] == "-m" or arguments[0].endswith(".py"):
            return [str(self.python), *arguments]
        return [str(self.get_executable(arguments[0])), *arguments[1:]]


def run_setup_command(command: list[str], working_directory: Path | None = None) -> int:
    """Return the exit code of `command`. It does not use stdin or stdout, which are the app's."""
    return subprocess.call(
        command, cwd=working_directory, stdin=subprocess.DEVNULL, stdout=sys.stderr
    )


def run_app(environment: VirtualEnvironment, arguments: list[str]) -> int:
    """Run the app with `arguments` in the current directory, and return its exit code."""
    environment.ensure_installed(set())
    command = environment.build_command(["-m", "gd_desktop", *arguments])
    if os.name == "posix":  # the app then receives this process's signals and file descriptors
        os.execv(command[0], command)
    return subprocess.call(command)


def run_task(environment: VirtualEnvironment, task: str, options: list[str]) -> int:
    """Run every command of `task` with `options`, and return the first nonzero exit code, or 0."""
    if options and len(TASKS[task]) > 1:
        sys.exit(f"`python run.py {task}` takes no options, got {' '.join(options)}.")
    environment.ensure_installed({task})
    if task in TASKS_THAT_LOAD_QT:
        library_check = environment.build_command(["-m", "gd_desktop.ui.platform.system_libraries"])
        exit_code = subprocess.call(library_check, cwd=ROOT)
        if exit_code:
            return exit_code
    commands = [environment.build_command([*arguments, *options]) for arguments in TASKS[task]]
    exit_codes = [subprocess.call(command, cwd=ROOT) for command in commands]
    return next(filter(None, exit_codes), 0)


def main(arguments: list[str]) -> int:
    if sys.version_info[:2] < MIN_PYTHON_VERSION:
        required = ".".join(map(str, MIN_PYTHON_VERSION))
        actual = ".".join(map(str, sys.version_info[:2]))
        sys.exit(f"GD Desktop needs Python {required} or later, and this is Python {actual}.")
    # Permits gd_desktop.ui.platform.system_libraries to install the libraries that Qt lacks.
    os.environ.setdefault("GD_DESKTOP_INSTALL_LIBRARIES", "1")
    environment = VirtualEnvironment(ROOT)
    if arguments and arguments[0] in TASKS:
        return run_task(environment, arguments[0], arguments[1:])
    return run_app(environment, arguments)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
