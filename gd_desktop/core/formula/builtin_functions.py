"""The built-in functions and constants of a formula, and the graph that each one builds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from gd_desktop.core.formula.errors import MAX_VARIABLES
from gd_desktop.core.formula.expression import Expr, apply_op, make_number, to_expr
from gd_desktop.core.formula.operations import OPERATIONS, POWERS
from gd_desktop.core.formula.simplify import build_power

CONSTANTS = {
    "e": make_number(math.e, "e"),
    "pi": make_number(math.pi, "pi"),
    "π": make_number(math.pi, "pi"),
}


@dataclass(frozen=True)
class BuiltinFunction:
    build: Callable[..., Expr]
    min_args: int = 1
    max_args: float = 1


def _wrap_operation(op: str) -> BuiltinFunction:
    arity = OPERATIONS[op].arity
    return BuiltinFunction(partial(apply_op, op), arity or 1, arity or MAX_VARIABLES)


def _wrap_reduction(op: str) -> BuiltinFunction:
    return BuiltinFunction(lambda *args: reduce(partial(apply_op, op), args), 2, math.inf)


def _build_log(x: Expr, base: Expr | None = None) -> Expr:
    return apply_op("log", x) if base is None else apply_op("log_base", x, base)


_INTERNAL_OPS = {"add", "sub", "mul", "div", "neg", "log_base", "log_or_zero", *POWERS}
FUNCTIONS = {op: _wrap_operation(op) for op in OPERATIONS if op not in _INTERNAL_OPS} | {
    "log": BuiltinFunction(_build_log, 1, 2),
    "max": _wrap_reduction("max"),
    "min": _wrap_reduction("min"),
    "pow": BuiltinFunction(build_power, 2, 2),
    "root": BuiltinFunction(lambda x, degree: build_power(x, 1 / degree), 2, 2),
    "square": BuiltinFunction(lambda x: x**2),
    "exp2": BuiltinFunction(lambda x: 2**x),
    "sech": BuiltinFunction(lambda x: 1 / apply_op("cosh", x)),
    "csch": BuiltinFunction(lambda x: 1 / apply_op("sinh", x)),
    "coth": BuiltinFunction(lambda x: 1 / apply_op("tanh", x)),
    "clip": BuiltinFunction(
        lambda x, low, high: apply_op("min", apply_op("max", x, low), high), 3, 3
    ),
    "rational": BuiltinFunction(lambda numerator, denominator: numerator / denominator, 2, 2),
    # SymPy's poly(f, x, y) lists its variables after f.
    "poly": BuiltinFunction(lambda f, *variables: f, 1, math.inf),
}
INVERSES = {name: f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_ALIASES = {f"arc{name}": inverse for name, inverse in INVERSES.items()} | {
    "arctan2": "atan2",
    "cosec": "csc",
    "power": "pow",
    "sgn": "sign",
    "ceiling": "ceil",
    "expit": "sigmoid",
    **dict.fromkeys(("fabs", "absolute"), "abs"),
    **dict.fromkeys(("fmax", "maximum"), "max"),
    **dict.fromkeys(("fmin", "minimum"), "min"),
}
FUNCTIONS |= {alias: FUNCTIONS[name] for alias, name in _ALIASES.items()}
FUNCTIONS["ln"] = BuiltinFunction(lambda x: Expr("log", (x,), name="ln"))

# These act on whole vectors and matrices, so the lowering builds them.
ARRAY_FUNCTIONS = {
    **dict.fromkeys(("sum", "mean", "prod", "len", "array", "tensor"), (1, 1)),
    **dict.fromkeys(("dot", "matmul"), (2, 2)),
    "norm": (1, 2),
}
FUNCTIONS |= {name: BuiltinFunction(to_expr, *counts) for name, counts in ARRAY_FUNCTIONS.items()}

# Ordinary English words: these are variable names unless a parenthesis follows.
CALL_ONLY_NAMES = frozenset(
    {"power", "root", "square", "rational", "poly", "maximum", "minimum", "absolute"}
    | {"greater", "where", "clip", *ARRAY_FUNCTIONS}
)
