"""Locates the bundled examples, lessons and translations."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]

# A wheel or an executable has the directory inside the package; a checkout has it alongside.
RESOURCE_DIRECTORY = next(
    path for path in (_PACKAGE / "resources", _PACKAGE.parent / "resources") if path.is_dir()
)
