"""An expression graph that keeps the order of operations and is never simplified.

The parser builds one from text. Running NumPy code on symbols also builds one, which is how an
optimizer's update rule is traced.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

_OPERATOR_UFUNCS = {
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "power": "pow",
    "negative": "neg",
    "absolute": "abs",
    "maximum": "max",
    "minimum": "min",
}


def _make_operator(op: str, *, reflected: bool = False) -> Callable[[Expr, Expr | float], Expr]:
    def method(self: Expr, other: Expr | float) -> Expr:
        return apply_op(op, other, self) if reflected else apply_op(op, self, other)

    return method


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Expr:
    """A "number" with its `value`, a "symbol" with its `name`, or an operation on `args`.

    The optional `name` of an operation is its spelling in the input, such as "ln". Nodes compare by
    identity, so hashing takes constant time at any depth.
    """

    op: str
    args: tuple[Expr, ...] = ()
    value: float = 0.0
    name: str = ""

    __add__, __radd__ = _make_operator("add"), _make_operator("add", reflected=True)
    __sub__, __rsub__ = _make_operator("sub"), _make_operator("sub", reflected=True)
    __mul__, __rmul__ = _make_operator("mul"), _make_operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _make_operator("div"), _make_operator("div", reflected=True)
    __pow__, __rpow__ = _make_operator("pow"), _make_operator("pow", reflected=True)
    __gt__ = _make_operator("greater")

    def __neg__(self) -> Expr:
        return apply_op("neg", self)

    def __abs__(self) -> Expr:
        return apply_op("abs", self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any) -> Any:
        if any(np.ndim(arg) for arg in args if not isinstance(arg, Expr)):
            return ufunc(*(np.asarray(arg, dtype=object) for arg in args))
        return apply_op(_OPERATOR_UFUNCS.get(ufunc.__name__, ufunc.__name__), *args)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Expr:
        if function is np.clip:
            return apply_op("min", apply_op("max", args[0], args[1]), args[2])
        return apply_op(function.__name__, *args)


def make_number(value: float, name: str = "") -> Expr:
    """Return a constant node with `value`. `name` is its spelling in the input, such as "pi"."""
    return Expr("number", value=float(value), name=name)


def make_symbol(name: str) -> Expr:
    return Expr("symbol", name=name)


def to_expr(value: Expr | float) -> Expr:
    return value if isinstance(value, Expr) else make_number(value)


def apply_op(op: str, *args: Expr | float) -> Expr:
    return Expr(op, tuple(map(to_expr, args)))


def sort_topologically(roots: Iterable[Expr]) -> list[Expr]:
    """Return each node under `roots` once, after its arguments. Iterative, as graphs are deep."""
    visited: dict[Expr, None] = {}
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, is_expanded = stack.pop()
        if is_expanded:
            visited[node] = None
        elif node not in visited:
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return list(visited)


def fold_graph[T](roots: Iterable[Expr], combine: Callable[[Expr, list[T]], T]) -> dict[Expr, T]:
    """Return `combine(node, results of its arguments)` for each node under `roots`."""
    results: dict[Expr, T] = {}
    for node in sort_topologically(roots):
        results[node] = combine(node, [results[arg] for arg in node.args])
    return results
