"""Builds dist/gd-desktop/ and an archive of it, from the project's wheel."""

import importlib.metadata
import logging
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGING_DIRECTORY = Path(__file__).resolve().parent
ROOT = PACKAGING_DIRECTORY.parent
BUILD_DIRECTORY, DIST_DIRECTORY = ROOT / "build", ROOT / "dist"
SITE_DIRECTORY = BUILD_DIRECTORY / "site"
ICON_PNG = BUILD_DIRECTORY / "icon.png"
LICENSE_DIRECTORY = BUILD_DIRECTORY / "licences"
APP_DIRECTORY = DIST_DIRECTORY / "gd-desktop"
ICON_SVG = ROOT / "resources" / "icons" / "app.svg"
# Bounds the unpacked size, about 210 MB, so that bundling an unused library fails the build.
MAX_MEGABYTES = 280

logger = logging.getLogger(__name__)


def main() -> None:
    if sys.platform == "linux" and not (shutil.which("objdump") and shutil.which("strip")):
        sys.exit("The build needs binutils. Install it with: sudo apt install binutils")
    logger.info("Installing the wheel")
    install_wheel()
    render_icon()
    logger.info("Running PyInstaller. This takes a few minutes.")
    run_pyinstaller()
    if sys.platform == "linux":
        strip_libraries()
        shutil.copytree(PACKAGING_DIRECTORY / "linux", APP_DIRECTORY, dirs_exist_ok=True)
        shutil.copyfile(ICON_SVG, APP_DIRECTORY / "gd-desktop.svg")
    elif sys.platform == "darwin":  # the bundle contains a copy of the directory
        shutil.rmtree(APP_DIRECTORY)
        APP_DIRECTORY.mkdir()
        (DIST_DIRECTORY / "GD Desktop.app").rename(APP_DIRECTORY / "GD Desktop.app")
    shutil.copytree(LICENSE_DIRECTORY, APP_DIRECTORY / "licences")

    megabytes = sum(path.stat().st_size for path in list_regular_files(APP_DIRECTORY)) / 1e6
    if megabytes > MAX_MEGABYTES:
        sys.exit(f"{APP_DIRECTORY} takes {megabytes:.0f} MB, and the limit is {MAX_MEGABYTES} MB.")
    archive_path = create_archive()
    print(f"{APP_DIRECTORY}: {megabytes:.0f} MB")
    print(f"{archive_path}: {archive_path.stat().st_size / 1e6:.0f} MB")


def install_wheel() -> None:
    """Install the wheel in `SITE_DIRECTORY`. Freezing it exposes any omitted file."""
    shutil.rmtree(SITE_DIRECTORY, ignore_errors=True)
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile"]
    run_module("pip", "install", *options, "--target", str(SITE_DIRECTORY), str(ROOT))


def get_installed_version() -> str:
    (package,) = importlib.metadata.distributions(name="gd-desktop", path=[str(SITE_DIRECTORY)])
    return package.version


def render_icon() -> None:
    """Write `ICON_PNG`, which PyInstaller converts to each platform's icon format."""
    from PySide6.QtGui import QImage, QPainter
    from PySide6.QtSvg import QSvgRenderer

    image = QImage(1024, 1024, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON_SVG)).render(painter)
    image.save(str(ICON_PNG))


def run_pyinstaller() -> None:
    path_options = ["--workpath", str(BUILD_DIRECTORY), "--distpath", str(DIST_DIRECTORY)]
    spec_path = str(PACKAGING_DIRECTORY / "gd-desktop.spec")
    run_module("PyInstaller", "--noconfirm", "--log-level=WARN", *path_options, spec_path)


def strip_libraries() -> None:
    """Strip symbols, except from Qt (already stripped) and patched libraries (which break)."""
    excluded_directories = {"PySide6", "shiboken6", "numpy.libs", "pillow.libs"}
    libraries = [
        path
        for path in list_regular_files(APP_DIRECTORY)
        if ".so" in path.suffixes
        and excluded_directories.isdisjoint(path.relative_to(APP_DIRECTORY).parts)
    ]
    subprocess.run(["strip", "--strip-unneeded", *libraries], check=True)


def create_archive() -> Path:
    """Return the path of a new archive. Linux and macOS use tar, to keep symlinks and modes."""
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    name = f"gd-desktop-{get_installed_version()}-{system}-{platform.machine().lower()}"
    archive_format = "zip" if system == "windows" else "gztar"
    base_path = str(DIST_DIRECTORY / name)
    return Path(shutil.make_archive(base_path, archive_format, DIST_DIRECTORY, APP_DIRECTORY.name))


def list_regular_files(directory: Path) -> list[Path]:
    return [path for path in directory.rglob("*") if path.is_file() and not path.is_symlink()]


def run_module(module: str, *arguments: str) -> None:
    BUILD_DIRECTORY.mkdir(exist_ok=True)
    environment = {**os.environ, "PYTHONPATH": str(SITE_DIRECTORY), "PYQTGRAPH_QT_LIB": "PySide6"}
    command = [sys.executable, "-m", module, *arguments]
    if subprocess.call(command, cwd=BUILD_DIRECTORY, env=environment):
        sys.exit(f"The build failed; {module} gives the cause above.")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main()
