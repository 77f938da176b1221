"""Parses lesson text: paragraphs, **bold**, $math$, $$display math$$ and {{placeholders}}."""

import re
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.common.number_format import format_number, round_down
from gd_desktop.document.lessons.expressions import compile_expression, evaluate_expression
from gd_desktop.document.lessons.queries import EvaluationContext, StabilityBound

_PLACEHOLDER = re.compile(r"\{\{([^{}]+?)(?::([1-9]|1[0-7]))?\}\}")
_DELIMITERS = re.compile(r"(\$\$.+?\$\$|\\\$|\$[^$]+\$|\*\*)", re.DOTALL)
_HANGUL = re.compile("[\u3130-\u318f\uac00-\ud7a3]")
_MAX_ENTRIES = 16  # of a vector in a sentence; more would fill the lesson pane


class SpanStyle(Enum):
    PLAIN = auto()
    BOLD = auto()
    MATH = auto()
    DISPLAY = auto()


class Span(NamedTuple):
    style: SpanStyle
    text: str

    @property
    def is_math(self) -> bool:
        return self.style in (SpanStyle.MATH, SpanStyle.DISPLAY)


Paragraph = list[Span]


def find_placeholders(text: str) -> set[str]:
    return {"".join(match[0].split()) for match in _PLACEHOLDER.finditer(text)}


def check_markup(text: str) -> None:
    for match in _PLACEHOLDER.finditer(text):
        compile_expression(match[1])
    if re.search(r"[\b\f\v\a]|\t[a-z]", text):
        raise Refusal("A backslash was read as an escape. Put text with maths in single quotes.")
    for span in (span for paragraph in parse_paragraphs(text) for span in paragraph):
        if span.is_math and _HANGUL.search(span.text):
            raise Refusal("Hangul cannot be typeset as maths. Put it outside the $ signs.")
        if not span.is_math and "{{" in _PLACEHOLDER.sub("", span.text):
            raise Refusal("“{mark}” is opened and never closed.", mark="{{")


def parse_paragraphs(text: str) -> list[Paragraph]:
    paragraphs = re.split(r"\n\s*\n", text.strip())
    return [_parse_spans(" ".join(paragraph.split())) for paragraph in paragraphs]


def fill_placeholders(text: str, context: EvaluationContext) -> list[Paragraph]:
    def fill_span(span: Span) -> Span:
        def format_placeholder(match: re.Match[str]) -> str:
            value = evaluate_expression(match[1], context)
            return format_value(value, int(match[2] or 4), span.is_math)

        return span._replace(text=_PLACEHOLDER.sub(format_placeholder, span.text))

    return [list(map(fill_span, paragraph)) for paragraph in parse_paragraphs(text)]


def format_value(value: Any, digits: int = 4, as_latex: bool = False) -> str:
    """Return `value`, a string, number, vector or matrix, to `digits` significant digits."""
    if isinstance(value, str | bool | np.bool_):
        return str(value)
    if np.ndim(value):
        entries = [format_value(entry, digits, as_latex) for entry in value[:_MAX_ENTRIES]]
        entries += ["…"] * (len(value) > _MAX_ENTRIES)
        if as_latex and np.ndim(value) == 2:
            rows = (row[1:-1].replace(r",\ ", " & ") for row in entries)
            return r"\begin{bmatrix}" + r" \\ ".join(rows) + r"\end{bmatrix}"
        return "(" + (r",\ " if as_latex else ", ").join(entries) + ")"
    if isinstance(value, int | np.integer):
        text = f"{value:,}".replace("-", "−")
    else:
        value = round_down(value, digits) if isinstance(value, StabilityBound) else value
        text = format_number(value, digits)
    if not as_latex:
        return text
    text = re.sub(r"e(.+)", r" \\times 10^{\1}", text.replace(",", "{,}").replace("−", "-"))
    return f"{{{text}}}" if text.startswith("-") else text  # a sign, so no space after it


def _parse_spans(paragraph: str) -> Paragraph:
    spans, is_bold = [], False
    # ** inside a placeholder is a power, so it is escaped before splitting on delimiters.
    escaped = _PLACEHOLDER.sub(lambda match: match[0].replace("**", "\0"), paragraph)
    for token in filter(None, _DELIMITERS.split(escaped)):
        text, is_delimiter = token.replace("\0", "**"), bool(_DELIMITERS.fullmatch(token))
        if token == "**":
            is_bold = not is_bold
        elif is_delimiter and token.startswith("$"):
            style = SpanStyle.DISPLAY if token.startswith("$$") else SpanStyle.MATH
            spans.append(Span(style, text.strip("$ ")))
        elif "$" in token and not is_delimiter:
            raise Refusal("“{mark}” is opened and never closed.", mark="$")
        else:
            style = SpanStyle.BOLD if is_bold else SpanStyle.PLAIN
            spans.append(Span(style, text.replace(r"\$", "$")))
    if is_bold:
        raise Refusal("“{mark}” is opened and never closed.", mark="**")
    return spans
