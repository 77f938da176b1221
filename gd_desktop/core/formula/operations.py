"""The primitive operations of an `Expr`, on Python floats and on NumPy arrays."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, mul, neg, sub, truediv
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray

# Python floats raise these where arrays give inf or NaN.
FLOAT_ERRORS = (ArithmeticError, ValueError)


@dataclass(frozen=True, slots=True)
class Operation:
    """`float_function` may raise one of `FLOAT_ERRORS`; else it agrees with `array_function`."""

    arity: int | None  # None: one argument or more
    float_function: Callable[..., float]
    array_function: Callable[..., Any]


def _sign(x: float) -> float:
    return 1.0 if x > 0 else -1.0 if x < 0 else abs(x)


def _sigmoid(x: float) -> float:
    exp_term = math.exp(-abs(x))
    return (1.0 if x >= 0 else exp_term) / (1.0 + exp_term)


def _sigmoid_array(x: FloatArray) -> Any:
    exp_term = np.exp(-np.abs(x))
    return np.where(x >= 0, 1.0, exp_term) / (1.0 + exp_term)


def _softplus(x: float) -> float:
    return (x if x > 0 else 0.0) + math.log1p(math.exp(-abs(x)))


def _softplus_array(x: FloatArray) -> Any:
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))


def _pow_array(base: FloatArray, exponent: FloatArray) -> Any:
    # NumPy takes a square root for the exponent 0.5, which disagrees with C's pow at -inf.
    return np.float_power(base, exponent)


def _make_reciprocal(operation: Operation) -> Operation:
    return Operation(
        1, lambda x: 1 / operation.float_function(x), lambda x: 1 / operation.array_function(x)
    )


OPERATIONS: dict[str, Operation] = {
    "add": Operation(2, add, np.add),
    "sub": Operation(2, sub, np.subtract),
    "mul": Operation(2, mul, np.multiply),
    "div": Operation(2, truediv, np.divide),
    "neg": Operation(1, neg, np.negative),
    "pow": Operation(2, math.pow, _pow_array),
    # Powers such as 1/3 and 2/3, which are real for a negative base too.
    "odd_pow": Operation(
        2,
        lambda x, p: math.copysign(math.pow(abs(x), p), x),
        lambda x, p: np.copysign(_pow_array(np.abs(x), p), x),
    ),
    "even_pow": Operation(
        2, lambda x, p: math.pow(abs(x), p), lambda x, p: _pow_array(np.abs(x), p)
    ),
    "sqrt": Operation(1, math.sqrt, np.sqrt),
    "cbrt": Operation(1, math.cbrt, np.cbrt),
    "hypot": Operation(None, math.hypot, lambda x, *rest: reduce(np.hypot, rest, np.abs(x))),
    "exp": Operation(1, math.exp, np.exp),
    "expm1": Operation(1, math.expm1, np.expm1),
    "log": Operation(1, math.log, np.log),
    "log1p": Operation(1, math.log1p, np.log1p),
    "log2": Operation(1, math.log2, np.log2),
    "log10": Operation(1, math.log10, np.log10),
    "log_base": Operation(2, math.log, lambda x, base: np.log(x) / np.log(base)),
    # The derivative of x^b with respect to b is x^b log x, whose limit at x = 0 is 0.
    "log_or_zero": Operation(
        1, lambda x: math.log(x) if x else 0.0, lambda x: np.log(np.where(x == 0, 1.0, x))
    ),
    "sin": Operation(1, math.sin, np.sin),
    "cos": Operation(1, math.cos, np.cos),
    "tan": Operation(1, math.tan, np.tan),
    "asin": Operation(1, math.asin, np.arcsin),
    "acos": Operation(1, math.acos, np.arccos),
    "atan": Operation(1, math.atan, np.arctan),
    "atan2": Operation(2, math.atan2, np.arctan2),
    "sinh": Operation(1, math.sinh, np.sinh),
    "cosh": Operation(1, math.cosh, np.cosh),
    "tanh": Operation(1, math.tanh, np.tanh),
    "asinh": Operation(1, math.asinh, np.arcsinh),
    "acosh": Operation(1, math.acosh, np.arccosh),
    "atanh": Operation(1, math.atanh, np.arctanh),
    "sigmoid": Operation(1, _sigmoid, _sigmoid_array),
    "softplus": Operation(1, _softplus, _softplus_array),
    "abs": Operation(1, abs, np.abs),
    "sign": Operation(1, _sign, np.sign),
    "heaviside": Operation(1, lambda x: (_sign(x) + 1) / 2, lambda x: np.heaviside(x, 0.5)),
    "floor": Operation(1, lambda x: math.copysign(math.floor(x), x), np.floor),
    "ceil": Operation(1, lambda x: math.copysign(math.ceil(x), x), np.ceil),
    # Unlike Python's own max and min, these propagate a NaN from either argument.
    "max": Operation(2, lambda a, b: a if a > b or a != a else b, np.maximum),
    "min": Operation(2, lambda a, b: a if a < b or a != a else b, np.minimum),
    "relu": Operation(1, lambda x: 0.0 if x <= 0 else x, lambda x: np.maximum(x, 0.0)),
    "greater": Operation(2, lambda a, b: float(a > b), lambda a, b: np.greater(a, b) * 1.0),
    "where": Operation(3, lambda condition, a, b: a if condition else b, np.where),
}
OPERATIONS |= {
    name: _make_reciprocal(OPERATIONS[denominator])
    for name, denominator in {"sec": "cos", "csc": "sin", "cot": "tan"}.items()
}

POWERS = frozenset({"pow", "odd_pow", "even_pow"})


def evaluate_op(op: str, args: Sequence[float]) -> float:
    """Return `op` applied to the floats `args`, with inf or NaN where Python would raise."""
    operation = OPERATIONS[op]
    try:
        return operation.float_function(*args)
    except FLOAT_ERRORS:
        with np.errstate(all="ignore"):
            return float(operation.array_function(*map(np.float64, args)))
