"""Rewrites LaTeX markup and other pasted spellings into the notation that the lexer reads."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gd_desktop.core.formula.identifiers import GREEK
from gd_desktop.core.formula.unicode_normalization import NormalizedText, normalize_text

_Replacement = str | Callable[[re.Match[str]], str]

_LETTER = r"\\[A-Za-z]+|[^\W\d_]"
_ARGUMENT = rf"(?![a-z])\s*(?:\{{\s*(?P<braced>(?:{_LETTER})\w*)\s*\}}|(?P<bare>{_LETTER}))"
_BOLD = r"\\(?:mathbf|boldsymbol|bm|vec|textbf|pmb)" + _ARGUMENT
_SIGNED_NUMBER = r"-?[0-9.]++"


def _pad_name(match: re.Match[str], name: str) -> str:
    """Return `name`, with a space where it would merge with the text around `match`."""
    before, after = match.string[: match.start()][-1:], match.string[match.end() :][:1]
    return " " * before.isalpha() + name + " " * after.isalpha()


def _remove_font(match: re.Match[str]) -> str:
    return _pad_name(match, match["braced"] or match["bare"])


def _name_accent(match: re.Match[str]) -> str:
    name = f"{match['braced'] or match['bare']}_{match['accent']}"
    return _pad_name(match, "ŷ" if name == "y_hat" else name)


def _spell_greek(match: re.Match[str]) -> str:
    return re.sub(r"\\([A-Za-z]+)", lambda command: GREEK.get(command[1], command[0]), match[0])


def _spell_keyword(match: re.Match[str]) -> str:
    word = "if" if match["word"] == "for" else match["word"]
    return f" {word}" if word.startswith("arg") else f" {word} "


def _insert_commas(match: re.Match[str]) -> str:
    return re.sub(r"(?<=[0-9.]) +(?=[-0-9.])", ",", match[0])


# Applied in order. Each rule is a substring that the pattern needs, the pattern and its result.
_RULES: list[tuple[str, str, _Replacement]] = [
    ("#", r"(?<!\S)#.*", ""),
    ("import", r"(?m)^(?:from \w+ )?import [\w., *]+(?=[\n;])", ""),
    ("\\", r"\\\\(?:\[[0-9.]+[a-z]{2}\])?", "⏎"),
    ("\\", r"\\(?:begin|end)\{(?:equation|align|aligned|gather)\*?\}|\\[][()]|\\\n", " "),
    ("\\", r"\\(?:limits|nolimits|nonumber|textstyle)(?![a-z])|\\(?:tag|label)\{[^{}]*\}", ""),
    ("\\", r"\\(?:left|right)\.|\\[,;:! ]|\\q?quad(?![a-z])", " "),
    ("\\", r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])", ""),
    ("\\var", r"\\var(?=epsilon|phi|theta)", "\\"),
    ("\\ell", r"\\ell(?![a-z])", lambda match: _pad_name(match, "l")),
    ("\\", _BOLD, _remove_font),
    ("\\math", r"\\math(?:cal|bb|it|sf|scr)" + _ARGUMENT, _remove_font),
    ("\\", r"\\(?:wide)?(?P<accent>hat|bar|tilde)" + _ARGUMENT, _name_accent),
    ("\\", r"(?<=_)(?:\\[A-Za-z]+|\{[\\\w, ]+\})", _spell_greek),
    (
        "\\",
        r"(?P<brace>\{)?\\(?:text|textrm|mathrm|mbox|operatorname\*?)\{\s*(?P<word>if|for|otherwise|else|and|or|where"
        r"|s\.\s?t\.|subject to|minimi[sz]e|maximi[sz]e|arg\s*m(?:in|ax))[\s,.]*\}(?(brace)\})",
        _spell_keyword,
    ),
    (
        "\\underset",
        r"\\underset(\{(?:[^{}]|\{\w*\})*\})\{?([^{}]*?(?:min|max)[a-z]*) ?\}?",
        lambda m: f"{m[2].strip()}_{m[1]}",
    ),
    (
        "frac",
        r"(\\[dt]?frac)\s*([0-9]|(?<=\s)[a-zA-Z])\s*([0-9a-zA-Z])?",
        lambda m: f"{m[1]}{{{m[2]}}}" + (f"{{{m[3]}}}" if m[3] else ""),
    ),
    ("\\sqrt", r"\\sqrt\s*([0-9]|(?<=\s)[a-zA-Z])", lambda match: f"\\sqrt{{{match[1]}}}"),
    ("\\", r"\\\{", "("),
    ("\\", r"\\\}|\\r(?:angle|floor|ceil)(?![a-z])", ")"),
    ("\\l", r"\\l(floor|ceil)(?![a-z])", lambda match: f" {match[1]}("),
    ("", r"\\langle(?![a-z])|[⟨〈]", " dot("),
    ("", r"[⟩〉]", ")"),
    ("PI", r"(?<![^\W\d])(?<!\.)PI(?!\w)", "pi"),
    ("Pi", r"(?<![^\W\d])(?<![.\\])Pi(?!\w)", "pi"),
    ("[", rf"\[ *{_SIGNED_NUMBER}(?:[ ;]+{_SIGNED_NUMBER})+ *\]", _insert_commas),
    ("$", r"\$", " "),
    (".", r"(?m)(?:(?<![0-9.])(?<!s\.t)\.|,(?=\s*\Z))(?=[ \t]*(?:;|$))|(?<=\.[0-9])\.\s*\Z", ""),
]
_PLAIN_TEXT = re.compile(r"[a-z0-9 +\-*/^()]*")


class PreparedText(NamedTuple):
    """`masked` is `normalized.text` with quoted names and column names replaced by backticks."""

    normalized: NormalizedText
    masked: str
    bold_names: frozenset[str]


def prepare_text(source: str, known_names: Iterable[str]) -> PreparedText:
    """Return `source` normalized and rewritten, except within backticks and `known_names`."""
    normalized = normalize_text(source)
    if _PLAIN_TEXT.fullmatch(source):
        return PreparedText(normalized, source, frozenset())
    text, offsets = normalized.text, list(normalized.offsets)
    masked = mask_names(text, known_names)
    text, masked = _remove_display_braces(text, masked)
    bold_names = frozenset(
        (match["braced"] or match["bare"]).removeprefix("\\")
        for match in (re.finditer(_BOLD, masked) if "\\" in masked else ())
    )
    for substring, pattern, replacement in _RULES:
        if substring not in masked:
            continue
        for match in reversed(list(re.finditer(pattern, masked))):
            start, end = match.span()
            result = replacement if isinstance(replacement, str) else replacement(match)
            text, masked = (old[:start] + result + old[end:] for old in (text, masked))
            offsets[start:end] = [*[offsets[start]] * (len(result) - 1), offsets[end - 1]][
                : len(result)
            ]
    return PreparedText(NormalizedText(text, tuple(offsets)), masked, bold_names)


def _remove_display_braces(text: str, masked: str) -> tuple[str, str]:
    """Return both strings without the braces of Wikipedia's {\\displaystyle f(x) = …}."""
    for opener in re.finditer(r"(?:^|[;\n])\s*(\{)\\displaystyle", masked):
        depth = 0
        for index in range(opener.start(1), len(masked)):
            depth += (masked[index] == "{") - (masked[index] == "}")
            if depth == 0:
                start = opener.start(1)
                text, masked = (
                    f"{old[:start]} {old[start + 1 : index]} {old[index + 1 :]}"
                    for old in (text, masked)
                )
                break
    return text, masked


def mask_names(text: str, known_names: Iterable[str]) -> str:
    """Return `text` with backticks for quoted names, and for `known_names` that are not words."""
    names = (normalize_text(name).text.strip() for name in known_names)
    patterns = [
        rf"(?<![^\W\d]){re.escape(name)}(?!\w)"
        for name in sorted(names, key=len, reverse=True)
        if name in text
        and any(map(str.isalpha, name))
        and (not name.isidentifier() or name in ("PI", "Pi", "where", "with", "and"))
    ]
    return re.sub("|".join(["`[^`]+`", *patterns]), lambda match: "`" * len(match[0]), text)
