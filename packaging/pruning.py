"""Excludes files from the executable that are unused, GPL-licensed or provided by the system."""

import re
import sys
from pathlib import Path

TocEntry = tuple[str, str, str]
"""PyInstaller's destination name, source path and typecode of one bundled file."""

EXCLUDED_MODULES = [
    *("readline", "imageio_ffmpeg"),  # GPL
    *("scipy", "matplotlib", "sklearn", "torch", "numba", "IPython", "jinja2", "yaml"),
    *("pylab", "mpl_toolkits", "threadpoolctl", "py"),
    *("pytest", "_pytest", "pytestqt", "hypothesis", "mypy", "babel", "setuptools", "distutils"),
    *("openpyxl", "odf", "defusedxml", "fontTools", "pkg_resources", "_distutils_hack"),
    *("tkinter", "curses", "_curses", "sqlite3", "ssl", "_ssl", "_hashlib", "_uuid", "pydoc_data"),
    *("numpy.f2py", "PIL._avif", "PIL._webp", "PIL._imagingcms", "PIL._imagingft", "PIL.ImageQt"),
    *("pyqtgraph.examples", "pyqtgraph.opengl", "pyqtgraph.jupyter"),
    *("PySide6.QtNetwork", "PySide6.QtUiTools", "PySide6.QtDBus"),
]

# An allowlist, because some other Qt modules are GPL-licensed.
_QT_MODULES = "Core|Gui|Widgets|Svg|OpenGL|OpenGLWidgets|Test|DBus|XcbQpa|WaylandClient"
_QT_PLUGINS = (
    "q(xcb|wayland|wayland-generic|windows|cocoa|offscreen|svg|svgicon|ico|xdgdesktopportal)"
    "|(compose|ibus)platforminputcontextplugin|xdg-shell|bradient|adwaita"
)
# Python's dependencies, and the xcb utilities that desktops often lack. Font, graphics and C++
# libraries must come from the system, to stay ABI-compatible with its other libraries.
_LINUX_LIBRARIES = (
    r"lib(python3.*|ffi|bz2|lzma|expat|mpdec|zstd|xkbcommon(-x11)?"
    r"|xcb-(cursor|icccm|image|keysyms|render-util|shape|util|xkb))\.so.*"
)


def prefer_python_library(entry: TocEntry) -> TocEntry:
    """Return `entry` with Python's own copy of the library as its source, if there is one.

    PyInstaller may find the system's expat through Qt, and that is too old for a conda Python.
    """
    name, _, typecode = entry
    python_library = Path(sys.base_prefix, "lib", name)
    has_python_copy = (
        typecode == "BINARY" and re.fullmatch(_LINUX_LIBRARIES, name) and python_library.exists()
    )
    return (name, str(python_library), typecode) if has_python_copy else entry


def should_bundle(entry: TocEntry) -> bool:
    name, source, typecode = entry
    path = Path(name)
    if "PySide6" in path.parts and "plugins" in path.parts:
        return bool(re.fullmatch(f"(lib)?({_QT_PLUGINS})", path.stem))
    if "PySide6" in path.parts and "translations" in path.parts:
        return path.name == "qtbase_ko.qm"
    if module := re.search(
        r"Qt6(\w+)\.(?:so|dll)|Qt(\w+)\.framework", f"{name} {Path(source).name}"
    ):
        return bool(re.fullmatch(_QT_MODULES, module[1] or module[2]))
    if sys.platform == "linux" and typecode == "BINARY" and "site-packages" not in source:
        return bool(re.fullmatch(_LINUX_LIBRARIES, path.name))
    return path.name != "opengl32sw.dll"
