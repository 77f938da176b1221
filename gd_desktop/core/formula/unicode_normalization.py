"""Normalizes typographic characters, keeping the source offset of each."""

import unicodedata
from dataclasses import dataclass
from itertools import groupby

_CONFUSABLES = {
    **dict.fromkeys("−–—‐‑‒", "-"),
    **dict.fromkeys("×·⋅∙•∗✕ㆍ⁢", "*"),
    **dict.fromkeys("÷∕⁄", "/"),
    **dict.fromkeys("∣│", "|"),
    "∥": "‖",
    "’": "'",
    **dict.fromkeys("ˆ∧", "^"),
    "≔": "=",
    "∆": "Δ",
}


@dataclass(frozen=True)
class NormalizedText:
    text: str
    offsets: tuple[int, ...]  # the source offset of each character

    def get_source_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the source range of the nonempty `text[start:end]`."""
        return self.offsets[start], self.offsets[end - 1] + 1


def normalize_text(source: str) -> NormalizedText:
    """Return `source` in NFKC, with superscripts and subscripts expanded so that x² is not x2."""
    if source.isascii():
        return NormalizedText(source, tuple(range(len(source))))
    characters: list[str] = []
    offsets: list[int] = []
    for tag, group in groupby(enumerate(source), lambda item: _get_decomposition_tag(item[1])):
        run = [(offset, _normalize_character(character)) for offset, character in group]
        first, last = run[0][0], run[-1][0]
        if tag == "<super>":
            run = [(first, "^("), *run, (last, ")")]
        elif tag == "<sub>":
            run = [(first, "_{"), *run, (last, "}")]
        elif tag == "<fraction>":
            # In 1½ the fraction is added, not multiplied. The lexer rejects it unchanged.
            is_mixed = first < last or (characters and characters[-1].isdigit())
            run = [(first, source[first])] if is_mixed else [(first, f"({run[0][1]})")]
        for offset, replacement in run:
            for character in replacement:
                _append_nfc(character, offset, characters, offsets)
    return NormalizedText("".join(characters), tuple(offsets))


def _get_decomposition_tag(character: str) -> str:
    tag = unicodedata.decomposition(character).partition(" ")[0]
    return tag if tag in ("<super>", "<sub>", "<fraction>") else ""


def _normalize_character(character: str) -> str:
    if character in _CONFUSABLES:
        return _CONFUSABLES[character]
    if unicodedata.category(character) == "Cf":  # invisible, and common in pasted text
        return ""
    return "".join(_CONFUSABLES.get(c, c) for c in unicodedata.normalize("NFKC", character))


def _append_nfc(character: str, offset: int, characters: list[str], offsets: list[int]) -> None:
    """Append `character` in NFC: macOS can deliver Hangul or accented letters decomposed."""
    composed = unicodedata.normalize("NFC", characters[-1] + character) if characters else ""
    if len(composed) == 1:
        characters[-1] = composed
    else:
        characters.append(character)
        offsets.append(offset)
