"""Collects the license of everything that PyInstaller bundles, and rejects the GPL."""

import importlib.metadata as metadata
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from pruning import TocEntry
from ziafont.font import Font

_LICENSE_TEXT_DIRECTORY = Path(__file__).parent / "licences"
_LICENSE_FILE_PATTERN = re.compile(
    r"licen[cs]e|copying|notice|authors|\.spdx$|cyclonedx", re.IGNORECASE
)
_QT_LICENSE_FILES = ["LGPL-3.0.txt", "GPL-3.0.txt"]  # the LGPL is written as additions to the GPL
_MISSING_FROM_WHEELS = {
    "pyside6_essentials": [*_QT_LICENSE_FILES, "ICU.txt"],
    "shiboken6": _QT_LICENSE_FILES,
    "latex2mathml": ["MIT.txt"],
}
_PREFACE = """\
GD Desktop bundles the following. The folder of each name holds its licence.

Qt and PySide6 are used unmodified under the LGPL, version 3. They are separate files, in the
folder PySide6, which you may replace with your own build. Their source is at
https://download.qt.io/official_releases/
and the notices of the code that Qt itself includes are at
https://doc.qt.io/qt-6/licenses-used-in-qt.html

PyInstaller's licence exempts the parts of it that go into an executable from the GPL.

"""


def collect_licenses(entries: Iterable[TocEntry], output_directory: Path) -> None:
    """Write the licenses of `entries` to `output_directory`. Each helper returns an index line."""
    sources = {Path(source) for _, source, kind in entries if source and kind != "SYMLINK"}
    shutil.rmtree(output_directory, ignore_errors=True)
    lines = [_copy_python_license(output_directory / "Python")]
    for package in _find_owning_packages(sources):
        lines.append(_copy_package_license(package, output_directory))
    for path in sources:
        if path.suffix == ".ttf":
            lines.append(_write_font_license(path, output_directory))
        elif re.match(r"lib(?!python).*\.so", path.name) and "site-packages" not in path.parts:
            lines.append(_copy_system_library_license(path, output_directory))
    index = _PREFACE + "\n".join(sorted(set(lines), key=str.casefold)) + "\n"
    (output_directory / "README.txt").write_text(index, encoding="utf-8")


def _find_owning_packages(sources: set[Path]) -> list[metadata.Distribution]:
    return [
        package
        for package in metadata.distributions()
        if package.name != "gd-desktop"
        and any(Path(str(file.locate())) in sources for file in package.files or [])
    ]


def _copy_package_license(package: metadata.Distribution, output_directory: Path) -> str:
    fields = package.metadata.json
    classifiers = [text for text in fields.get("classifier", []) if text.startswith("License")]
    declared_license = (
        str(fields.get("license_expression", ""))
        or ", ".join(classifier.rpartition(":: ")[2] for classifier in classifiers)
        or str(fields.get("license", "")).partition("\n")[0]
    )
    # PyInstaller's license exempts the bootloader and runtime hooks that it bundles.
    is_exempt = package.name.lower().startswith("pyinstaller")
    if "GPL" in declared_license and "LGPL" not in declared_license and not is_exempt:
        raise SystemExit(f"{package.name} is under {declared_license}, so it must not be bundled.")

    license_paths = {
        Path(*file.parts[1:]): Path(str(file.locate()))
        for file in package.files or []
        if file.parts[0].endswith(".dist-info") and _LICENSE_FILE_PATTERN.search(str(file))
    }
    key = package.name.lower().replace("-", "_")
    license_paths |= {
        Path(name): _LICENSE_TEXT_DIRECTORY / name for name in _MISSING_FROM_WHEELS.get(key, [])
    }
    if not license_paths:
        raise SystemExit(
            f"{package.name} has no license file. Add its text to {_LICENSE_TEXT_DIRECTORY}."
        )
    for name, source in license_paths.items():
        _copy_file(source, output_directory / package.name / name)
    author = fields.get("author") or str(fields.get("author_email", "")).partition(" <")[0]
    attribution = f", by {author}" if author else ""
    return f"{package.name} {package.version}{attribution}: {declared_license}"


def _copy_python_license(output_directory: Path) -> str:
    directories = [Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)]
    source = next(path for directory in directories for path in directory.glob("LICENSE*"))
    _copy_file(source, output_directory / "LICENSE.txt")
    return f"Python {sys.version.split()[0]}: PSF-2.0"


def _write_font_license(path: Path, output_directory: Path) -> str:
    names = Font(path).info.names
    text = f"{names.copyright}\n\n{names.license}\n"
    if "Open Font License" in text:
        text += "\n" + (_LICENSE_TEXT_DIRECTORY / "OFL-1.1.txt").read_text(encoding="utf-8")
    (output_directory / path.stem).mkdir(parents=True, exist_ok=True)
    (output_directory / path.stem / "LICENSE.txt").write_text(text, encoding="utf-8")
    return f"{path.stem}: a font"


def _copy_system_library_license(path: Path, output_directory: Path) -> str:
    name = path.name.partition(".")[0]
    license_path = _LICENSE_TEXT_DIRECTORY / f"{name}.txt"
    if license_path.exists():  # the library came with Python, not from a Debian package
        _copy_file(license_path, output_directory / name / "copyright.txt")
        return f"{name}: a system library"
    if not shutil.which("dpkg-query"):
        raise SystemExit("Build on Debian or Ubuntu, which record each system library's license.")
    owner = subprocess.check_output(["dpkg-query", "--search", f"*/{path.name}"], text=True)
    name = owner.partition(":")[0]
    _copy_file(Path("/usr/share/doc", name, "copyright"), output_directory / name / "copyright.txt")
    return f"{name}: a system library"


def _copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
