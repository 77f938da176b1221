"""User settings that persist between launches. An unreadable value counts as unset."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

MAX_RECENT_FILES = 10


def get_text(key: str) -> str:
    """Return the string stored under `key`, or ""."""
    value = _open_settings().value(key)
    return value if isinstance(value, str) else ""


def get_bytes(key: str) -> QByteArray:
    """Return the Qt geometry or splitter state stored under `key`, or an empty array."""
    value = _open_settings().value(key)
    return value if isinstance(value, QByteArray) else QByteArray()


def has_value(key: str) -> bool:
    return _open_settings().contains(key)


def set_value(key: str, value: object) -> None:
    _open_settings().setValue(key, value)


def get_theme() -> str:
    return name if (name := get_text("theme")) in ("light", "dark") else "system"


def get_language() -> str:
    return code if (code := get_text("language")) in ("en", "ko") else "system"


def get_recent_files() -> list[Path]:
    """Return the recent files, newest first."""
    value = _open_settings().value("recent")
    names = value if isinstance(value, list) else [value]  # Qt unwraps a list of one element
    return [Path(name) for name in names if name and isinstance(name, str)]


def add_recent_file(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *get_recent_files()])
    set_value("recent", list(map(str, paths))[:MAX_RECENT_FILES])


def clear_recent_files() -> None:
    _open_settings().remove("recent")


def set_settings_directory(directory: str) -> None:
    """Keep the settings in `directory`, on platforms where they are files."""
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, directory)


def _open_settings() -> QSettings:
    # The names are explicit because the language is read before the QApplication exists.
    return QSettings("GD Desktop", "GD Desktop")
