"""A run's loop as Python. The script holds it, and the Code tab shows it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from gd_desktop.core.common.row_sampler import MAX_PERMUTED_ROWS, SORT_KEY_BITS
from gd_desktop.core.formula.expression import Expr, apply_op, make_symbol, sort_topologically
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.lr_schedules import parse_schedule
from gd_desktop.document.explanation.step_explanation import trace_rule
from gd_desktop.document.export.python_printer import format_expression


class LineRole(Enum):
    POSITION = auto()
    GRADIENT = auto()
    TEST = auto()
    STOP = auto()
    MOVE = auto()


@dataclass(frozen=True)
class CodeLine:
    depth: int
    text: str
    role: LineRole | None = None
    displayed_variables: tuple[str, ...] = ()
    """The variables whose values belong beside this line."""

    def __str__(self) -> str:
        return "    " * self.depth + self.text


def iter_setup_lines(solver: Solver) -> Iterator[str]:
    """Yield the assignments of the hyperparameters and initial state, which precede the loop."""
    first, solver_config = solver.step_schedule.segments[0], solver.solver_config
    yield f"eps = {solver.criterion.eps!r}"
    yield f"{_get_lr_name(solver)} = {float(first.lr)!r}"
    yield from (f"{name} = {value!r}" for name, value in solver.hyperparameters.items())
    if solver.optimizer.elementwise:
        yield from (f"{name} = {value!r}" for name, value in solver.optimizer.initial_state.items())
    elif solver.optimizer.initial_state:
        yield "state = {}"
    if solver.step_schedule.is_stochastic:
        yield f"batch = {first.batch_size}"
        yield "remaining = []"
        if solver_config.shuffle:
            yield f"seed, epoch = {solver_config.seed}, 0"


def build_loop_lines(solver: Solver) -> list[CodeLine]:
    is_stochastic, is_traced = solver.step_schedule.is_stochastic, solver.optimizer.elementwise
    return [
        CodeLine(0, "for step in range(steps):", LineRole.POSITION, ("step", "theta")),
        *_iter_override_lines(solver),
        *(_iter_batch_gradient_lines if is_stochastic else _iter_gradient_lines)(solver),
        *_iter_schedule_lines(solver),
        *(_iter_traced_update_lines if is_traced else _iter_rule_call_lines)(solver),
    ]


def _is_scheduled(solver: Solver) -> bool:
    return solver.run_config.schedule.strip() != "constant"


def _get_lr_name(solver: Solver) -> str:
    return "base_lr" if _is_scheduled(solver) else "lr"


def _iter_override_lines(solver: Solver) -> Iterator[CodeLine]:
    for before, after in pairwise(solver.step_schedule.segments):
        changes = [f"{_get_lr_name(solver)} = {float(after.lr)!r}"] * (after.lr != before.lr)
        if after.batch_size != before.batch_size:
            is_full_batch = after.batch_size == solver.step_schedule.row_count
            changes += [f"batch = {after.batch_size}", *["remaining = []"] * is_full_batch]
        if changes:
            yield CodeLine(1, f"if step == {after.first_step}:")
            yield from (CodeLine(2, change) for change in changes)


def _iter_gradient_lines(solver: Solver) -> Iterator[CodeLine]:
    yield CodeLine(1, "g = gradient(theta)", LineRole.GRADIENT, ("g",))
    test = solver.criterion.format_as_python("g")
    yield CodeLine(1, f"if {test}:", LineRole.TEST, ("norm", "eps"))
    yield CodeLine(2, "break", LineRole.STOP)


def _iter_batch_gradient_lines(solver: Solver) -> Iterator[CodeLine]:
    yield CodeLine(1, "if len(remaining) == 0:", LineRole.TEST)
    test = solver.criterion.format_as_python("gradient(theta)")
    yield CodeLine(2, f"if {test}:", LineRole.TEST, ("norm", "eps"))
    yield CodeLine(3, "break", LineRole.STOP)
    if solver.solver_config.shuffle:
        yield CodeLine(2, "rng = np.random.RandomState([seed, epoch])")
        if solver.step_schedule.row_count > MAX_PERMUTED_ROWS:
            keys = f"rng.randint(2**{SORT_KEY_BITS}, size=len(y), dtype=np.int64)"
            yield CodeLine(2, f"keys = {keys}")
            yield CodeLine(2, 'remaining = np.argsort(keys, kind="stable")')
        else:
            yield CodeLine(2, "remaining = rng.permutation(len(y))")
        yield CodeLine(2, "epoch += 1")
    else:
        yield CodeLine(2, "remaining = np.arange(len(y))")
    yield CodeLine(
        1, "rows, remaining = np.split(remaining, [batch])", LineRole.GRADIENT, ("rows",)
    )
    yield CodeLine(1, "g = gradient(theta, X[rows], y[rows])", LineRole.GRADIENT, ("g",))


class _StepSymbol(Expr):
    def __floordiv__(self, other: float) -> Expr:
        return apply_op("floor", self / other)


def _iter_schedule_lines(solver: Solver) -> Iterator[CodeLine]:
    if _is_scheduled(solver):
        step = _StepSymbol("symbol", name="step")
        factor = parse_schedule(solver.run_config.schedule)(step, solver.step_schedule.step_limit)  # type: ignore[arg-type]
        text = format_expression(apply_op("mul", make_symbol("base_lr"), factor), {})  # type: ignore[arg-type]
        yield CodeLine(1, f"lr = {text}", LineRole.MOVE, ("lr",))


def _iter_traced_update_lines(solver: Solver) -> Iterator[CodeLine]:
    _, parts = trace_rule(solver.optimizer, solver.solver_config.ascend)
    if "t" in solver.optimizer.inputs:
        # np.where evaluates both branches, and Python numbers could raise in the unused one.
        has_branches = any(node.op == "where" for node in sort_topologically(parts.values()))
        t = "np.float64(step + 1)" if has_branches else "step + 1"
        yield CodeLine(1, f"t = {t}", LineRole.MOVE)
    names: dict[Expr, str] = {}
    for name, node in parts.items():
        yield CodeLine(1, f"{name} = {format_expression(node, names)}", LineRole.MOVE, (name,))
        names[node] = name


def _iter_rule_call_lines(solver: Solver) -> Iterator[CodeLine]:
    """Yield a call of the rule's template, which returns a direction and a step size."""
    optimizer, minus = solver.optimizer, "-" * solver.solver_config.ascend
    results, arguments = "d, size", ", ".join(["theta", f"{minus}g", "lr", *solver.hyperparameters])
    if optimizer.initial_state:
        results, arguments = f"{results}, state", f"{arguments}, **state"
    call = f"{results} = {optimizer.rule.__name__}({arguments})"
    yield CodeLine(1, call, LineRole.MOVE, ("d", "size"))
    yield CodeLine(1, "theta = theta + size * d", LineRole.MOVE, ("theta",))
