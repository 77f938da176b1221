"""Rewrites a format 1 formula so that today's parser gives it the meaning that it had."""

import re
from collections.abc import Callable, Sequence

from gd_desktop.core.formula.builtin_functions import FUNCTIONS
from gd_desktop.core.formula.errors import MAX_CHARACTERS, FormulaError
from gd_desktop.core.formula.identifiers import WORD, get_canonical_name, to_greek
from gd_desktop.core.formula.pasted_text import mask_names
from gd_desktop.core.formula.unicode_normalization import normalize_text

# Format 1 had one statement, with any number of headings before it.
_HEADING = re.compile(
    r"[\s;$]*+\\?[^\W\d][\w{}]*+'*+\s*+(?:(?:\\left)?\((?P<names>[^()]*?)(?:\\right)?\)\s*+)?:?=(?!=)"
)
_OPEN = r"(?=\s*(?:\\left)?\()"
_UPRIGHT_NAME = rf"\\(?:mathrm|operatorname|text)\{{(?!(?i:{'|'.join(FUNCTIONS)})\}})[\w ]+\}}"
_SUBSCRIPT = r"(?:[0-9]+|_\{\w+\}|_[^\W_]+)?"

# Each pattern has a new reading, and its replacement spells the reading that format 1 gave it.
_RULES: list[tuple[str, Callable[[re.Match[str]], str]]] = [
    (r"(?<=\S)\s*\n\s*(?=\S)", lambda _: " "),
    ("‖", lambda _: "|"),
    (r"\|(?=(?:\\left)?\|)", lambda _: "| "),
    (r"(\^\s*[({]?\s*)\\(?:mathrm|text)\{T\}", lambda match: f"{match[1]}`T`"),
    (
        r"(\^\s*[({]?\s*)(T[A-Za-z]{3,}(?![\w(])|T(?![0-9_]|an|[A-Za-z]{3}))",
        lambda m: f"{m[1]}`{m[2]}`",
    ),
    (r"\^[({]\s*[(\[{]\s*([\w.\\]+)\s*[)\]}]\s*[)}]", lambda match: f"^({match[1]})"),
    (rf"(?=Σ){WORD.pattern}", lambda match: f"`{get_canonical_name(match)}`"),
    (r"\\Sigma(?=_)", lambda _: " Sigma"),
    (rf"(?:σ|\\[sS]igma|{_UPRIGHT_NAME}){_OPEN}", lambda match: f"{match[0]}*"),
    (
        rf"(?:(?<![A-Za-z]{{2}})[fgh]|[ΓΦ]|\\Gamma|\\Phi){_SUBSCRIPT}(?=(?:\\left)?\()",
        lambda m: f"{m[0]}*",
    ),
    (r"(?<![^\W\d])(?<![.\\])P[Ii](?!\w)", lambda match: "P I" if match[0] == "PI" else "`Pi`"),
    (r"(?<![A-Za-z_])([a-z])T([a-z])(?![A-Za-z_])", lambda match: f"{match[1]} T {match[2]}"),
    (r"(?<=[\w}])(?<!\\sqrt)(?<!\\left)\[(?![0-9]+\])", lambda _: " ["),
    (r"(?<=[0-9.]) +-(?=[0-9.][-0-9. ]*\])", lambda _: " - "),
    (r"\b(d[a-zA-Z]?(?:/|\}\{))(?=d[a-z]\b)", lambda match: f"{match[1]} "),
    (r"\\sqrt(?=\s*[0-9]|\s+[a-zA-Z])", lambda _: " sqrt "),
    (r"\b(?:otherwise|elif)\b", lambda match: f"`{match[0]}`"),
]


def migrate_formula(text: str, columns: Sequence[str] = ()) -> str:
    """Return the format 1 `text`, unchanged if its reading is. `columns` are a model's columns."""
    if len(text) > MAX_CHARACTERS:
        return text
    normalized, body_start, declared = normalize_text(text).text, 0, []
    while heading := _HEADING.match(normalized, body_start):
        body_start = heading.end()
        for name in re.split("[,;]", heading["names"] or ""):
            if word := WORD.fullmatch(name.strip().removeprefix("\\")):
                declared.append(get_canonical_name(word))
    body = normalized[body_start:]
    for pattern, replace in _RULES:
        flags = re.VERBOSE if WORD.pattern in pattern else re.NOFLAG
        for match in reversed(list(re.finditer(pattern, mask_names(body, columns), flags))):
            body = body[: match.start()] + replace(match) + body[match.end() :]
    if body != normalized[body_start:] or "\n" in normalized[:body_start]:
        text = " ".join(normalized[:body_start].split()) + body
    return _migrate_heading(text, body, declared, columns) if body_start else text


def _migrate_heading(text: str, body: str, declared: list[str], columns: Sequence[str]) -> str:
    """Return `text`, with a new heading if the old one would now exclude or rename a variable."""
    from gd_desktop.core.formula.formula import parse_formula  # only a heading needs the parser

    try:
        used = parse_formula(body, [*columns, *declared]).variables
    except FormulaError:
        return text
    stems = {re.sub("(?<=[^0-9])[0-9]+$", "", to_greek(n)) for n in used if n[-1].isdigit()}
    expected = {*used, *(name for name in declared if to_greek(name) not in stems)}
    try:
        if set(parse_formula(text, columns).variables) == expected:
            return text
    except FormulaError:
        pass
    if not declared or not all(map(WORD.fullmatch, expected)):
        return body.strip()
    name = next(
        name for name in ("f", "F", "objective", "objective_function") if name not in expected
    )
    return f"{name}({', '.join(sorted(expected))}) = {body.strip()}"
