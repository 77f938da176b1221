"""Entry points for scripts and notebooks.

>>> run = descend("x^2 + 5y^2", start=[3, 1], lr=0.1)
>>> run.stop.value, run.steps
('converged', 70)
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gd_desktop.core.analysis.lr_selection import choose_lr
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives import model_factory
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.solver.config import RunConfig, SolverConfig
from gd_desktop.core.solver.executor import RunExecutor, validate_start
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult


def fit(x: ArrayLike, y: ArrayLike, model: str | None = None, **options: Any) -> DataObjective:
    """Return the loss of `model` on `x` and `y`. `options` are fields of `ModelConfig`."""
    rows, cells = _to_float_array(x, "x"), np.array(y, dtype=object).ravel()
    rows = rows[:, None] if rows.ndim == 1 else rows
    classes = tuple(sorted({cell for cell in cells if isinstance(cell, str)}))
    indices = {label: index for index, label in enumerate(classes)}
    targets = _to_float_array(
        [indices.get(cell, np.nan) for cell in cells] if classes else cells, "y"
    )
    if rows.ndim != 2 or not rows.size or len(rows) != len(targets):
        raise Refusal(
            "x needs one row for each value of y, but their shapes are {x} and {y}.",
            x=rows.shape,
            y=np.shape(y),
        )
    is_finite = np.isfinite(rows).all(axis=1) & np.isfinite(targets)
    if not is_finite.all():
        raise Refusal("Row {row} holds NaN or infinity.", row=int(is_finite.argmin()))
    feature_count = rows.shape[1]
    default_names = (
        ("x",) if feature_count == 1 else tuple(f"x{k + 1}" for k in range(feature_count))
    )
    features = tuple(map(str, getattr(x, "columns", default_names)))
    dataset = Dataset(rows, targets, features, "y", classes)
    return model_factory.build_data_objective(dataset, model_factory.ModelConfig(model, **options))


def _to_float_array(values: ArrayLike, name: str) -> FloatArray:
    try:
        return np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise Refusal(
            "{name} must hold only numbers: {reason}", name=name, reason=str(error)
        ) from error


def descend(
    objective: Objective | str,
    start: ArrayLike | None = None,
    method: str = "gd",
    lr: float | None = None,
    *,
    batch: int | None = None,
    schedule: str = "constant",
    **options: Any,
) -> RunResult:
    """Return the finished run. `options` are `SolverConfig` fields or hyperparameters."""
    if isinstance(objective, str):
        objective = FormulaObjective(objective)
    shared_names = options.keys() & {field.name for field in fields(SolverConfig)}
    solver_config = SolverConfig(**{name: options.pop(name) for name in shared_names})
    run_config = RunConfig(method, lr, tuple(options.items()), batch, schedule)
    if start is None:
        theta = objective.choose_default_start(solver_config.seed)
    else:
        theta = validate_start(objective, np.ravel(start))
    if lr is None:
        run_config = replace(run_config, lr=choose_lr(objective, theta, run_config, solver_config))
    return RunExecutor(Solver(objective, theta, run_config, solver_config)).run_to_end()
