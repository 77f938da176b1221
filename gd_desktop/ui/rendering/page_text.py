"""Fills in a page's placeholders and typesets its math. Runs on the worker."""

from typing import NamedTuple

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.lessons.lesson import Page
from gd_desktop.document.lessons.markup import Span, SpanStyle, fill_placeholders
from gd_desktop.document.lessons.queries import EvaluationContext
from gd_desktop.ui.rendering.typesetting import TypesetMath, typeset_latex


class TextRun(NamedTuple):
    style: SpanStyle
    text: str
    math: TypesetMath | None = None


RichText = tuple[tuple[TextRun, ...], ...]
"""Paragraphs of runs."""
PageTexts = dict[str, RichText]
"""Each text of a page, by its key in the lesson file."""


def build_rich_text(text: str, style: SpanStyle = SpanStyle.PLAIN) -> RichText:
    """Return `text` as one run in `style`, or no paragraphs if it is empty."""
    return ((TextRun(style, text),),) if text else ()


def render_page_texts(page: Page, language: str) -> PageTexts:
    """Return the texts of `page` in `language`. One that fails is replaced by its error message."""
    context, texts = EvaluationContext(page.build_experiment(), page.step), {}
    for key, text in page.schema.get_texts().items():
        try:
            with page.add_error_location(key):
                paragraphs = fill_placeholders(
                    text.get_translation(language), page.create_context(key, context)
                )
                texts[key] = tuple(tuple(map(_typeset_span, spans)) for spans in paragraphs)
        except Refusal as refusal:
            texts[key] = build_rich_text(str(refusal))
    return texts


def _typeset_span(span: Span) -> TextRun:
    if not span.is_math:
        return TextRun(*span)
    try:
        return TextRun(*span, typeset_latex(span.text, inline=span.style is SpanStyle.MATH))
    except Exception as error:  # the LaTeX converter's exceptions have no common base class
        raise Refusal("“{text}” cannot be typeset.", text=span.text) from error
