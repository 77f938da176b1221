"""A run as a Python script that needs only NumPy, and ends at the same point."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.formula.expression import Expr
from gd_desktop.core.formula.stability import stabilize_graphs
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.objectives.losses import SOFTMAX
from gd_desktop.core.objectives.network import Network
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult, TerminationStatus
from gd_desktop.document.export.loop_codegen import build_loop_lines, iter_setup_lines
from gd_desktop.document.export.model_codegen import format_exact_hessian, iter_model_functions
from gd_desktop.document.export.overwrite import SCRIPT_DATA_SUFFIX
from gd_desktop.document.export.python_printer import (
    create_identifiers,
    format_array,
    format_function,
    format_statements,
    wrap_items,
)
from gd_desktop.document.io.atomic_write import write_atomically
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY

MAX_INLINE_NUMBERS = 2000  # a larger table would bury the code, so it gets a data file


def write_script(run: RunResult, path: Path) -> None:
    """Write the script of `run` to `path`. A large table goes in a data file beside it."""
    text, objective = generate_script(run), run.solver.objective
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, "utf-8")
        if isinstance(objective, DataObjective) and _has_data_file(objective):
            with write_atomically(path.with_suffix(SCRIPT_DATA_SUFFIX)) as data_path:
                np.save(data_path, _stack_columns(objective))


def generate_script(run: RunResult) -> str:
    """Return a script that repeats `run`. A rule that cannot be traced comes from a template."""
    solver, objective, optimizer = run.solver, run.solver.objective, run.solver.optimizer
    minus = "-" * solver.solver_config.ascend
    rule = "" if optimizer.elementwise else _render_template(optimizer.rule.__name__, minus)
    title = tr("{method}, exported from GD Desktop.", method=optimizer.title)
    header = [f"# {title}", "import numpy as np"]
    if isinstance(objective, DataObjective):
        if _has_data_file(objective):
            header.insert(1, "from pathlib import Path")
        functions = iter_model_functions(objective, with_jacobian="jacobian(" in rule)
        problem = ["\n".join(_iter_data_lines(objective)), *functions]
    else:
        assert isinstance(objective, FormulaObjective)
        value, gradient = stabilize_graphs(objective.formula.outputs), objective.formula.jacobian[0]
        problem = [
            _format_formula_function("f", objective, value, ""),
            _format_formula_function("gradient", objective, gradient, "])"),
        ]
    if "hessian(" in rule:
        problem.append(_format_hessian(solver))
    main = [
        "\n".join(_iter_setting_lines(run)),
        "\n".join(map(str, build_loop_lines(solver))),
        _format_output(solver),
    ]
    blocks = ["\n\n".join(header), *problem, rule, "\n\n".join(main)]
    return "\n\n\n".join(filter(None, blocks)) + "\n"


def _render_template(name: str, minus: str = "") -> str:
    """Return template `name`. `$minus` negates f for ascent; any other `$name` is a template."""
    path = RESOURCE_DIRECTORY / "script_templates" / f"{name}.py.tmpl"
    template = Template(path.read_text("utf-8").rstrip())
    keys = {*template.get_identifiers()} - {"minus"}
    return template.substitute({key: _render_template(key, minus) for key in keys}, minus=minus)


def _format_formula_function(
    name: str, function: FormulaObjective, roots: Sequence[Expr], closing: str
) -> str:
    """Return function `name`, which returns one root, or an array that ends with `closing`."""
    names = create_identifiers(function.variables)
    lines, results = format_statements(roots, names)
    unpack_line = wrap_items("[", names.values(), "] = theta")
    if len(names) > 1 and "\n" not in unpack_line:
        unpack_line = f"{', '.join(names.values())} = theta"
    result = (
        wrap_items("return np.array([", results, closing) if closing else f"return {results[0]}"
    )
    return format_function(f"{name}(theta)", unpack_line, *lines, result)


def _format_hessian(solver: Solver) -> str:
    objective, size = solver.objective, len(solver.start)
    if isinstance(objective, FormulaObjective):
        cells = [cell for row in objective.formula.hessian for cell in row]
        closing = f"], float).reshape({size}, {size})"
        return _format_formula_function("hessian", objective, cells, closing)
    assert isinstance(objective, DataObjective)
    body = format_exact_hessian(objective)
    return (
        format_function("hessian(theta)", body) if body else _render_template("approximate_hessian")
    )


def _stack_columns(fit: DataObjective) -> FloatArray:
    return np.column_stack([fit.dataset.x, fit.dataset.y])


def _has_data_file(fit: DataObjective) -> bool:
    return fit.dataset.x.size + fit.row_count > MAX_INLINE_NUMBERS


def _iter_data_lines(fit: DataObjective) -> Iterator[str]:
    dataset = fit.dataset
    yield wrap_items("columns = [", map(repr, (*dataset.features, dataset.target)), "]")
    if fit.classes:
        yield wrap_items("classes = [", map(repr, fit.classes), "]")
    if fit.held_out:
        yield f"# {tr('The held-out rows play no part in the descent, and are left out.')}"
    if _has_data_file(fit):
        yield f"data = np.load(Path(__file__).with_suffix({SCRIPT_DATA_SUFFIX!r}))"
    else:
        yield format_array("data", _stack_columns(fit))
    yield "X, y = data[:, :-1], data[:, -1]"
    if fit.loss.sample_loss is SOFTMAX:
        yield "y = np.eye(len(classes))[y.astype(int)]"
    if scaler := fit.standardizer:
        yield f"\n# {tr('Standardise, so that one lr suits every column.')}"
        yield from _iter_scaling_lines(fit, "X", dataset.x, scaler.x_mean, scaler.x_std)
        if not fit.classes:
            yield from _iter_scaling_lines(fit, "y", dataset.y, scaler.y_mean, scaler.y_std)
    if fit.model.has_bias:
        yield "X = np.column_stack([X, np.ones(len(X))])"


@np.errstate(all="ignore")
def _iter_scaling_lines(
    fit: DataObjective,
    name: str,
    raw: FloatArray,
    mean: FloatArray | float,
    std: FloatArray | float,
) -> Iterator[str]:
    # A constant column, or one too large to square, does not get its standard deviation.
    is_plain_std = np.allclose(raw.std(axis=0), std, rtol=1e-13, atol=0)
    axis = "axis=0" if raw.ndim > 1 else ""
    for statistic, value in (("mean", mean), ("std", std)):
        if statistic == "std" or fit.model.has_bias:
            literal = f"np.array({np.asarray(value).tolist()!r})"
            code = f"{name}.{statistic}({axis})" if is_plain_std else literal
            yield f"{name}_{statistic} = {code}"
    yield f"{name} = {f'({name} - {name}_mean)' if fit.model.has_bias else name} / {name}_std"


def _iter_setting_lines(run: RunResult) -> Iterator[str]:
    solver, fit, seed = run.solver, run.solver.objective, run.solver.solver_config.seed
    if not isinstance(fit, DataObjective):
        if tuple(create_identifiers(fit.variables).values()) != tuple(fit.variables):
            yield wrap_items("variables = [", map(repr, fit.variables), "]")
        yield format_array("theta", solver.start)
    elif fit.is_network and np.array_equal(solver.start, fit.choose_default_start(seed)):
        assert isinstance(fit.model, Network)
        yield from _iter_random_start_lines(fit.model, solver.start, seed)
    else:
        if fit.standardizer:
            yield f"# {tr('The start, in standardised units.')}"
        yield format_array("theta", solver.start)
    if run.stop is TerminationStatus.DIVERGED:
        yield f"steps = {run.steps}  # {tr('The run diverges, so it is stopped here.')}"
    elif run.stop is TerminationStatus.UNDEFINED:
        yield f"steps = {run.steps}  # {tr('The next step would land where f is undefined.')}"
    else:
        yield f"steps = {solver.step_schedule.step_limit}"
    yield from iter_setup_lines(solver)


def _iter_random_start_lines(network: Network, start: FloatArray, seed: int) -> Iterator[str]:
    yield f"theta = np.random.RandomState({seed}).normal(size={len(start)})"
    yield "for W in layers(theta):\n    W /= np.sqrt(W.shape[1])"
    comment = tr("These units would start dead.")
    for depth, change in enumerate(network.split_layers(start - network.initialize_weights(seed))):
        if units := np.flatnonzero(change.any(axis=1)).tolist():
            yield f"layers(theta)[{depth}][{units}] *= -1  # {comment}"


def _format_output(solver: Solver) -> str:
    fit, lines = solver.objective, []
    if isinstance(fit, DataObjective) and fit.standardizer and fit.model.layer_sizes:
        lines.append(f"# {tr('Back to the units of the file.')}")
        first, last = "theta", "theta"
        if fit.is_network:
            first, last = "first", "last"
            lines.append("first, *_, last = layers(theta)")
        elif fit.classes and fit.model.layer_sizes[-1] > 1:
            first = "W"
            lines.append("W = theta.reshape(len(classes), -1)")
        row_slice = "" if first == "theta" else ":, "
        if fit.model.has_bias:
            lines.append(f"{first}[{row_slice}:-1] /= X_std")
            lines.append(f"{first}[{row_slice}-1] -= {first}[{row_slice}:-1] @ X_mean")
        else:
            lines.append(f"{first} /= X_std")
        if not fit.classes:
            lines.append(f"{last} *= y_std")
            lines += [f"{last}[{row_slice}-1] += y_mean"] * fit.model.has_bias
    return "\n".join([*lines, "print(theta.tolist())"])
