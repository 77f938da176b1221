"""Evaluates a vector-valued formula and its Jacobian."""

from functools import lru_cache

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.formula.codegen import CompiledFunction, compile_arrays, compile_floats
from gd_desktop.core.formula.formula import Formula
from gd_desktop.core.objectives.formula_objective import evaluate_rows


def compute_value_and_jacobian(
    formula: Formula, point: FloatArray
) -> tuple[FloatArray, FloatArray]:
    table = _compile_with_jacobian(formula)(*point.tolist())
    return np.array(table[0]), np.array(table[1:]) + 0.0


def evaluate_outputs(formula: Formula, points: FloatArray) -> FloatArray:
    """Return the outputs of `formula` at each row of `points`."""
    return evaluate_rows(_compile_outputs(formula), points)


@lru_cache(maxsize=2)
def _compile_with_jacobian(formula: Formula) -> CompiledFunction:
    return compile_floats([formula.outputs, *formula.jacobian], formula.variables)


@lru_cache(maxsize=2)
def _compile_outputs(formula: Formula) -> CompiledFunction:
    return compile_arrays(formula.outputs, formula.variables)
