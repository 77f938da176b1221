"""Expressions and numbers as Python that needs only NumPy. No user's text is written as code."""

import ast
import keyword
import math
import re
import textwrap
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from gd_desktop.core.formula.expression import Expr, sort_topologically
from gd_desktop.core.formula.operations import OPERATIONS, evaluate_op

_MAX_WIDTH = 96
_MAX_REPEATED_LENGTH, _MAX_LINE_LENGTH = 40, 300  # with every parenthesis counted
_OPERATORS = ("add", "sub", "mul", "div", "neg", "pow")
_RESERVED_NAMES = ("np", "theta", "X", "len", "float")

# Any other operation is one of NumPy's own functions.
_TEMPLATES = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "neg": "-{0}",
    "pow": "{0} ** {1}",
    "odd_pow": "np.sign({0}) * np.abs({0}) ** {1}",
    "even_pow": "np.abs({0}) ** {1}",
    "log_base": "np.log({0}) / np.log({1})",
    "log_or_zero": "np.log(np.where({0} == 0, 1, {0}))",
    "sigmoid": "1 / (1 + np.exp(-{0}))",
    "softplus": "np.logaddexp(0, {0})",
    "abs": "np.abs({0})",
    "heaviside": "np.heaviside({0}, 0.5)",
    "relu": "np.maximum({0}, 0)",
    "greater": "{0} > {1}",
    "sec": "1 / np.cos({0})",
    "csc": "1 / np.sin({0})",
    "cot": "1 / np.tan({0})",
}


def create_identifiers(names: Iterable[str]) -> dict[str, str]:
    """Return an identifier for each of `names`: itself if alphanumeric, or else v_1, v_2…"""
    return {
        name: name if _is_safe_identifier(name) else f"v_{index}"
        for index, name in enumerate(names, start=1)
    }


def _is_safe_identifier(name: str) -> bool:
    is_reserved = keyword.iskeyword(name) or name in _RESERVED_NAMES
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", name)) and not is_reserved


def wrap_items(opening: str, items: Iterable[str], closing: str) -> str:
    """Return `items` between `opening` and `closing`, wrapped to as few lines as possible."""
    texts = list(items)
    if len(line := opening + ", ".join(texts) + closing) <= _MAX_WIDTH:
        return line
    rows = [""]
    for text in texts:
        if rows[-1] and len(rows[-1]) + len(text) > _MAX_WIDTH - 6:
            rows.append("")
        rows[-1] += f" {text},"
    return "\n".join([opening, *(f"   {row}" for row in rows), closing])


def format_array(name: str, values: np.ndarray) -> str:
    return wrap_items(f"{name} = np.array([", map(repr, values.tolist()), "])")


def format_function(signature: str, *body: str) -> str:
    return f"def {signature}:\n" + textwrap.indent("\n".join(filter(None, body)), "    ")


def format_expression(root: Expr, names: Mapping[Expr, str]) -> str:
    """Return `root` as one expression. Nodes in `names` are written as that name."""
    code: dict[Expr, str] = {}
    for node in sort_topologically([root]):
        code[node] = names.get(node) or _format_node(node, [code[arg] for arg in node.args])
    return _remove_redundant_parentheses(code[root])


def format_statements(
    roots: Sequence[Expr], symbols: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """Return assignments of long or repeated subexpressions, and an expression for each root."""
    order = sort_topologically(roots)
    use_counts = Counter([*roots, *(arg for node in order for arg in node.args)])
    code: dict[Expr, str] = {}
    operands = {arg for node in order for arg in node.args[node.op == "where" :]}
    constants: dict[Expr, float] = {}
    lines: list[str] = []
    for node in order:
        if node.op == "symbol":
            code[node] = symbols[node.name]
            continue
        code[node] = _format_node(node, [code[arg] for arg in node.args])
        if all(arg in constants for arg in node.args):
            values = [constants[arg] for arg in node.args]
            constants[node] = evaluate_op(node.op, values) if values else node.value
            # Python's integers would grow without bound, and NumPy's refuse negative powers.
            is_integer_call = node.op not in _OPERATORS and constants[node].is_integer()
            if is_integer_call or not abs(constants[node]) < 1e15:
                code[node] = _format_number(constants[node])
        elif node in operands and _has_non_float_dtype(node, constants):
            code[node] = f"(1.0 * {code[node]})"
        if len(code[node]) > (_MAX_REPEATED_LENGTH if use_counts[node] > 1 else _MAX_LINE_LENGTH):
            name = f"part_{len(lines) + 1}"
            lines.append(f"{name} = {_remove_redundant_parentheses(code[node])}")
            code[node] = name
    return lines, [_remove_redundant_parentheses(code[root]) for root in roots]


def _has_non_float_dtype(node: Expr, constants: Container[Expr]) -> bool:
    """Return whether NumPy gives `node` a boolean or integer dtype."""
    is_choice = node.op == "where" and all(arg in constants for arg in node.args[1:])
    return is_choice or node.op == "greater"


def _format_node(node: Expr, args: list[str]) -> str:
    if node.op == "symbol":
        return node.name
    if node.op == "number":
        return _format_number(node.value)
    if node.op == "hypot":
        text = _TEMPLATES["abs"].format(args[0]) if len(args) == 1 else args[0]
        for operand in args[1:]:
            text = f"np.hypot({text}, {operand})"
        return text
    if template := _TEMPLATES.get(node.op):
        return f"({template.format(*args)})"
    return f"np.{OPERATIONS[node.op].array_function.__name__}({', '.join(args)})"


def _format_number(value: float) -> str:
    constant_names = {math.pi: "np.pi", math.e: "np.e", math.inf: "np.inf"}
    text = "np.nan" if math.isnan(value) else constant_names.get(abs(value), repr(abs(value)))
    text = text.removesuffix(".0")
    return f"(-{text})" if value < 0 else text


def _remove_redundant_parentheses(code: str) -> str:
    """Return `code` with only the parentheses that Python needs."""
    return ast.unparse(ast.parse(code, mode="eval")).replace(" ** ", "**")
