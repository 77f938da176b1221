"""Random parameter vectors for a formula model, at magnitudes that suit the data's units."""

import math

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.formula.expression import Expr, fold_graph, sort_topologically
from gd_desktop.core.formula.operations import POWERS
from gd_desktop.core.objectives.formula_model import FormulaModel

_SUMS = frozenset({"add", "sub", "max", "min", "hypot"})
_DEGREES = {"neg": 1.0, "abs": 1.0, "relu": 1.0, "sqrt": 1 / 2, "cbrt": 1 / 3}
_PERIODIC = frozenset({"sin", "cos"})
_TYPICAL_PHASE = 10.0  # radians across the data: a sine is fitted to a few periods
_LOG10_STDS = (0.7, 1.5)  # half of the draws stay near the scale, and half range widely


class ParameterSampler:
    """Draws each parameter near its scale, or near the data if it shifts a feature, as in x − c."""

    def __init__(self, model: FormulaModel, x: FloatArray, y: FloatArray) -> None:
        self._rng = np.random.RandomState(0)
        self._scales = estimate_scales(model, x, y)
        self._centers: dict[int, FloatArray] = {}
        self._growth_spans: dict[int, float] = {}
        for node in sort_topologically(model.formula.outputs):
            parameters = [arg.name for arg in node.args if arg.name in model.parameters]
            if not parameters:
                continue
            index = model.parameters.index(parameters[0])
            names = (leaf.name for leaf in sort_topologically(node.args))
            inputs = [name for name in names if name in model.input_columns]
            if not inputs:
                continue
            column = x[:, model.input_columns[inputs[0]]]
            if node.op in ("add", "sub") and any(arg.name == inputs[0] for arg in node.args):
                self._centers[index] = column if node.op == "sub" else -column
            elif node.op in POWERS and node.args[0].name == parameters[0]:
                self._growth_spans[index] = _compute_span(column)

    def sample(self, count: int) -> FloatArray:
        """Return `count` parameter vectors as rows."""
        rng, shape = self._rng, (count, len(self._scales))
        signs = np.where(rng.uniform(size=shape) < 0.6, 1.0, -1.0)
        factors = signs * 10.0 ** rng.normal(0.0, rng.choice(_LOG10_STDS, shape))
        points: FloatArray = factors * self._scales
        for index, centers in self._centers.items():
            offsets = np.where(rng.uniform(size=count) < 0.6, 0.0, points[:, index])
            points[:, index] = rng.choice(centers, count) + offsets
        for index, span in self._growth_spans.items():  # b in bˣ is e to the power of a rate
            points[:, index] = np.exp(factors[:, index] / span)
        return points


def estimate_scales(model: FormulaModel, x: FloatArray, y: FloatArray) -> FloatArray:
    """Return each parameter's magnitude by dimensional analysis: 1/span(x) for b in exp(b*x).

    The terms of a sum have one scale, the argument of a function such as exp has scale 1, and the
    output has that of `y`. In logarithms these equations are linear. A node's log-scale is held as
    one coefficient for each parameter's log-scale, then a constant.
    """
    *unknowns, constant = np.eye(model.parameter_count + 1)
    symbols = dict(zip(model.parameters, unknowns, strict=True))
    for name, column in model.input_columns.items():
        symbols[name] = math.log(_compute_span(x[:, column])) * constant
    equations: list[FloatArray] = []  # each equals 0

    def compute_log_scale(node: Expr, args: list[FloatArray]) -> FloatArray:
        if node.op == "symbol":
            return symbols[node.name]
        if node.op == "number":
            return math.log(abs(node.value) if 0 < abs(node.value) < math.inf else 1.0) * constant
        if node.op in ("mul", "div"):
            return args[0] + args[1] if node.op == "mul" else args[0] - args[1]
        if node.op in _DEGREES:
            return _DEGREES[node.op] * args[0]
        if node.op in POWERS:
            exponent = node.args[1]
            equations.append(args[1])
            return (exponent.value if exponent.op == "number" else 1.0) * args[0]
        if node.op in _SUMS:
            equations.extend(arg - args[0] for arg in args[1:])
            return min(args, key=lambda arg: np.count_nonzero(arg[:-1]))
        typical = _TYPICAL_PHASE if node.op in _PERIODIC else 1.0
        equations.extend(arg - math.log(typical) * constant for arg in args)
        return 0 * constant

    output = fold_graph(model.formula.outputs, compute_log_scale)[model.formula.outputs[0]]
    system = np.nan_to_num([*equations, output - math.log(_compute_span(y)) * constant])
    return np.asarray(np.exp(np.linalg.lstsq(system[:, :-1], -system[:, -1])[0]))


def _compute_span(values: FloatArray) -> float:
    """Return the range of `values`, or a positive substitute if they are constant."""
    return float(np.ptp(values) or np.abs(values).max() or 1.0)
