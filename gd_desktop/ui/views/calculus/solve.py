"""Shows the solutions of ∇f = 0: exact where a closed form is found, and numerical otherwise."""

import re
from contextlib import suppress
from functools import lru_cache

import numpy as np

from gd_desktop.core.calculus.solutions import Solution, find_numerical_solutions, merge_solutions
from gd_desktop.core.calculus.symbolic_result import ExactResult, SymbolicPoint
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import create_plural_message, tr
from gd_desktop.core.common.number_format import format_number, format_vector
from gd_desktop.core.formula.latex_names import format_latex_name
from gd_desktop.core.formula.symbolic_derivative import differentiate_and_simplify
from gd_desktop.core.sampling.view_bounds import compute_bounding_box
from gd_desktop.document.explanation.equations import can_typeset
from gd_desktop.document.model.evaluation import PreparedProblem
from gd_desktop.document.model.solver_process import solve_with_timeout
from gd_desktop.ui.rendering.math_layout import Box, Grid, Group, Marker, Math, Paragraph, Text
from gd_desktop.ui.rendering.typesetting import typeset_latex
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers
from gd_desktop.ui.views.base.run_layers import LastResultCache
from gd_desktop.ui.views.calculus.base import CalculusPlotView, bind_job, get_digits
from gd_desktop.ui.views.calculus.critical_points import (
    add_solution_markers,
    get_legend_entry,
    get_visible_bounds,
    project_solutions,
)
from gd_desktop.ui.views.calculus.matrix_formatting import (
    MathContent,
    truncate_name,
    typeset_expression,
)
from gd_desktop.ui.workers.worker import Job, JobPriority

_MAX_EQUATIONS, _MAX_LISTED_SOLUTIONS = 3, 5  # what fits in the equation panel
_MAX_EQUATION_LENGTH, _MAX_LATEX_LENGTH = 90, 150
_MAX_FRAMED_DISTANCE = 3  # in plot widths; including a farther point shrinks the runs to a dot
# The radical form of a cubic's real roots can contain i, which would confuse a student.
_IMAGINARY = re.compile(r"(?<![A-Za-z\\])i(?![A-Za-z])")

_SolutionList = tuple[list[Solution], dict[SymbolicPoint, MathContent]]
_NO_SOLUTIONS: _SolutionList = ([], {})


class SolveView(CalculusPlotView):
    max_panel_fraction = 0.46

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._request_equations = bind_job(self.create_job(JobPriority.TEXT), _typeset_equations)
        self._request_list = bind_job(self.create_job(JobPriority.TEXT), _list_solutions)
        priority = JobPriority.BACKGROUND
        self._request_numerical = bind_job(self.create_job(priority), find_numerical_solutions)
        # This job waits seconds for a subprocess, which would block the main worker.
        exact_job: Job[tuple[ExactResult | None]] = Job(self, session.file_worker, priority)
        exact_job.result_ready.connect(self.refresh)
        self._request_exact = bind_job(exact_job, _solve_exactly)
        self._bounds_cache = LastResultCache()

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        problem, theme = frame.prepared_problem, frame.theme
        equations = self._request_equations(problem) or []
        header = [Group([Math(part, theme.gradient) for part in parts]) for parts in equations]
        if not frame.is_result_visible(frame.run):
            note = tr("The solutions are hidden until the run ends.")
            self.show_equations(frame, [header, [Text(note, theme.muted)]])
            return
        if is_in_view := problem.variable_count <= 2:
            low, high = get_visible_bounds(frame, self.plot)
        else:
            low, high = self._bounds_cache.get_or_compute(compute_bounding_box, frame.runs)
        numerical = self._request_numerical(problem.objective, low, high)
        # The solver subprocess starts last, so that it does not delay the first frames.
        exact_result = None if numerical is None else self._request_exact(problem)
        exact = exact_result[0] if exact_result else None
        listing = self._request_list(problem, numerical or [], exact, high - low)
        solutions, closed_forms = listing or _NO_SOLUTIONS
        # With over two variables the points lie off the plane, so only the best is marked.
        marked = solutions if is_in_view else solutions[:1]
        add_solution_markers(marked, self.base_view, theme, layers)
        if is_in_view and exact and exact.is_complete:
            self._include_solutions(frame, [solution for solution in solutions if solution.exact])
        families = [form for point, form in closed_forms.items() if point.point is None]
        family_note = Text(tr("a family of exact solutions"), theme.muted)
        paragraphs: list[Paragraph] = [[Math(form, theme.text), family_note] for form in families]
        listed = solutions[: _MAX_LISTED_SOLUTIONS - 3 * bool(families)]
        if rows := [_build_solution_row(frame, solution, closed_forms) for solution in listed]:
            paragraphs.append([Grid(rows)])
        notes = [_get_status_text(frame, exact, bool(exact_result))]
        if unlisted_count := len(solutions) - len(listed):
            message = create_plural_message(
                "{n} more is not listed.", "{n} more are not listed.", unlisted_count
            )
            notes.insert(0, str(message))
        if numerical == [] and not solutions:
            notes.append(tr("The numerical search found no point here where ∇f = 0."))
        self.show_equations(frame, [header, *paragraphs, [Text(" ".join(notes), theme.muted)]])

    def _include_solutions(self, frame: FrameState, solutions: list[Solution]) -> None:
        """Expand the region to include those `solutions` within `_MAX_FRAMED_DISTANCE`."""
        if solutions:
            points, bounds = project_solutions(solutions, self.base_view), self.plot.bounds
            distances = np.abs(points - (bounds.low + bounds.high) / 2) / (bounds.high - bounds.low)
            self.expand_bounds(frame, points[(distances < _MAX_FRAMED_DISTANCE).all(axis=1)], 0.2)


