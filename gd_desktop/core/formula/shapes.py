"""Infers which free names are vectors, and their lengths."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.core.formula.expression import Expr
from gd_desktop.core.formula.graph_checks import get_symbol_names, get_terms
from gd_desktop.core.formula.identifiers import get_natural_sort_key


@dataclass(frozen=True)
class UnsizedVector:
    """A vector whose length is that of the free vectors `names`, and is not known yet."""

    names: frozenset[str]
    is_row: bool = False


type ExprArray = NDArray[Any]  # a vector, or a matrix; a transposed vector is one row
type Value = Expr | ExprArray | UnsizedVector


class ShapeInferred(Exception):
    """Restarts lowering, because a name that was already lowered has a new shape or value."""


@dataclass
class Shapes:
    """`lengths` has each free vector's length, or 0. `counts` has the m of Σ_{i=1}^m, if free."""

    lengths: dict[str, int] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    bold_names: set[str] = field(default_factory=set)  # vectors wherever they have no index
    scalar_names: set[str] = field(default_factory=set)  # columns and components of vectors

    def set_length(self, names: Iterable[str], length: int) -> None:
        """Record that `names` are vectors of `length`, and restart lowering if that is new."""
        if new_names := [name for name in names if self.lengths.get(name, -1) < length]:
            self.lengths |= dict.fromkeys(new_names, length)
            raise ShapeInferred

    def infer_vectors(self, value: Value) -> None:
        """Infer from `value` being transposed, normed or multiplied by a matrix.

        In a scalar, each term's only free name is a vector. So is a name that is added to a
        constant vector, as in ‖w - c‖. The b of ‖Xw + b - y‖ remains a scalar.
        """
        if isinstance(value, UnsizedVector):
            return
        terms = get_terms(value) if isinstance(value, Expr) else get_broadcast_terms(value)
        if isinstance(value, np.ndarray) and any(
            map(get_symbol_names, get_terms(value.flat[0]) - terms)
        ):
            return
        term_names = [get_symbol_names(term) - self.scalar_names for term in terms]
        for names in term_names:
            if len(names) > 1 and (matrices := sorted(filter(is_matrix_name, names))):
                raise make_undefined_matrix_error(matrices[0])
        self.set_length([name for names in term_names if len(names) == 1 for name in names], 0)
        if names := set().union(*term_names):
            raise make_unknown_shape_error(names)


def get_broadcast_terms(array: ExprArray) -> set[Expr]:
    """Return the scalars that were added to every entry of `array`."""
    return get_terms(array.flat[0]) & get_terms(array.flat[-1]) if array.size > 1 else set()


def is_matrix_name(name: str) -> bool:
    return bool(re.fullmatch("[A-ZΣΛΦ]", name))


def format_shape(value: Value) -> str:
    """Return the shape of `value` as rows × columns. A vector is a column."""
    if isinstance(value, UnsizedVector):
        return "1×n" if value.is_row else "n×1"
    return "×".join(map(str, (*getattr(value, "shape", ()), 1, 1)[:2]))


def make_undefined_matrix_error(name: str) -> FormulaError:
    return FormulaError(
        "The matrix {name} is not defined. Define it, as in {name} = [[2, 1], [1, 3]].", name=name
    )


def make_unknown_shape_error(names: Iterable[str]) -> FormulaError:
    ordered = sorted(names, key=get_natural_sort_key)
    return FormulaError(
        "The length of {names} cannot be inferred. Define data as in {name} = [1, 2], "
        "or declare a variable as in {name} ∈ R^2.",
        names=", ".join(ordered),
        name=ordered[0],
    )
