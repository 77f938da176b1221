"""Selects the language of messages."""

import gettext
import locale
import os

from gd_desktop.core.common.messages import Refusal, set_catalog
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY

LANGUAGES = {"en": "English", "ko": "한국어"}
_DOMAIN, _DIRECTORY = "gd_desktop", RESOURCE_DIRECTORY / "locale"


def get_system_language() -> str:
    names = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "ko" if name.lower().startswith("ko") else "en"  # ko_KR, or Korean_Korea on Windows


def set_language(code: str) -> None:
    if code not in LANGUAGES:
        codes = ", ".join(LANGUAGES)
        raise Refusal(
            "There is no language “{code}”. Choose from: {codes}.", code=code, codes=codes
        )
    set_catalog(code, gettext.translation(_DOMAIN, _DIRECTORY, [code], fallback=True))


def set_library_language(code: str) -> None:
    """Set gettext's global catalog, which click uses, to the language `code`."""
    os.environ["LANGUAGE"] = code
    gettext.bindtextdomain(_DOMAIN, _DIRECTORY)
    gettext.textdomain(_DOMAIN)