_solve_cached = lru_cache(maxsize=16)(solve_with_timeout)


def _solve_exactly(problem: PreparedProblem) -> tuple[ExactResult | None]:
    """Return the exact answer in a 1-tuple, so that "none found" differs from "pending"."""
    return (_solve_cached(problem.function.formula.text) if problem.function else None,)


def _typeset_equations(problem: PreparedProblem) -> list[tuple[MathContent, ...]]:
    if not (function := problem.function):
        is_linear = problem.fit and problem.fit.is_linear_regression
        return [("∇f = 0  ⇔  X^{T}X β = X^{T}y" if is_linear else "∇f = 0",)]
    names = function.variables
    equations: list[tuple[MathContent, ...]] = []
    for name in names[:_MAX_EQUATIONS]:
        left = f"∂f/∂{truncate_name(name)}" if len(names) > 1 else f"f′({truncate_name(name)})"
        derivative = differentiate_and_simplify(function.formula.outputs[0], name)
        right = typeset_expression(derivative, _MAX_EQUATION_LENGTH)
        equations.append((f"{left} =", right, "= 0    ") if right else (f"{left} = 0    ",))
    return equations + [("⋯",)] * (len(names) > _MAX_EQUATIONS)


def _list_solutions(
    problem: PreparedProblem,
    numerical: list[Solution],
    exact: ExactResult | None,
    width: FloatArray,
) -> _SolutionList:
    solutions = merge_solutions(problem.objective, numerical, exact, width)
    points = [solution.exact for solution in solutions[:_MAX_LISTED_SOLUTIONS] if solution.exact]
    points += [point for point in (exact.points if exact else ()) if point.point is None][:2]
    closed_forms: dict[SymbolicPoint, MathContent] = {}
    for point in points:
        latex = _format_latex_tuple(point.latex)
        if point.point is None:
            names = tuple(map(format_latex_name, problem.objective.variables))
            latex = f"{_format_latex_tuple(names)} = {latex}"
        if len(latex) <= _MAX_LATEX_LENGTH and can_typeset(latex) and not _IMAGINARY.search(latex):
            with suppress(Exception):  # ziamath does not support all the LaTeX that SymPy writes
                closed_forms[point] = typeset_latex(latex, inline=True)
    return solutions, closed_forms


def _format_latex_tuple(parts: tuple[str, ...]) -> str:
    signed = [f"{{-}}{part[1:]}" if part.startswith("-") else part for part in parts]
    return signed[0] if len(parts) == 1 else r"\left(" + r",\ ".join(signed) + r"\right)"


def _build_solution_row(
    frame: FrameState, solution: Solution, closed_forms: dict[SymbolicPoint, MathContent]
) -> list[Box]:
    theme, digits, fit = frame.theme, get_digits(frame), frame.prepared_problem.fit
    entry = get_legend_entry(solution.kind, theme)
    coordinates = format_vector(solution.point, digits, 3)
    location: Box = Math(coordinates, theme.text)
    if solution.exact and not np.array_equal(solution.point, solution.point.round()):
        location = Math(f"≈ {coordinates}", theme.text)
        if solution.exact in closed_forms:
            location = Group([Math(closed_forms[solution.exact], theme.text), location])
    optimality = ""
    if solution.is_global:
        optimality = tr("global, proved")
    elif solution.is_lowest:
        optimality = tr("lowest found")
    is_exact = solution.exact or (fit and fit.has_exact_solution)
    return [
        Group([Marker(int(entry.symbol), entry.color), Text(entry.text, theme.text)]),
        location,
        Math(f"f = {format_number(solution.value, digits)}", theme.text),
        Text(tr("exact") if is_exact else tr("numerical"), theme.muted),
        Text(optimality, theme.good),
    ]


def _get_status_text(frame: FrameState, exact: ExactResult | None, is_exact_finished: bool) -> str:
    if fit := frame.prepared_problem.fit:
        if fit.has_exact_solution:
            return tr("The pseudo-inverse solves these equations.")
        return tr("This model is solved numerically.")
    if not is_exact_finished:
        return tr("Looking for exact solutions…")
    if exact and exact.is_complete:
        return tr("Every solution has been found.") if exact.points else tr("There is no solution.")
    if exact and exact.points:
        return tr("There may be other solutions.")
    return tr("No closed form was found.")
