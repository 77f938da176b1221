"""A model given as a formula, such as a*sin(b*x)."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.formula.codegen import CompiledFunction, compile_arrays
from gd_desktop.core.formula.expression import sort_topologically
from gd_desktop.core.objectives.model import Backward, Model


class FormulaModel(Model):
    """A feature's name is an input, as is x if there is one feature. Other names are parameters."""

    def __init__(self, text: str, features: Sequence[str]) -> None:
        from gd_desktop.core.formula.formula import parse_formula

        self.formula = parse_formula(text, tuple(features))
        if len(self.formula.outputs) > 1:
            raise Refusal("A model must give one number for each row.")
        columns = {name: index for index, name in enumerate(features)}
        if len(features) == 1:
            columns["x"] = 0
        names = self.formula.variables
        self.parameters = tuple(name for name in names if name not in columns)
        self.input_columns = {name: columns[name] for name in names if name in columns}
        if not self.input_columns:
            raise Refusal(
                "The model “{model}” is not linear, logistic, perceptron or mlp, "
                "and as a formula it uses no column. The features: {names}.",
                model=text,
                names=", ".join(features),
            )
        if not self.parameters:
            raise Refusal("The model has nothing to fit. Add a parameter, as in a*x + b.")
        derivatives = dict(zip(names, self.formula.jacobian[0], strict=True))
        self._derivatives = [derivatives[name] for name in self.parameters]
        self._argument_names = [*self.parameters, *self.input_columns]
        self._compute_output = compile_arrays(self.formula.outputs, self._argument_names)
        self._compute_derivatives = compile_arrays(self._derivatives, self._argument_names)
        self.parameter_count = len(self.parameters)
        nodes = sort_topologically([*self.formula.outputs, *derivatives.values()])
        self.flops_per_row = 10 * len(nodes)

    @cached_property
    def linear_indices(self) -> list[int]:
        """The indices of parameters in which the output is jointly linear: a, c in a*exp(b*x)+c."""
        linear: dict[str, int] = {}
        for index, name in enumerate(self.parameters):
            graph = sort_topologically([self._derivatives[index]])
            if {node.name for node in graph if node.op == "symbol"}.isdisjoint([name, *linear]):
                linear[name] = index
        return list(linear.values())

    def forward(self, theta: FloatArray, x: FloatArray) -> tuple[FloatArray, Backward]:
        outputs = self._stack_results(self._compute_output, 1, theta, x)
        return outputs, lambda delta: (delta @ self.compute_jacobian(theta, x))[..., 0, :]

    def compute_jacobian(self, theta: FloatArray, x: FloatArray) -> FloatArray:
        return self._stack_results(self._compute_derivatives, self.parameter_count, theta, x).mT

    def compute_linear_basis(self, theta: FloatArray, x: FloatArray) -> FloatArray:
        """Return the predictions, then their derivatives by each of `linear_indices`, as rows."""
        return self._stack_results(self._compute_basis, 1 + len(self.linear_indices), theta, x)

    @cached_property
    def _compute_basis(self) -> CompiledFunction:
        derivatives = [self._derivatives[index] for index in self.linear_indices]
        return compile_arrays([*self.formula.outputs, *derivatives], self._argument_names)

    def _stack_results(
        self, function: CompiledFunction, count: int, theta: FloatArray, x: FloatArray
    ) -> FloatArray:
        parameters = theta if theta.ndim == 1 else np.moveaxis(theta, -1, 0)[..., None]
        inputs = [x[:, column] for column in self.input_columns.values()]
        results = np.empty((*theta.shape[:-1], count, len(x)))
        for index, result in enumerate(function(*parameters, *inputs)):
            results[..., index, :] = result
        return results
