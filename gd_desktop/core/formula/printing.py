"""Formats a graph as plain text, LaTeX or inline Unicode, with minimal parentheses."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from gd_desktop.core.formula.expression import Expr, fold_graph
from gd_desktop.core.formula.identifiers import is_plain_identifier
from gd_desktop.core.formula.latex_names import format_latex_name
from gd_desktop.core.formula.operations import POWERS

Names = Mapping[Expr, str]

_COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(5)  # precedence, lowest first
_DISPLAY_NAMES = {"log_or_zero": "log", "log_base": "log"}


def format_text(expr: Expr, names: Names | None = None) -> str:
    """Return `expr` as parsable text, with each node in `names` replaced by its name."""
    return _TextPrinter().format_graph(expr, names or {})


def format_latex(expr: Expr, names: Names | None = None) -> str:
    latex = _LatexPrinter().format_graph(expr, names or {})
    # In braces, a leading minus is not spaced like a subtraction.
    return re.sub(r"(^|\\left[(|]|floor |ceil |, )-", r"\1{-}", latex)


def format_inline(expr: Expr, names: Names | None = None) -> str:
    """Return `expr` as one line of Unicode, with ^{…} for superscripts and `names` substituted."""
    return _InlinePrinter().format_graph(expr, names or {})


def estimate_text_length(expr: Expr) -> int:
    """Return about `len(as_text(expr))`, which shared subgraphs can make exponentially large."""

    def count_characters(node: Expr, sizes: list[int]) -> int:
        if not node.args:
            return len(node.name or _format_float(node.value))
        is_operator = node.op in ("mul", "div", "neg") or node.op in POWERS
        return sum(sizes) + (2 if is_operator else 3 if node.op in ("add", "sub") else 6)

    return fold_graph([expr], count_characters)[expr]


class _Fragment(NamedTuple):
    text: str
    precedence: int = _ATOM

    @property
    def is_negative(self) -> bool:
        return self.text.startswith(("-", "−"))


def _format_float(value: float) -> str:
    return re.sub(r"e\+?(-?)0*", r"e\1", repr(value).removesuffix(".0"))


def _make_atom(text: str) -> _Fragment:
    return _Fragment(text, _PRODUCT if _Fragment(text).is_negative else _ATOM)


class _TextPrinter:
    minus_sign, division_sign = "-", "/"

    def format_graph(self, root: Expr, names: Names) -> str:
        fragments: dict[Expr, _Fragment] = {}
        pending = [root]
        while pending:
            node = pending[-1]
            if node in fragments:
                pending.pop()
            elif node in names and not (node is root and node.args):
                fragments[node] = _make_atom(names[node])
            elif missing := [arg for arg in node.args if arg not in fragments]:
                pending += missing
            else:
                fragments[node] = self.format_node(node, [fragments[arg] for arg in node.args])
        return fragments[root].text

    def format_node(self, node: Expr, args: list[_Fragment]) -> _Fragment:
        match node.op:
            case "symbol":
                return _Fragment(self.format_name(node.name))
            case "number":
                return self.format_number(node)
            case "add" | "sub":
                sign = "+" if node.op == "add" else self.minus_sign
                left, right = self.format_left(args[0], _SUM), self.format_right(args[1])
                return _Fragment(f"{left} {sign} {right}", _SUM)
            case "neg":
                return _Fragment(self.minus_sign + self.format_right(args[0]), _PRODUCT)
            case "mul":
                left, right = (self.format_left(args[0]), self.format_right(args[1], _POWER))
                return _Fragment(left + self.get_product_sign(left, right) + right, _PRODUCT)
            case "div":
                return self.format_quotient(*args)
            case op if op in POWERS:
                return self.format_power(*args)
            case "max" | "min" if node.args[0].op == node.op and args[0].text.endswith(")"):
                return self.extend_call(node.op, *args)
        return self.format_call(node.name or node.op, args)

    def format_left(self, operand: _Fragment, level: int = _PRODUCT) -> str:
        return operand.text if operand.precedence >= level else self.parenthesize(operand.text)

    def format_right(self, operand: _Fragment, level: int = _PRODUCT) -> str:
        """Return `operand`, parenthesized if it is negative or its precedence is below `level`."""
        return self.format_left(operand, _ATOM + 1 if operand.is_negative else level)

    def extend_call(self, op: str, first: _Fragment, last: _Fragment) -> _Fragment:
        """Return the call `first` with `last` appended: max(a, b, c) is stored as nested calls."""
        opener, closer = self.format_call(op, [_Fragment("\0")]).text.split("\0")
        if not first.text.startswith(opener):
            return self.format_call(op, [first, last])
        return _Fragment(f"{first.text.removesuffix(closer)}, {last.text}{closer}")

    def parenthesize(self, text: str) -> str:
        return f"({text})"

    def format_name(self, name: str) -> str:
        return name if is_plain_identifier(name) else f"`{name}`"

    def format_number(self, node: Expr) -> _Fragment:
        return _make_atom(node.name or _format_float(node.value))

    def get_product_sign(self, left: str, right: str) -> str:
        # Without *, 2e - 3 could be read as 2e-3.
        is_coefficient = re.fullmatch(r"-?[0-9.]+", left) and right[0] not in "eE"
        return "" if is_coefficient and (right[0].isalpha() or right[0] == "(") else "*"

    def format_quotient(self, numerator: _Fragment, denominator: _Fragment) -> _Fragment:
        left, right = self.format_left(numerator), self.format_right(denominator, _POWER)
        return _Fragment(left + self.division_sign + right, _PRODUCT)

    def format_power(self, base: _Fragment, exponent: _Fragment) -> _Fragment:
        return _Fragment("^".join(self.format_left(arg, _ATOM) for arg in (base, exponent)), _POWER)

    def format_call(self, op: str, args: list[_Fragment]) -> _Fragment:
        return _Fragment(_DISPLAY_NAMES.get(op, op) + self.parenthesize(_join_args(args)))


class _InlinePrinter(_TextPrinter):
    minus_sign, division_sign = "−", " / "

    def format_name(self, name: str) -> str:
        return name

    def format_number(self, node: Expr) -> _Fragment:
        text = "π" if node.name == "pi" else node.name or _format_float(node.value)
        return _make_atom(text.replace("-", self.minus_sign))

    def get_product_sign(self, left: str, right: str) -> str:
        return "·"

    def format_power(self, base: _Fragment, exponent: _Fragment) -> _Fragment:
        return _Fragment(f"{self.format_left(base, _ATOM)}^{{{exponent.text}}}", _POWER)

    def format_call(self, op: str, args: list[_Fragment]) -> _Fragment:
        match op:
            case "sqrt" | "cbrt":
                return _Fragment(f"{'√' if op == 'sqrt' else '∛'}({args[0].text})", _POWER)
            case "abs":
                return _Fragment(f"|{args[0].text}|")
            case "hypot":
                return _Fragment(f"‖({_join_args(args)})‖")
            case "greater":
                return _Fragment(" > ".join(arg.text for arg in args), _COMPARISON)
        return super().format_call(op, args)


class _LatexPrinter(_InlinePrinter):
    minus_sign = "-"

    _DELIMITED_TEMPLATES: Mapping[str, str] = {
        "abs": r"\left|%s\right|",
        "floor": r"\left\lfloor %s\right\rfloor ",
        "ceil": r"\left\lceil %s\right\rceil ",
        "hypot": r"\left\|\left(%s\right)\right\|",
    }
    _FUNCTION_NAMES: Mapping[str, str] = {
        **{op: f"arc{op[1:]}" for op in ("asin", "acos", "atan")},
        "log_or_zero": "log",
        "heaviside": "H",
    }
    _TRIGONOMETRIC = re.compile(r"\\mathrm\{(?:(?:sin|cos|tan)h?|sec|csc|cot)\}")

    def parenthesize(self, text: str) -> str:
        return rf"\left({text}\right)"

    def format_name(self, name: str) -> str:
        return format_latex_name(name)

    def format_number(self, node: Expr) -> _Fragment:
        if node.name:
            return _Fragment(format_latex_name(node.name))
        if math.isinf(node.value):
            return _make_atom(r"\infty" if node.value > 0 else r"-\infty")
        digits, _, exponent = _format_float(node.value).partition("e")
        if not exponent:
            return _make_atom(digits)
        if digits == "1":
            return _Fragment(f"10^{{{exponent}}}", _POWER)
        return _Fragment(rf"{digits} \times 10^{{{exponent}}}", _PRODUCT)

    def get_product_sign(self, left: str, right: str) -> str:
        """Return a space, or a dot if `left` and `right` would merge into a number or word."""
        is_word = right.startswith(r"\text") or re.search(
            r"\\text\{[^{}]*\}(_\{\w*\})?$", left[-99:]
        )
        is_mixed = left[-1].isdigit() and right.startswith(r"\frac")
        if right[0].isdigit() or is_word or is_mixed or left[-1] == right[0]:
            return r" \cdot "
        return r"\," if right.startswith(r"\mathrm") else " "

    def format_quotient(self, numerator: _Fragment, denominator: _Fragment) -> _Fragment:
        if numerator.is_negative and numerator.precedence > _SUM:
            return _Fragment(rf"-\frac{{{numerator.text[1:]}}}{{{denominator.text}}}", _PRODUCT)
        return _Fragment(rf"\frac{{{numerator.text}}}{{{denominator.text}}}", _POWER)

    def format_power(self, base: _Fragment, exponent: _Fragment) -> _Fragment:
        name = self._TRIGONOMETRIC.match(base.text)
        if name and base.precedence == _ATOM and exponent.text.isdigit():
            text = f"{name[0]}^{{{exponent.text}}}{base.text[name.end() :]}"
            return _Fragment(text, _POWER)
        return super().format_power(base, exponent)

    def format_call(self, op: str, args: list[_Fragment]) -> _Fragment:
        if op in self._DELIMITED_TEMPLATES:
            return _Fragment(self._DELIMITED_TEMPLATES[op] % _join_args(args))
        match op:
            case "greater":
                return super().format_call(op, args)
            case "sqrt" | "cbrt":
                degree = "[3]" if op == "cbrt" else ""
                return _Fragment(rf"\sqrt{degree}{{{args[0].text}}}", _POWER)
            case "log2" | "log10" | "log_base":
                base = args[1].text if op == "log_base" else op.removeprefix("log")
                return _Fragment(rf"\mathrm{{log}}_{{{base}}}" + self.parenthesize(args[0].text))
        name = self._FUNCTION_NAMES.get(op, op)
        return _Fragment(rf"\mathrm{{{name}}}" + self.parenthesize(_join_args(args)))


def _join_args(args: list[_Fragment]) -> str:
    return ", ".join(arg.text for arg in args)
