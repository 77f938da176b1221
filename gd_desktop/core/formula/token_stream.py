"""The parser's position in a list of tokens, and the syntax errors that it reports."""

from collections.abc import Sequence
from itertools import pairwise

from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.core.formula.syntax import Node
from gd_desktop.core.formula.tokens import OPERAND_ENDS, Token

_STRAY_KINDS = ("SUBSCRIPT", "PERIOD", "AMPERSAND", "NEWLINE", "SEMICOLON", "INFINITY")


class TokenStream:
    """`token` is the next token to consume, and `kind` is its kind. `tokens` is not empty."""

    def __init__(self, tokens: Sequence[Token], source: str) -> None:
        self._tokens = [*tokens, Token("EOF", tokens[-1].end, tokens[-1].end, "")]
        self._position = 0
        self.source = source
        self.token = self.previous = tokens[0]
        self.kind = self.token.kind

    def peek(self, offset: int) -> Token:
        return self._tokens[min(self._position + offset, len(self._tokens) - 1)]

    def advance(self) -> Token:
        """Consume and return the next token."""
        self.previous, self.token = self.token, self.peek(1)
        self.kind = self.token.kind
        self._position += 1
        return self.previous

    def accept(self, *kinds: str) -> Token | None:
        """Consume and return the next token if it has one of `kinds`; otherwise return None."""
        return self.advance() if self.kind in kinds else None

    def expect(self, *kinds: str) -> Token:
        """Consume and return the next token. Raise unless it has one of `kinds`."""
        if self.kind not in kinds:
            raise self._make_syntax_error(kinds)
        return self.advance()

    def get_bracket_contents(self) -> list[Token]:
        """Return the tokens between the next token, an opening bracket, and its closing one."""
        depth, length = 1, 0
        while depth:
            length += 1
            depth += {"OPEN": 1, "CLOSE": -1, "EOF": -depth}.get(self.peek(length).kind, 0)
        return self._tokens[self._position + 1 : self._position + length]

    def check_implicit_product(self, follows_norm: bool = False) -> None:
        """Raise if the next token is a number that cannot be a factor, as in 1 000 or ‖x‖2."""
        if self.kind == "NUMBER" and (
            follows_norm or self.previous.kind in ("NUMBER", "NAME", "QUOTED")
        ):
            raise FormulaError(
                "An operator such as * is missing before “{text}”.", text=self.token.text
            ).with_span(*self.token.span)

    def check_decimal_comma(self, items: Sequence[Node]) -> None:
        """Raise if a comma in the parenthesized `items` may be a decimal mark, as in (0,5 + x)."""
        is_mixed = any(item.kind not in ("number", "negation") for item in items)
        for left, right in pairwise(items):
            around = self.source[left.end - 1 : right.start + 1]
            if is_mixed and len(around) == 3 and around[::2].isdigit() and left.kind == "number":
                raise _make_comma_error().with_span(left.end, right.start)

    def _make_syntax_error(self, expected_kinds: Sequence[str]) -> FormulaError:
        token = self.token
        text = self.source[token.start : token.end]
        if token.kind == "EQUALS":
            error = FormulaError("Type a formula, not an equation. “=” can only follow its name.")
        elif token.kind == "INFINITY":
            error = FormulaError("“{text}” is not a finite number.", text=text)
        elif token.kind in _STRAY_KINDS:
            error = FormulaError("“{text}” has no meaning in a formula.", text=text)
        elif token.kind in ("IF", "ELSE", "AND", "OR"):
            error = FormulaError(
                "“{word}” is a programming keyword. Type only the formula.", word=text
            )
        elif "ELSE" in expected_kinds:
            error = FormulaError("This condition needs an “else”, as in x if x > 0 else 0.")
            token = self.previous
        elif token.kind == "COMMA" and self.previous.kind in OPERAND_ENDS and self._position:
            error = _make_comma_error()
        elif token.kind in ("CLOSE", "BAR_CLOSE", "END", "EOF"):
            token = self.previous
            text = self.source[token.start : token.end]
            error = FormulaError("A number or a name is missing after “{text}”.", text=text)
        else:
            error = FormulaError("A number or a name is missing before “{text}”.", text=text)
        return error.with_span(*token.span)


def _make_comma_error() -> FormulaError:
    return FormulaError(
        "A comma can only separate outputs, or a function's arguments. Write decimals as 0.5."
    )
