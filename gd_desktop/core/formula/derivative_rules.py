"""The derivative of each primitive operation. All other derivatives are composed from these."""

from collections.abc import Callable
from functools import cache

import sympy

from gd_desktop.core.formula.expression import Expr, apply_op, make_symbol, sort_topologically
from gd_desktop.core.formula.simplify import ONE, ZERO
from gd_desktop.core.formula.sympy_conversion import SYMPY_FUNCTIONS, from_sympy

Rule = Callable[..., tuple[Expr, ...]]


def _differentiate_power(x: Expr, p: Expr) -> tuple[Expr, Expr]:
    return p * x ** (p - 1), x**p * apply_op("log_or_zero", x)


def _differentiate_step(*args: Expr) -> tuple[Expr, ...]:
    return (ZERO,) * len(args)


# SymPy's derivative of these is a DiracDelta, is complex, overflows, or is 0/0 at zero.
# At a kink, each rule gives the mean of the two one-sided derivatives.
_EXPLICIT_RULES: dict[str, Rule] = {
    **dict.fromkeys(("pow", "odd_pow", "even_pow"), _differentiate_power),
    **dict.fromkeys(("sign", "heaviside", "floor", "ceil", "greater"), _differentiate_step),
    "cbrt": lambda x: (1 / (3 * apply_op("cbrt", x) ** 2),),
    "hypot": lambda *args: tuple(arg / apply_op("hypot", *args) for arg in args),
    "sigmoid": lambda x: (apply_op("sigmoid", x) * apply_op("sigmoid", -x),),
    "softplus": lambda x: (apply_op("sigmoid", x),),
    "abs": lambda x: (apply_op("sign", x),),
    "relu": lambda x: (apply_op("heaviside", x),),
    "max": lambda a, b: (apply_op("heaviside", a - b), apply_op("heaviside", b - a)),
    "min": lambda a, b: (apply_op("heaviside", b - a), apply_op("heaviside", a - b)),
    "where": lambda mask, a, b: (
        ZERO,
        apply_op("where", mask, ONE, 0),
        apply_op("where", mask, 0, ONE),
    ),
}


@cache
def get_derivative_template(op: str, arity: int, index: int) -> tuple[Expr, ...]:
    """Return the nodes of ∂`op`/∂argument[`index`], root last. Arguments are named "0", "1", …"""
    names = [str(position) for position in range(arity)]
    if op in _EXPLICIT_RULES:
        derivative = _EXPLICIT_RULES[op](*map(make_symbol, names))[index]
    else:
        args = [sympy.Symbol(name) for name in names]
        derivative = from_sympy(sympy.diff(SYMPY_FUNCTIONS[op](*args), args[index]))
    return tuple(sort_topologically([derivative]))
