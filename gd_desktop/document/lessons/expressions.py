"""Compiles placeholders, claims and goals from Python's syntax tree, without executing them."""

import ast
import inspect
import operator
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.lessons.queries import (
    HELPERS,
    QUERIES,
    STRING_VALUES,
    EvaluationContext,
    QueryTarget,
    to_integer,
)

Evaluator = Callable[[EvaluationContext], Any]

_MAX_CHARACTERS = 300  # bounds the nesting depth that reaches the parser
_TARGET_KEYWORDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "run": ("run_number", to_integer),
    "step": ("explicit_step", to_integer),
    "at": ("explicit_point", np.asarray),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.USub: np.negative,
    ast.Not: operator.not_,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.float_power,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.And: all,
    ast.Or: any,
}


@lru_cache(maxsize=2048)
def compile_expression(source: str) -> Evaluator:
    """Return the evaluator of `source`. Unknown names and syntax are refused without a run."""
    try:
        if len(source) > _MAX_CHARACTERS:
            raise SyntaxError
        return _compile_node(ast.parse(source.strip(), mode="eval").body)
    except Refusal:
        raise
    except (SyntaxError, ValueError, RecursionError) as error:
        raise _build_syntax_error(source) from error


def evaluate_expression(source: str, context: EvaluationContext) -> Any:
    try:
        with np.errstate(all="ignore"):
            return compile_expression(source)(context)
    except Refusal:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Refusal("“{text}” has no value on this page.", text=source) from error


def evaluate_claim(source: str, context: EvaluationContext) -> bool:
    if not isinstance(result := evaluate_expression(source, context), bool | np.bool_):
        raise Refusal("“{text}” is not a statement that is true or false.", text=source)
    return bool(result)


def list_operands(source: str) -> list[str]:
    """Return the operands of the statement `source` that depend on the run."""
    node = ast.parse(source.strip(), mode="eval").body
    operands = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
    operands = node.args if isinstance(node, ast.Call) else operands
    return [ast.unparse(op) for op in operands if ast.Name in map(type, ast.walk(op))]


def create_unknown_name_error(word: str, valid_names: Iterable[str]) -> Refusal:
    if matches := get_close_matches(word, valid_names, n=1):
        closest = matches[0]
        return Refusal("“{word}” is not known here. Is “{close}” meant?", word=word, close=closest)
    return Refusal("“{word}” is not known here.", word=word)


def _build_syntax_error(source: str) -> Refusal:
    return Refusal("“{text}” cannot be read as a fact or a statement.", text=source[:80])


def _compile_node(node: ast.expr) -> Evaluator:
    match node:
        case ast.Constant(value=int() | float() | str() as value):
            return lambda _: value
        case ast.Name(id="true" | "false" as name):
            return lambda _: name == "true"
        case ast.Name(id=name) | ast.Call(func=ast.Name(id=name)):
            return _compile_call(name, node)
        case ast.Tuple(elts=entries) | ast.List(elts=entries):
            return _compile_operation(lambda *numbers: np.array(numbers, dtype=float), entries)
        case ast.Subscript(slice=ast.Constant(value=int() as index)) if index > 0:
            return _compile_operation(lambda array: np.atleast_1d(array)[index - 1], [node.value])
        case ast.UnaryOp(op=op) if type(op) in _OPERATORS:
            return _compile_operation(_OPERATORS[type(op)], [node.operand])
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            return _compile_operation(_OPERATORS[type(op)], [node.left, node.right])
        case ast.BoolOp(op=op):
            evaluators, combine = list(map(_compile_node, node.values)), _OPERATORS[type(op)]
            return lambda context: combine(evaluate(context) for evaluate in evaluators)
        case ast.Compare(ops=ops) if all(type(op) in _OPERATORS for op in ops):
            _validate_string_operands(node)
            return _compile_operation(partial(_compare, ops), [node.left, *node.comparators])
    raise _build_syntax_error(ast.unparse(node))


def _compile_operation(function: Callable[..., Any], nodes: list[ast.expr]) -> Evaluator:
    evaluators = list(map(_compile_node, nodes))
    return lambda context: function(*(evaluate(context) for evaluate in evaluators))


def _compare(ops: list[ast.cmpop], *operands: Any) -> bool:
    pairs = zip(ops, pairwise(operands), strict=True)
    return all(np.all(_OPERATORS[type(op)](*pair)) for op, pair in pairs)


def _validate_string_operands(node: ast.Compare) -> None:
    """Refuse an unknown string in `node`, since `stop != 'diverge'` would always be true."""
    if not ast.unparse(node.left).startswith("option("):
        for operand in node.comparators:
            literal = operand.value if isinstance(operand, ast.Constant) else None
            if isinstance(literal, str) and literal not in STRING_VALUES:
                raise create_unknown_name_error(literal, STRING_VALUES)


def _compile_call(name: str, node: ast.Name | ast.Call) -> Evaluator:
    args, keywords = (node.args, node.keywords) if isinstance(node, ast.Call) else ([], [])
    is_query = name in QUERIES
    if not (function := QUERIES.get(name) or HELPERS.get(name)):
        raise create_unknown_name_error(name, [*QUERIES, *HELPERS])
    positional = list(map(_compile_node, args))
    named = {keyword.arg or "": _compile_node(keyword.value) for keyword in keywords}
    target_keys = [key for key in _TARGET_KEYWORDS if is_query and key in named]
    target_keywords = [(*_TARGET_KEYWORDS[key], named.pop(key)) for key in target_keys]
    try:
        inspect.signature(function).bind(*[QueryTarget] * is_query, *positional, **named)
    except TypeError as error:
        raise Refusal(
            "“{text}” does not give {name} what it takes.", text=ast.unparse(node), name=name
        ) from error

    def evaluate_call(context: EvaluationContext) -> Any:
        fields = {field: convert(evaluate(context)) for field, convert, evaluate in target_keywords}
        target = QueryTarget(context, **fields)
        values = {key: evaluate(context) for key, evaluate in named.items()}
        arguments = [evaluate(context) for evaluate in positional]
        value = function(*[target] * is_query, *arguments, **values)
        is_scalar = isinstance(value, np.ndarray | tuple) and np.size(value) == 1
        return np.ravel(value)[0] if is_scalar else value

    return evaluate_call
