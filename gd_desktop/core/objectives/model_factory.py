"""Composes a `DataObjective` from a dataset and a `ModelConfig`."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.core.common.row_sampler import RowSampler
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.core.objectives.formula_model import FormulaModel
from gd_desktop.core.objectives.formula_model_start import choose_formula_start
from gd_desktop.core.objectives.losses import CROSS_ENTROPY, REGRESSION_LOSSES, TWO_CLASS_ENTROPY
from gd_desktop.core.objectives.model import Model
from gd_desktop.core.objectives.network import ACTIVATIONS, Network
from gd_desktop.core.objectives.standardization import FeatureTransform, Standardizer

MODELS = {
    "linear": Message("Linear regression"),
    "logistic": Message("Logistic regression"),
    "perceptron": Message("Perceptron"),
    "mlp": Message("Neural network"),
}
MAX_CLASSES = 100
MAX_PARAMETERS = 50_000
_MAX_NUMBERED_CLASSES = 10


@dataclass(frozen=True)
class ModelConfig:
    """`name` is one of `MODELS`, a formula, or None to choose by the type of the target."""

    name: str | None = None
    loss: str = "mse"
    standardize: bool = True
    intercept: bool = True
    hidden: tuple[int, ...] = (8,)
    activation: str = "tanh"
    held_out: float = 0.0

    @property
    def is_built_in(self) -> bool:
        return self.name is None or self.name in MODELS

    @property
    def adds_intercept(self) -> bool:
        """Whether the model needs no column of ones. A formula writes its own intercept."""
        return self.intercept or not self.is_built_in

    def resolve_name(self, dataset: Dataset) -> str:
        default_name = "perceptron" if dataset.classes else "linear"
        return default_name if self.name is None else self.name


def build_data_objective(dataset: Dataset, config: ModelConfig = ModelConfig()) -> DataObjective:
    _validate_config(config)
    name = config.resolve_name(dataset)
    classes, y = _encode_classes(dataset, name)
    dataset = replace(dataset, y=y, classes=classes)
    train_rows, held_out_rows = split_rows(len(y), config.held_out)
    loss = REGRESSION_LOSSES[config.loss]
    if classes:
        loss = TWO_CLASS_ENTROPY if name == "logistic" else CROSS_ENTROPY

    model: Model
    standardizer = None
    if name in MODELS:
        outputs = len(classes) if loss is CROSS_ENTROPY else 1
        hidden = config.hidden if name == "mlp" else ()
        sizes = (len(dataset.features), *hidden, outputs)
        model = Network(sizes, config.intercept, config.activation)
        variables = _build_parameter_names(model, dataset)
        initializer = partial(_choose_network_start, model)
        if config.standardize:
            target = None if classes else y[train_rows]
            standardizer = Standardizer.from_data(model, dataset.x[train_rows], target)
            y = (y - standardizer.y_mean) / standardizer.y_std
    else:
        model = FormulaModel(name, dataset.features)
        variables, initializer = model.parameters, partial(choose_formula_start, model)

    transform = FeatureTransform(standardizer, model.has_bias)
    x = transform.build_design_matrix(dataset.x)
    fit = DataObjective(dataset, transform, model, loss, initializer, variables, x, y)
    if isinstance(train_rows, slice):
        return fit
    return replace(fit.select_rows(train_rows), held_out=fit.select_rows(held_out_rows))


def _choose_network_start(network: Network, fit: DataObjective, seed: int) -> FloatArray:
    if network.is_linear:
        return fit.from_file_units(np.zeros(network.parameter_count))
    return network.flip_inactive_relus(network.initialize_weights(seed), fit.x[fit.sample_rows])


def _validate_config(config: ModelConfig) -> None:
    for option, name, choices in (
        (Message("loss"), config.loss, REGRESSION_LOSSES),
        (Message("activation"), config.activation, ACTIVATIONS),
    ):
        if name not in choices:
            raise Refusal(
                "There is no {option} “{name}”. Choose from: {names}.",
                option=option,
                name=name,
                names=", ".join(choices),
            )
    if not 0 < len(config.hidden) <= 10 or min(config.hidden) < 1:
        raise Refusal(
            "hidden must list 1 to 10 layers of at least one unit, as in 8,8, got “{value}”.",
            value=",".join(map(str, config.hidden[:11])),
        )
    if not 0 <= config.held_out <= 0.9:
        value = config.held_out
        raise Refusal("The held-out fraction must be from 0 to 0.9, got {value}.", value=value)


def split_rows(row_count: int, fraction: float) -> tuple[slice | np.ndarray, np.ndarray]:
    """Return the training and held-out row indices, with `fraction` of `row_count` held out."""
    count = min(round(row_count * fraction), row_count - 1)
    if not count:
        return slice(None), np.arange(0)
    order = RowSampler(row_count).permute_rows(0)
    return np.sort(order[count:]), np.sort(order[:count])


def _encode_classes(dataset: Dataset, model: str) -> tuple[tuple[str, ...], FloatArray]:
    """Return the class labels of `dataset` (none if `model` regresses) and the encoded target."""
    classes, y = dataset.classes, dataset.y
    if model not in ("logistic", "perceptron", "mlp"):
        if classes:
            raise Refusal(
                "The target “{target}” is text, so it needs the logistic, perceptron or mlp model.",
                target=dataset.target,
            )
        return (), y
    count = len(classes)
    if not classes:
        numbers, indices = np.unique(y, return_inverse=True)
        count = len(numbers)
        if model == "mlp" and (not 1 < count <= _MAX_NUMBERED_CLASSES or np.any(numbers % 1)):
            return (), y
        classes = tuple(f"{number:.15g}" for number in numbers[:MAX_CLASSES])
        y = indices.astype(float)
    max_count = 2 if model == "logistic" else MAX_CLASSES
    if not 2 <= count <= max_count:
        raise Refusal(
            "The {model} model needs {expected} classes, but “{target}” has {count}.",
            model=model,
            expected=2 if max_count == 2 else f"2–{max_count}",
            target=dataset.target,
            count=count,
        )
    return classes, y


def _build_parameter_names(network: Network, dataset: Dataset) -> tuple[str, ...]:
    if network.parameter_count > MAX_PARAMETERS:
        raise Refusal(
            "This network has {count:,} parameters, and the limit is {max_count:,}.",
            count=network.parameter_count,
            max_count=MAX_PARAMETERS,
        )
    if not network.has_multiple_units:
        return dataset.features + ("intercept",) * network.has_bias
    hidden = [
        tuple(f"h{depth}.{unit + 1}" for unit in range(size))
        for depth, size in enumerate(network.layer_sizes[1:-1], start=1)
    ]
    units = [dataset.features, *hidden, dataset.classes or (dataset.target,)]
    return tuple(
        f"{source}→{unit}"
        for sources, layer in pairwise(units)
        for unit in layer
        for source in sources + ("bias",) * network.has_bias
    )
