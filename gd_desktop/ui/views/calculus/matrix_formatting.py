"""Formats expressions and matrices for the equation panel."""

from collections.abc import Callable, Sequence

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.formula.expression import Expr
from gd_desktop.core.formula.printing import estimate_text_length, format_inline, format_latex
from gd_desktop.document.explanation.equations import can_typeset
from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.rendering.math_layout import Box, Grid, Group, Math, Text
from gd_desktop.ui.rendering.typesetting import TypesetMath, typeset_latex

MathContent = TypesetMath | str
MatrixCells = Sequence[Sequence[MathContent]]

# Limits, in characters or rows, that keep a matrix legible in the panel at 1280 × 720.
_MAX_NAME_LENGTH = 14
_MAX_MATRIX_SIZE = 4
_MAX_ROW_LENGTH = 96


def truncate_name(name: str) -> str:
    return name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + "…"


def typeset_expression(expr: Expr, max_length: int) -> MathContent | None:
    """Return `expr` typeset, or None above `max_length` characters. Slow: run on the worker."""
    if estimate_text_length(expr) > max_length:
        return None
    latex = format_latex(expr)
    return typeset_latex(latex, inline=True) if can_typeset(latex) else format_inline(expr)


def typeset_matrix(
    shape: tuple[int, int], get_entry: Callable[[int, int], tuple[Expr, str]]
) -> MatrixCells:
    """Return a typeset matrix. `get_entry(i, j)` gives an expression, and a name if it is long."""

    def typeset_cell(i: int, j: int) -> MathContent:
        expr, name = get_entry(i, j)
        return typeset_expression(expr, _MAX_ROW_LENGTH // min(shape[1], _MAX_MATRIX_SIZE)) or name

    return _build_cells(shape, typeset_cell)


def _build_cells(shape: Sequence[int], get_cell: Callable[[int, int], MathContent]) -> MatrixCells:
    """Return `get_cell(i, j)` for each entry. A large matrix is cut to its top left corner."""
    rows, columns = (size if size <= _MAX_MATRIX_SIZE else _MAX_MATRIX_SIZE - 1 for size in shape)
    is_wide, is_tall = columns < shape[1], rows < shape[0]
    cells = [[*(get_cell(i, j) for j in range(columns)), *"⋯" * is_wide] for i in range(rows)]
    return [*cells, list("⋮" * columns + "⋱" * is_wide)] if is_tall else cells


def build_matrix_equation(
    name: str, formulas: MatrixCells | None, values: FloatArray | None, digits: int, color: str
) -> list[Box]:
    """Return boxes for `name` = `formulas` = `values`, with identical matrices merged."""
    matrices = [formulas] if formulas else []
    if values is not None:
        numbers = _build_cells(values.shape, lambda i, j: format_number(values[i, j], digits))
        is_constant = [list(map(_get_cell_text, row)) for row in formulas or ()] == numbers
        matrices = [numbers] if is_constant else [*matrices, numbers]
    grids = (Grid([[Math(x, color) for x in row] for row in cells], color) for cells in matrices)
    return [Math(name, color), *(Group([Math("=", color), grid]) for grid in grids)]


def _get_cell_text(cell: MathContent) -> str:
    return cell if isinstance(cell, str) else cell.latex.replace("{-}", "−")


def build_labeled_value(label: str, value: str, color: str, theme: Theme) -> Box:
    return Group([Text(label, theme.muted), Math(f"{value}   ", color)])


def format_factor(value: float, digits: int) -> str:
    """Return `value` to `digits` significant digits, in parentheses if it is negative."""
    return f"({format_number(value, digits)})" if value < 0 else format_number(value, digits)
