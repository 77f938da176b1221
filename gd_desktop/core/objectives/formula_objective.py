"""An objective compiled from a formula."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.formula.codegen import CompiledFunction, compile_arrays, compile_floats
from gd_desktop.core.formula.expression import Expr, fold_graph, sort_topologically
from gd_desktop.core.objectives.base import Objective, TracedGraph, norms, overflows_first

if TYPE_CHECKING:
    from gd_desktop.core.formula.formula import Formula


class FormulaObjective(Objective):
    def __init__(self, formula: str | Formula) -> None:
        # Deferred: importing the parser and SymPy would delay the first window.
        from gd_desktop.core.formula.formula import parse_formula

        self.formula = parse_formula(formula) if isinstance(formula, str) else formula
        check_single_output(self.formula)
        self.variables = self.formula.variables
        self._value, self._gradient = self.formula.outputs[0], self.formula.jacobian[0]
        self.cost = 0.5 + 0.04 * len(sort_topologically([self._value, *self._gradient]))

    def evaluate(self, theta: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = self._scalar_evaluator(*theta.tolist())
        return value, np.array(gradient)

    def compute_values(self, points: FloatArray) -> FloatArray:
        return evaluate_rows(self._value_evaluator, points)[..., 0]

    def compute_gradients(self, points: FloatArray) -> FloatArray:
        return evaluate_rows(self._gradient_evaluator, points)

    def evaluate_many(
        self, points: FloatArray, rows: IndexArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        table = evaluate_rows(self._joint_evaluator, points)
        return table[..., 0], table[..., 1:]

    def compute_hessian(self, theta: FloatArray) -> FloatArray:
        return np.reshape(self._hessian_evaluator(*theta.tolist()), (len(theta), len(theta)))

    def compute_error_bounds(self, points: FloatArray) -> FloatArray:
        return np.nan_to_num(evaluate_rows(self._error_evaluator, points), nan=0.0, posinf=0.0)

    def trace_graph(self, theta: Sequence[Expr]) -> TracedGraph:
        symbols = dict(zip(self.variables, theta, strict=True))

        def substitute_symbols(node: Expr, args: list[Expr]) -> Expr:
            if node.op == "symbol":
                return symbols[node.name]
            return Expr(node.op, tuple(args)) if args else node

        traced = fold_graph([self._value, *self._gradient], substitute_symbols)
        return traced[self._value], [traced[partial] for partial in self._gradient]

    def overflows(self, theta: FloatArray) -> bool:
        evaluators = self._value_evaluator, self._gradient_evaluator
        return overflows_first(lambda: [evaluate(*theta[:, None]) for evaluate in evaluators])

    def choose_default_start(self, seed: int = 0) -> FloatArray:
        candidates = generate_start_candidates(len(self.variables))
        values = self.compute_values(candidates)
        gradient_norms = norms(self.compute_gradients(candidates))
        is_defined = np.isfinite(values) & np.isfinite(gradient_norms)
        # Prefer a gradient large enough to give visible steps and too small to overflow.
        is_moderate = (gradient_norms > 1e-2) & (gradient_norms < 1e6)
        for is_suitable in (is_moderate, gradient_norms > 1e-5, True):
            if (indices := np.flatnonzero(is_defined & is_suitable)).size:
                return np.array(candidates[indices[0]])
        raise Refusal("No start point was found in the domain of f. Enter a start point.")

    @cached_property
    def _scalar_evaluator(self) -> CompiledFunction:
        return compile_floats([self._value, tuple(self._gradient)], self.variables)

    @cached_property
    def _value_evaluator(self) -> CompiledFunction:
        return compile_arrays([self._value], self.variables)

    @cached_property
    def _gradient_evaluator(self) -> CompiledFunction:
        return compile_arrays(self._gradient, self.variables)

    @cached_property
    def _joint_evaluator(self) -> CompiledFunction:
        return compile_arrays([self._value, *self._gradient], self.variables)

    @cached_property
    def _error_evaluator(self) -> CompiledFunction:
        return compile_arrays(self.formula.error_bounds, self.variables)

    @cached_property
    def _hessian_evaluator(self) -> CompiledFunction:
        entries = [entry for row in self.formula.hessian for entry in row]
        return compile_floats(entries, self.variables)


def check_single_output(formula: Formula) -> None:
    if len(formula.outputs) > 1:
        raise Refusal(
            "This formula has {count} outputs, but gradient descent needs a scalar objective.",
            count=len(formula.outputs),
        )


def generate_start_candidates(dimension: int) -> FloatArray:
    """Return start points of `dimension`, round ones first. Symmetric ones often reach a saddle."""
    base_point = np.resize([2.0, 1.5, 1.0, 2.5, 0.5], dimension)
    scales = np.array([1, 0.2, -1, -0.2, 2, -2, 0.02, 10, -10, 100, -100, 1e4, -1e4, 1e-4, 1e7])
    rng = np.random.RandomState(0)
    random_points = rng.uniform(-1, 1, (400, dimension)) * 10.0 ** rng.randint(0, 4, (400, 1))
    return np.vstack([np.outer(scales, base_point), random_points.round(2)]).round(6)


def evaluate_rows(compiled: CompiledFunction, points: FloatArray) -> FloatArray:
    """Return the outputs of `compiled` at each row of `points`, stacked along the last axis."""
    with np.errstate(all="ignore"):
        outputs = compiled(*np.moveaxis(points, -1, 0))
    # Assignment broadcasts a constant output, such as the gradient of x + y, to every point.
    table = np.empty((len(outputs), *points.shape[:-1]))
    for index, output in enumerate(outputs):
        table[index] = output
    return np.moveaxis(table, 0, -1)
