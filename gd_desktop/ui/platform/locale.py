"""Applies a language to the message catalog and to Qt's own dialogs."""

import sys

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator
from PySide6.QtGui import QFontDatabase

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.io.locale import get_system_language, set_language

_TRANSLATOR_NAME = "qt-translator"


def apply_language(language: str) -> None:
    """Apply `language`, a code or "system". Without a font, apply English and raise `Refusal`."""
    code = _detect_language() if language == "system" else language
    if code == "ko" and not QFontDatabase.families(QFontDatabase.WritingSystem.Korean):
        apply_language("en")
        raise Refusal(
            "Korean needs a Hangul font, and none is installed. Install Noto Sans CJK, which is "
            "the package fonts-noto-cjk on Debian and Ubuntu, and start the app again."
        )
    set_language(code)
    QLocale.setDefault(QLocale(code))  # selects a font's Korean spaces and brackets
    app = QCoreApplication.instance()
    assert app
    translator = app.findChild(QTranslator, _TRANSLATOR_NAME) or QTranslator(app)
    translator.setObjectName(_TRANSLATOR_NAME)
    app.removeTranslator(translator)
    directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if code != "en" and translator.load(f"qtbase_{code}", directory):
        app.installTranslator(translator)


def _detect_language() -> str:
    if sys.platform == "linux":
        return get_system_language()
    # On macOS and Windows, an application launched from the desktop has no LANG.
    return "ko" if QLocale.system().uiLanguages()[0].startswith("ko") else "en"
