"""A model and its loss as the functions of a script: f, gradient, hessian and jacobian."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gd_desktop.core.common.messages import tr
from gd_desktop.core.formula.expression import Expr, apply_op, make_symbol
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.formula_model import FormulaModel
from gd_desktop.core.objectives.losses import LOGISTIC, SOFTMAX
from gd_desktop.core.objectives.network import ACTIVATIONS, Network
from gd_desktop.document.export.python_printer import (
    create_identifiers,
    format_expression,
    format_function,
    format_statements,
    wrap_items,
)


class ModelText(NamedTuple):
    definitions: list[str]
    outputs: str
    backward: str
    """The gradient, from `delta`: the derivative of the loss by each output."""
    jacobian: str
    """The definition, if `definitions` does not hold it already."""


class LossText(NamedTuple):
    setup: str
    value: str
    delta: str
    hessian: str
    """For a model that is linear in θ."""


def iter_model_functions(fit: DataObjective, *, with_jacobian: bool) -> Iterator[str]:
    model = _format_model(fit)
    loss = _format_loss(fit, model.outputs)
    yield from model.definitions
    if with_jacobian:
        yield model.jacobian
        yield format_function("residuals(theta)", f"return y - {model.outputs}")
    yield format_function("f(theta, X=X, y=y)", loss.setup, f"return {loss.value}")
    yield format_function(
        "gradient(theta, X=X, y=y)",
        loss.setup,
        f"delta = {loss.delta}  # {tr('the derivative of the loss by each output')}",
        f"return {model.backward}",
    )


def format_exact_hessian(fit: DataObjective) -> str | None:
    """Return the body of `hessian`, or None if the app uses finite differences."""
    if not fit.model.is_linear or fit.loss.is_rooted:
        return None
    return _format_loss(fit, _format_model(fit).outputs).hessian


def _format_layers(network: Network) -> str:
    shapes = [layer.shape for layer in network.split_layers(np.empty(network.parameter_count))]
    return format_function(
        "layers(theta)",
        f"# {tr('A matrix for each layer, with a row for each unit.')}",
        f"shapes = {shapes}",
        "parts = np.split(theta, np.cumsum([units * inputs for units, inputs in shapes]))",
        "return [part.reshape(shape) for part, shape in zip(parts, shapes)]",
    )


def _format_model(fit: DataObjective) -> ModelText:
    model = fit.model
    if isinstance(model, FormulaModel):
        return _format_formula_model(model, fit.dataset.features)
    if isinstance(model, Network) and model.has_hidden_layers:
        return _format_network(model)
    if (outputs := model.layer_sizes[-1]) > 1:
        return ModelText([], f"X @ theta.reshape({outputs}, -1).T", "(delta.T @ X).ravel()", "")
    return ModelText([], "X @ theta", "X.T @ delta", "def jacobian(theta, X):\n    return X")


def _format_formula_model(model: FormulaModel, features: tuple[str, ...]) -> ModelText:
    formula = model.formula
    names = create_identifiers(formula.variables)
    preamble = [wrap_items("[", (names[name] for name in model.parameters), "] = theta")]
    preamble += [
        f"{names[name]} = X[:, {features.index(name) if name in features else 0}]"
        for name in formula.variables
        if name not in model.parameters
    ]
    lines, (output,) = format_statements(formula.outputs, names)
    predict = format_function("predict(theta, X)", *preamble, *lines, f"return {output}")
    derivatives_by_name = dict(zip(formula.variables, formula.jacobian[0], strict=True))
    roots = [derivatives_by_name[name] for name in model.parameters]
    lines, derivatives = format_statements(roots, names)
    jacobian = format_function(
        "jacobian(theta, X)",
        *preamble,
        *lines,
        wrap_items("derivatives = [", derivatives, "]"),
        "return np.column_stack([np.ones(len(X)) * column for column in derivatives])",
    )
    return ModelText([predict, jacobian], "predict(theta, X)", "jacobian(theta, X).T @ delta", "")


def _format_network(network: Network) -> ModelText:
    activation_code = format_expression(apply_op(network.activation, make_symbol("z")), {})
    derivative = ACTIVATIONS[network.activation].derivative(make_symbol("a"))  # type: ignore[arg-type]
    delta = apply_op("mul", Expr("symbol", name="(delta @ W)"), derivative)  # type: ignore[arg-type]
    delta_code = format_expression(delta, {})
    if network.has_bias:
        activation_code = f"np.column_stack([{activation_code}, np.ones(len(X))])"
        delta_code = f"({delta_code})[:, :-1]"
    is_single = network.layer_sizes[-1] == 1
    forward = format_function(
        "forward(theta, X)",
        f"# {tr('What goes into each layer, and then the outputs.')}",
        "*hidden, last = layers(theta)",
        "activations = [X]",
        "for W in hidden:",
        "    z = activations[-1] @ W.T",
        f"    activations.append({activation_code})",
        f"return activations + [activations[-1] @ last{'[0]' if is_single else '.T'}]",
    )
    backward = format_function(
        "backward(theta, X, delta)",
        f"# {tr('The chain rule, from the last layer to the first.')}",
        "delta = delta[:, None]" * is_single,
        "gradients = []",
        "for W, a in reversed(list(zip(layers(theta), forward(theta, X)))):",
        "    gradients.insert(0, (delta.T @ a).ravel())",
        f"    delta = {delta_code}",
        "return np.concatenate(gradients)",
    )
    jacobian = format_function(
        "jacobian(theta, X)",
        "return np.array([backward(theta, row[None], np.ones(1)) for row in X])",
    )
    definitions = [_format_layers(network), forward, backward]
    return ModelText(definitions, "forward(theta, X)[-1]", "backward(theta, X, delta)", jacobian)


def _format_loss(fit: DataObjective, outputs: str) -> LossText:
    loss = fit.loss
    if loss.sample_loss is LOGISTIC:
        return LossText(
            f"z = {outputs}",
            "np.mean(np.logaddexp(0, (1 - 2 * y) * z))",
            "(1 / (1 + np.exp(-z)) - y) / len(y)",
            f"p = 1 / (1 + np.exp(-({outputs})))\nreturn (X.T * p * (1 - p)) @ X / len(y)",
        )
    if loss.sample_loss is SOFTMAX:
        setup = f"z = {outputs}\nlog_p = z - np.logaddexp.reduce(z, axis=1, keepdims=True)"
        return LossText(
            setup,
            "-np.sum(y * log_p) / len(y)",
            "(np.exp(log_p) - y) / len(y)",
            f"{setup}\np = np.exp(log_p).T\nclasses = range(len(p))\n"
            "blocks = [[(X.T * p[j] * ((j == k) - p[k])) @ X for k in classes] for j in classes]\n"
            "return np.block(blocks) / len(y)",
        )
    divisor, factor = " / len(y)" * loss.is_averaged, "2 * " * (not loss.is_halved)
    value, delta = f"e @ e{divisor}{' / 2' * loss.is_halved}", f"-{factor}e{divisor}"
    if loss.is_rooted:
        value, delta = f"np.sqrt({value})", f"-e{divisor} / (f(theta, X, y) or 1)"
    return LossText(f"e = y - {outputs}", value, delta, f"return {factor}X.T @ X{divisor}")
