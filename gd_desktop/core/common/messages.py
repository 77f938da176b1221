"""Translatable text. A message holds its English msgid and values, and is translated on display.

Extraction finds calls of `tr`, `Message`, `Refusal` and `create_plural_message`, so pass those a
string literal.
"""

import gettext

_language, _catalog = "en", gettext.NullTranslations()


def set_catalog(code: str, catalog: gettext.NullTranslations) -> None:
    global _language, _catalog
    _language, _catalog = code, catalog


def get_language() -> str:
    return _language


def tr(text: str, /, **values: object) -> str:
    """Return `text` translated and formatted. Use `Message` to follow a change of language."""
    return _catalog.gettext(text).format(**values)


class Message:
    """Text with `{named}` placeholders. A value may be another message."""

    def __init__(self, text: str, /, **values: object) -> None:
        self.text = text
        self.values = values

    def __str__(self) -> str:
        return tr(self.text, **self.values)

    def __repr__(self) -> str:
        return f"Message({str(self)!r})"


class _PluralMessage(Message):
    def __init__(self, singular: str, plural: str, n: int, values: dict[str, object]) -> None:
        super().__init__(singular, **values)
        self.plural, self.n = plural, n

    def __str__(self) -> str:
        text = _catalog.ngettext(self.text, self.plural, self.n)
        return text.format(n=f"{self.n:,}", **self.values)


def create_plural_message(singular: str, plural: str, n: int, /, **values: object) -> Message:
    """Return a message that is `singular` or `plural` according to the count `n`."""
    return _PluralMessage(singular, plural, n, values)


class Refusal(ValueError):
    """An error for invalid input, with a translatable message that names the cause."""

    def __init__(self, text: str, /, **values: object) -> None:
        super().__init__(text)
        self.message = Message(text, **values)

    def __str__(self) -> str:
        return str(self.message)
