"""Operations on vectors and matrices whose entries are scalar graphs."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce

import numpy as np

from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.core.formula.expression import Expr, apply_op, make_number, make_symbol
from gd_desktop.core.formula.graph_checks import GraphChecker
from gd_desktop.core.formula.shapes import (
    ExprArray,
    Shapes,
    UnsizedVector,
    Value,
    format_shape,
    is_matrix_name,
    make_undefined_matrix_error,
    make_unknown_shape_error,
)
from gd_desktop.core.formula.simplify import build_power, is_number

# Stands for a scalar computed from an unsized vector, in a pass whose result is discarded.
PLACEHOLDER = make_symbol("")


def make_array(entries: Iterable[Expr], shape: Sequence[int] = (-1,)) -> ExprArray:
    return np.fromiter(entries, dtype=object).reshape(shape)


class LinearAlgebra:
    """`is_numpy` is whether the text is NumPy code, in which * is not the matrix product."""

    def __init__(self, shapes: Shapes, checker: GraphChecker, is_numpy: bool) -> None:
        self._shapes, self._check, self._is_numpy = shapes, checker.check, is_numpy

    def map_entries(self, build: Callable[..., Expr], *values: Value) -> Value:
        """Return `build` applied elementwise. Only scalars broadcast."""
        operands = [value for value in values if not isinstance(value, Expr)]
        if not operands:
            return self._check(build(*values))
        arrays = [value for value in operands if isinstance(value, np.ndarray)]
        if unsized := [value for value in operands if isinstance(value, UnsizedVector)]:
            names = frozenset().union(*(value.names for value in unsized))
            if arrays:
                self._shapes.set_length(names, arrays[0].size)
            return UnsizedVector(names, unsized[0].is_row)
        first = arrays[0]
        for array in arrays:
            if format_shape(array) != format_shape(first):
                raise _make_mismatch_error(first, array)
        columns = [v.flat if isinstance(v, np.ndarray) else [v] * first.size for v in values]
        return make_array(
            (self._check(build(*row)) for row in zip(*columns, strict=True)), first.shape
        )

    def reduce_entries(self, op: str, value: Value) -> Expr:
        """Return the entries of `value` combined by the binary operation `op`."""
        if isinstance(value, UnsizedVector):
            return PLACEHOLDER
        return (
            value
            if isinstance(value, Expr)
            else self._check(reduce(partial(apply_op, op), value.flat))
        )

    def stack(self, values: Sequence[Value]) -> Value:
        """Return a vector of scalar `values`, or a matrix with vector `values` as its rows."""
        entries: list[Expr] = []
        for value in values:
            if isinstance(value, UnsizedVector):
                raise make_unknown_shape_error(value.names)
            if format_shape(value) != format_shape(values[0]) or getattr(value, "ndim", 0) > 1:
                raise _make_mismatch_error(values[0], value)
            entries += [value] if isinstance(value, Expr) else value.flat
        return make_array(entries, (-1,) if isinstance(values[0], Expr) else (len(values), -1))

    def transpose(self, value: Value) -> Value:
        if isinstance(value, UnsizedVector):
            return UnsizedVector(value.names, not value.is_row)
        return value if isinstance(value, Expr) else value.reshape(len(value), -1).T

    def multiply(self, operator: str, left: Value, right: Value) -> Value:
        """Return the product. `operator` is "" for juxtaposition, or one of * @ · × and `.*`."""
        if operator == ".*":
            return self.map_entries(Expr.__mul__, left, right)
        if _is_matrix(left) and isinstance(right, Expr):
            self._shapes.infer_vectors(right)
        if operator == "@" or (operator == "·" and _is_column(left) and _is_column(right)):
            self._shapes.infer_vectors(left)
            self._shapes.infer_vectors(right)
        elif _is_matrix(left) and isinstance(right, np.ndarray) and right.ndim == 1:
            self._shapes.infer_vectors(right)
        if isinstance(left, Expr) or isinstance(right, Expr):
            if isinstance(left, Expr) and not isinstance(right, Expr):
                factor = left.args[-1] if left.op == "mul" else left
                if factor.op == "symbol" and is_matrix_name(factor.name) and operator == "":
                    raise make_undefined_matrix_error(factor.name)
            return self.map_entries(Expr.__mul__, left, right)
        if getattr(left, "size", 0) == 1 == getattr(right, "size", 0):
            return self.reduce_entries("add", self.map_entries(Expr.__mul__, left, right))
        are_columns = _is_column(left) and _is_column(right)
        if are_columns and operator == "*":
            return self.map_entries(Expr.__mul__, left, right)
        if are_columns and operator in ("@", "·"):
            return self.reduce_entries("add", self.map_entries(_multiply_entries, left, right))
        if are_columns or (operator == "*" and self._is_numpy):
            raise FormulaError(
                "This product of shapes {left} and {right} is ambiguous. Write a^T b or a @ b for "
                "the matrix product, or a .* b for the elementwise product.",
                left=format_shape(left),
                right=format_shape(right),
            )
        if operator == "@" and _is_column(left) and getattr(left, "ndim", 1) == 1:
            product = self._multiply_matrices(self.transpose(left), right)  # NumPy's v @ A
            return product.ravel() if isinstance(product, np.ndarray) else product
        return self._multiply_matrices(left, right)

    def _multiply_matrices(self, left: Value, right: Value) -> Value:
        if isinstance(left, UnsizedVector) and left.is_row and isinstance(right, np.ndarray):
            self._shapes.set_length(left.names, len(right))
        if isinstance(right, UnsizedVector) and not right.is_row and isinstance(left, np.ndarray):
            self._shapes.set_length(right.names, left.shape[-1])
        if not (isinstance(left, np.ndarray) and isinstance(right, np.ndarray)):
            return PLACEHOLDER
        rows, columns = left.reshape(len(left), -1), right.reshape(len(right), -1).T
        if rows.shape[1] != columns.shape[1]:
            raise _make_mismatch_error(left, right)
        entries = [
            self._check(reduce(_add_entries, map(_multiply_entries, row, column, strict=True)))
            for row in rows
            for column in columns
        ]
        return (
            entries[0] if len(entries) == 1 else make_array(entries, (len(rows), *right.shape[1:]))
        )

    def build_norm(self, value: Value, order: float | str, exponent: float | None = None) -> Expr:
        """Return the norm of `value`. If `exponent` equals `order`, the root is omitted."""
        if isinstance(value, np.ndarray) and value.size not in value.shape and order != "F":
            raise FormulaError("The only supported norm of a matrix is the Frobenius norm, ‖A‖_F.")
        if order == "inf":
            return self.reduce_entries("max", self.map_entries(abs, value))
        degree = 2.0 if isinstance(order, str) else order
        if degree <= 0:
            raise FormulaError(
                "The order of a norm must be positive, got {order}.", order=f"{degree:g}"
            )
        if degree != 2:
            value = self.map_entries(abs, value)
        if degree != 1:
            value = self.map_entries(lambda entry: build_power(entry, make_number(degree)), value)
        total = self.reduce_entries("add", value)
        if degree in (1, exponent):
            return total
        return (
            apply_op("sqrt", total) if degree == 2 else build_power(total, 1 / make_number(degree))
        )


def _is_column(value: Value) -> bool:
    return not isinstance(value, Expr) and format_shape(value).endswith("×1")


def _is_matrix(value: Value) -> bool:
    return not isinstance(value, Expr) and not _is_column(value)


def _multiply_entries(left: Expr, right: Expr) -> Expr:
    """Return `left * right` without a factor of 1. Only a symbol is dropped by a factor of 0."""
    for factor, other in ((left, right), (right, left)):
        if is_number(factor, 1):
            return other
        if is_number(factor, 0) and other.op in ("symbol", "number"):
            return factor
    return right * left if right.op == "number" else left * right


def _add_entries(left: Expr, right: Expr) -> Expr:
    return right if is_number(left, 0) else left if is_number(right, 0) else left + right


def _make_mismatch_error(left: Value, right: Value) -> FormulaError:
    return FormulaError(
        "The shapes {left} and {right} do not match.",
        left=format_shape(left),
        right=format_shape(right),
    )
