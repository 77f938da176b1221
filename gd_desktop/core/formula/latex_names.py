"""Formats variable names as LaTeX."""

import re

from gd_desktop.core.formula.identifiers import GREEK

# LaTeX has no command for the Greek letters that look like Latin ones.
_COMMAND_NAMES = {name for name in GREEK if name.islower() and name != "omicron"} | {
    *("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega")
}
_COMMANDS = {spelling: rf"\{name}" for name in _COMMAND_NAMES for spelling in (name, GREEK[name])}
_SUBSCRIPTED = re.compile(r"([^\W\d_]+)(?:_?([0-9]+)|_([^\W_]+))")
# A column name can contain any character. These would be parsed as markup.
_ESCAPES = str.maketrans({"\\": "/", "{": "(", "}": ")", "<": "‹", ">": "›", "&": "+", "$": "S"})


def format_latex_name(name: str) -> str:
    r"""Return `name` as LaTeX: x_{1} for x1, \beta for beta, and upright text for a word."""
    if match := _SUBSCRIPTED.fullmatch(name):
        stem, digits, label = match.groups()
        if digits or len(stem) == 1 or stem in GREEK:
            return f"{_format_word(stem)}_{{{digits or _format_word(label)}}}"
    return _format_word(name)


def _format_word(word: str) -> str:
    if word in _COMMANDS:
        return _COMMANDS[word]
    if len(letter := GREEK.get(word, word)) == 1 and letter.isalpha():
        return letter
    return rf"\text{{{word.translate(_ESCAPES)}}}"
