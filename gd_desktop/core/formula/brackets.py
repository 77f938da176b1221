"""Matches brackets and the bars of |x|, which open and close with the same character."""

from collections.abc import Iterable

from gd_desktop.core.formula.errors import MAX_DEPTH, FormulaError, make_nesting_error
from gd_desktop.core.formula.tokens import OPERAND_ENDS, Token

_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}


def match_brackets(tokens: Iterable[Token]) -> list[Token]:
    """Return `tokens` with each bar marked as opening or closing."""
    result: list[Token] = []
    unclosed: list[Token] = []
    for token in tokens:
        if token.kind == "BAR":
            is_closing = (
                unclosed
                and unclosed[-1].kind == "BAR_OPEN"
                and unclosed[-1].text == token.text
                and result[-1].kind in OPERAND_ENDS
            )
            token = token._replace(kind="BAR_CLOSE" if is_closing else "BAR_OPEN")
        if token.kind in ("OPEN", "BAR_OPEN", "BEGIN"):
            unclosed.append(token)
            if len(unclosed) > MAX_DEPTH:
                raise make_nesting_error().with_span(token.start, token.end)
        elif token.kind == "BAR_CLOSE":
            unclosed.pop()
        elif token.kind in ("CLOSE", "END"):
            _check_pair(unclosed.pop() if unclosed else None, token)
        result.append(token)
    if unclosed:
        raise _make_unclosed_error(unclosed[-1])
    return result


def _check_pair(opener: Token | None, closer: Token) -> None:
    if opener is None:
        raise FormulaError(
            "“{bracket}” has no matching opening bracket.", bracket=closer.text
        ).with_span(closer.start, closer.end)
    if opener.kind == "BAR_OPEN":
        raise _make_unclosed_error(opener)
    if _CLOSING_BRACKETS.get(opener.text, opener.text.replace("begin", "end")) != closer.text:
        raise FormulaError(
            "“{opener}” is closed by “{closer}”.", opener=opener.text, closer=closer.text
        ).with_span(closer.start, closer.end)


def _make_unclosed_error(opener: Token) -> FormulaError:
    return FormulaError("This “{bracket}” is never closed.", bracket=opener.text).with_span(
        opener.start, opener.end
    )
