"""Smoke-tests a built executable: python packaging/check.py [DIRECTORY]

It runs from a read-only directory with Korean and spaces in its name, with no Python on PATH.
Its images are compared with those of the installed wheel that it was frozen from.
"""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from build import APP_DIRECTORY, SITE_DIRECTORY
from PIL import Image, ImageChops, ImageGrab, ImageStat

TIMEOUT_SECONDS = 120
NOBODY_USER_ID = 65534
INSTALLED_COMMAND = [sys.executable, "-m", "gd_desktop"]
FORBIDDEN_FILE_PATTERN = (
    r"readline|ffmpeg|matplotlib|sklearn|^scipy|pytest|hypothesis|VirtualKeyboard"
)
VALLEY_OPTIONS = ["--example", "valley", "--steps", "5"]


class Installation:
    """A read-only copy of `build_directory` under `root`, with an empty home directory."""

    def __init__(self, build_directory: Path, root: Path) -> None:
        self.app_directory, self.home_directory = root / "강의 자료" / "경사 하강", root / "사용자"
        shutil.copytree(build_directory, self.app_directory, symlinks=True)
        self.home_directory.mkdir()
        self.home_directory.chmod(0o777)
        for path in (root, self.app_directory, *self.app_directory.rglob("*")):
            if not path.is_symlink():
                path.chmod(0o755 if path == root else 0o555)
        programs = {"win32": "gd-desktop.exe", "darwin": "GD Desktop.app/Contents/MacOS/gd-desktop"}
        self.program = [str(self.app_directory / programs.get(sys.platform, "gd-desktop"))]

    def start_process(self, command: list[str], **variables: str) -> subprocess.Popen[str]:
        env = {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP") if name in os.environ}
        env |= dict.fromkeys(("HOME", "USERPROFILE", "PATH"), str(self.home_directory))
        if command[: len(INSTALLED_COMMAND)] == INSTALLED_COMMAND:
            env.update(HOME=str(self.home_directory / "installed"), PYTHONPATH=str(SITE_DIRECTORY))
        # Root ignores permissions, so it would not detect a write to the read-only directory.
        drops_root = sys.platform != "win32" and os.getuid() == 0 and command[0] == self.program[0]
        return subprocess.Popen(
            command,
            cwd=self.home_directory,
            env={**env, "LANG": "C.UTF-8", "LANGUAGE": "en", **variables},
            user=NOBODY_USER_ID if drops_root else None,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run_command(self, *arguments: str, program: list[str] | None = None) -> str:
        with self.start_process([*(program or self.program), *arguments]) as process:
            try:
                stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        assert process.returncode == 0 and "Traceback" not in stderr, stderr[-1500:]
        return stdout

    def run_json_command(self, *arguments: str) -> Any:
        return json.loads(self.run_command(*arguments, "--json"))

    def export_file(self, name: str, *arguments: str, program: list[str] | None = None) -> Path:
        self.run_command("export", *arguments, "--out", name, program=program)
        return self.home_directory / name

    def assert_image_matches_installed_app(self, *arguments: str) -> None:
        frozen = Image.open(self.export_file("frozen.png", *arguments))
        installed_path = self.export_file("installed.png", *arguments, program=INSTALLED_COMMAND)
        assert max(ImageStat.Stat(frozen.convert("L")).stddev) > 1, "the image is blank"
        difference = compute_mean_difference(frozen, Image.open(installed_path))
        assert difference < 0.02, "the frozen and installed images differ"


def compute_mean_difference(first: Image.Image, second: Image.Image) -> float:
    return ImageStat.Stat(ImageChops.difference(first.convert("L"), second.convert("L"))).mean[0]


def check_contents(installation: Installation) -> None:
    names = {path.name for path in installation.app_directory.rglob("*")}
    forbidden_names = [name for name in names if re.search(FORBIDDEN_FILE_PATTERN, name)]
    assert not forbidden_names, forbidden_names
    for name in ("numpy", "pandas", "sympy", "Python", "PySide6_Essentials"):
        assert any((installation.app_directory / "licences" / name).iterdir())
    expected_version = installation.run_command("--version", program=INSTALLED_COMMAND)
    assert installation.run_command("--version") == expected_version


def check_descent(installation: Installation) -> None:
    point = installation.run_json_command("run", "-f", "(x-1)^2 + (y+2)^2")["runs"][0]["point"]
    assert math.dist(point, (1, -2)) < 1e-5, point
    assert installation.run_json_command("run", "--example", "iris-perceptron")["rows"] == 150
    assert "0.5" in installation.run_command("run", "-f", "(x - 0.5)^2")


def check_workbook(installation: Installation) -> None:
    rows = "".join(
        "<table:table-row>"
        + "".join(
            f'<table:table-cell office:value-type="float" office:value="{value}"/>' for value in row
        )
        + "</table:table-row>"
        for row in [(1, 5), (2, 7), (4, 11), (7, 17)]
    )
    with zipfile.ZipFile(installation.home_directory / "성적 표.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    assert math.dist(installation.run_json_command("run", "성적 표.ods")["exact"], (2, 3)) < 1e-9


def check_saved_experiment(installation: Installation) -> None:
    saved_path = installation.export_file("실험.gdx", *VALLEY_OPTIONS)
    expected_report = installation.run_json_command("run", *VALLEY_OPTIONS)
    assert installation.run_json_command("run", saved_path.name) == expected_report


def check_exports(installation: Installation) -> None:
    installation.assert_image_matches_installed_app(*VALLEY_OPTIONS, "--view", "window")
    assert "<path" in installation.export_file("a.svg", *VALLEY_OPTIONS).read_text(encoding="utf-8")
    assert installation.export_file("a.pdf", *VALLEY_OPTIONS).read_bytes().startswith(b"%PDF")
    gif_path = installation.export_file("a.gif", *VALLEY_OPTIONS, "--size", "480x270")
    with Image.open(gif_path) as video:
        video.seek(1)
    script = installation.export_file("a.py", *VALLEY_OPTIONS, "--method", "bfgs")
    compile(script.read_bytes(), "a.py", "exec")


def check_lessons(installation: Installation) -> None:
    name = installation.run_json_command("list", "lessons")[0]["name"]
    assert installation.run_json_command("run", "--lesson", name)["runs"]


def check_korean(installation: Installation) -> None:
    options = [*VALLEY_OPTIONS, "--language", "ko"]
    report = installation.run_command("run", *options)
    assert re.search("[가-힣]", report), "the report is not in Korean"
    installation.assert_image_matches_installed_app(*options, "--view", "window")


def check_exact_solving(installation: Installation) -> None:
    """Check the SymPy subprocess, which a frozen program starts through `freeze_support`."""
    installation.assert_image_matches_installed_app("-f", "x^3 - 6x + y^2", "--view", "solve")


@contextmanager
def start_xvfb() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


@contextmanager
def open_window(installation: Installation, command: list[str], display: str) -> Iterator[float]:
    """Run `command` on `display`, and yield the seconds until its window was visible."""
    search_command = ["xdotool", "search", "--onlyvisible", "--name", "GD Desktop"]
    variables, start_time = {**os.environ, "DISPLAY": display}, time.monotonic()
    with installation.start_process(command, DISPLAY=display) as process:
        try:
            while subprocess.run(search_command, env=variables, capture_output=True).returncode:
                assert process.poll() is None, process.communicate()[1][-1500:]
                assert time.monotonic() < start_time + TIMEOUT_SECONDS, "no window appeared"
                time.sleep(0.02)
            yield time.monotonic() - start_time
            assert process.poll() is None, "the process exited early"
        finally:
            process.kill()
        assert "Traceback" not in (stderr := process.communicate()[1]), stderr[-1500:]


def check_playback(installation: Installation) -> None:
    command = [*installation.program, "--example", "rosenbrock", "--play"]
    with start_xvfb() as display, open_window(installation, command, display):
        # Startup repaints a few times, so only playback reaches 20 changes.
        change_count, deadline = 0, time.monotonic() + TIMEOUT_SECONDS
        screenshot = ImageGrab.grab(xdisplay=display)
        while change_count < 20:
            assert time.monotonic() < deadline, "the example did not play"
            time.sleep(0.3)
            previous_screenshot, screenshot = screenshot, ImageGrab.grab(xdisplay=display)
            change_count += compute_mean_difference(screenshot, previous_screenshot) > 0.01


def check_launch_time(installation: Installation) -> None:
    """Compare the minimum of five interleaved launches, which is robust to system load."""
    commands = {"frozen": installation.program, "installed": INSTALLED_COMMAND}
    times: dict[str, list[float]] = {name: [] for name in commands}
    with start_xvfb() as display:
        for _ in range(5):
            for name, command in commands.items():
                with open_window(installation, command, display) as seconds:
                    times[name].append(seconds)
    frozen, installed = map(min, times.values())
    print(f"The window shows in {frozen:.2f} s, and the installed app's in {installed:.2f} s.")
    assert frozen <= 2 * installed, "the frozen launch takes over twice as long"


def main(build_directory: Path) -> int:
    checks = [check_contents, check_descent, check_workbook, check_saved_experiment]
    checks += [check_exports, check_lessons, check_korean, check_exact_solving]
    if sys.platform == "linux":
        checks += [check_playback, check_launch_time]
    failure_count = 0
    with tempfile.TemporaryDirectory() as root:
        installation = Installation(build_directory, Path(root))
        for check in checks:
            try:
                check(installation)
                print(f"ok      {check.__name__}", flush=True)
            except Exception as error:
                failure_count += 1
                print(f"FAILED  {check.__name__}: {error!r}", flush=True)
    print(f"{len(checks) - failure_count} passed, {failure_count} failed")
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else APP_DIRECTORY))
