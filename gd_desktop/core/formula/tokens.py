"""The token type, and the tokens that have a fixed spelling."""

from typing import NamedTuple

from gd_desktop.core.formula.expression import Expr

OPERAND_ENDS = ("NUMBER", "NAME", "QUOTED", "CLOSE", "BAR_CLOSE", "TRANSPOSE", "END", "INFINITY")


class Token(NamedTuple):
    """`start` and `end` are offsets into the source text, before normalization."""

    kind: str
    start: int
    end: int
    text: str
    expr: Expr | None = None  # a number, a constant, or a function's implicit last argument

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


# Spelling -> kind and text. In each group of spellings, the first is the token's text.
FIXED_TOKENS = {
    spelling: (kind, group.split()[0])
    for kind, groups in {
        "PLUS": ["+"],
        "MINUS": ["-"],
        "TIMES": ["*", "@", r".* \odot ⊙", r"· \cdot", r"× \times"],
        "OVER": [r"/ \div", "./"],
        "CARET": ["^", "** .^"],
        "COMMA": [","],
        "SEMICOLON": [";"],
        "PERIOD": ["."],
        "AMPERSAND": ["&"],
        "NEWLINE": ["⏎"],
        "SUBSCRIPT": ["_"],
        "OPEN": ["(", "[", "{"],
        "CLOSE": [")", "]", "}"],
        "BAR": [r"| \lvert \rvert \vert", r"‖ \| \lVert \rVert \Vert"],
        "ROOT": ["√", "∛"],
        "FRACTION": [r"\frac \dfrac \tfrac"],
        "INFIX_FRACTION": [r"\over"],
        "TRANSPOSE": ["T ' ′ ⊤"],
        "INFINITY": [r"inf \infty ∞"],
        "EQUALS": ["="],
        "COMPARE": [
            r"< \lt",
            r"> \gt",
            r"≤ <= \le \leq ⩽",
            r"≥ >= \ge \geq ⩾",
            "==",
            r"≠ != \ne \neq",
        ],
    }.items()
    for group in groups
    for spelling in group.split()
    if spelling not in ("T", "inf")
}
KEYWORDS = {"if": "IF", "else": "ELSE", "otherwise": "ELSE", "and": "AND", "or": "OR"}
