"""The step card as LaTeX, for the amsmath and amssymb packages."""

import re
from collections.abc import Sequence

from gd_desktop.document.explanation.step_explanation import Line, LineStyle, Section

_SYMBOLS = {
    "−": "-",
    "·": r"\cdot ",
    "×": r"\times ",
    "∇": r"\nabla ",
    "‖": r"\|",
    "≤": r"\le ",
    "≈": r"\approx ",
    "∞": r"\infty ",
    "…": r"\dots ",
    "→": r"\to ",
    "′": "'",
    "✓": r"\quad\checkmark ",
    "✗": r"\quad\times ",
    "α": r"\alpha ",
    "θ": r"\theta ",
    "β": r"\beta ",
    "μ": r"\mu ",
    "π": r"\pi ",
}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"${latex.strip()}$" for character, latex in _SYMBOLS.items()}
    | {character: f"${character}$" for character in "<>|"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | dict.fromkeys(map(chr, range(32)), " ")
)
_WORD = r"(?:[A-Za-z]{2,}|[가-힣]+)"
_TOKEN = re.compile(
    rf"(?P<number>\d)e(?P<power>−?\d+)|(?P<hatted>\w)\u0302"
    rf"|(?P<words>{_WORD}(?:[ -]{_WORD})*\d* ?)|(?P<gap>  +)|."
)


def format_latex_align(sections: Sequence[Section]) -> str:
    rows = []
    for number, section in enumerate(sections, start=1):
        rows.append(rf"& \textbf{{{number}. {section.title.translate(_ESCAPES)}}}")
        rows += [rf"& \quad {_format_line(line)}" for line in section.lines]
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}\n"


def _format_line(line: Line) -> str:
    if line.style is LineStyle.NOTE:
        return rf"\text{{{line.text.translate(_ESCAPES)}}}"
    return _TOKEN.sub(_format_token, _brace_square_roots(line.text)).replace("√", r"\sqrt")


def _format_token(match: re.Match[str]) -> str:
    if match["number"]:
        return rf"{match['number']}\times 10^{{{match['power'].replace('−', '-')}}}"
    if match["hatted"]:
        return rf"\hat{{{match['hatted']}}}"
    if words := match["words"]:
        is_operand = match.string[match.end() : match.end() + 1].isalpha()
        return rf"\text{{{words if is_operand else words.rstrip()}}} "
    return r"\quad " if match["gap"] else _SYMBOLS.get(match[0], match[0])


def _brace_square_roots(text: str) -> str:
    """Return `text` with each √(…) written as √{…}."""
    characters, closing_brackets = list(text), []
    for index, character in enumerate(text):
        if character == "(":
            is_root = text[index - 1 : index] == "√"
            characters[index] = "{" if is_root else "("
            closing_brackets.append("}" if is_root else ")")
        elif character == ")" and closing_brackets:
            characters[index] = closing_brackets.pop()
    return "".join(characters)
