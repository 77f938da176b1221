"""A problem's equations, for display."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.formula.expression import Expr
from gd_desktop.core.formula.latex_names import format_latex_name
from gd_desktop.core.formula.printing import estimate_text_length, format_inline, format_latex
from gd_desktop.core.formula.syntax import Definition
from gd_desktop.core.formula.syntax_printing import format_definition, format_syntax, is_structured
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.formula_model import FormulaModel
from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.objectives.losses import LOGISTIC
from gd_desktop.core.objectives.network import Network
from gd_desktop.document.model.evaluation import PreparedProblem

_MAX_TYPESET_LENGTH = 260  # characters; a longer formula is slow to typeset and unreadable
_MAX_TEXT_LENGTH = 400  # characters; more than a wide window can show
_MAX_LATEX_LENGTH = 600  # characters; _MAX_TYPESET_LENGTH with its markup
_MAX_DEFINITIONS = 8  # more than a wide window can show
_MISSING_GLYPHS = re.compile(r"[\u1100-\u11ff\u2e80-\uffff]")


@dataclass(frozen=True)
class Equation:
    """`text` is one line for Qt to draw, where `latex` is too long or holds Hangul."""

    latex: str = ""
    text: str = ""
    is_gradient: bool = False


def build_equations(prepared_problem: PreparedProblem) -> list[Equation]:
    if prepared_problem.fit:
        return _build_model_equations(prepared_problem.fit)
    if formula := prepared_problem.vector_formula:
        # f comes first, so that a long F cannot push it out of view.
        vector = _build_equation(_format_call("F", formula.variables), formula.outputs)
        return [Equation(r"f = \frac{1}{2} \|F\|^2"), vector]
    assert prepared_problem.function
    return _build_function_equations(prepared_problem.function)


def _build_equation(
    left: tuple[str, str], parts: Sequence[Expr], is_gradient: bool = False
) -> Equation:
    """Return `left` (as LaTeX and as text) = `parts`, which form a vector if there are several."""
    sizes = list(map(estimate_text_length, parts))
    if sum(sizes) <= _MAX_TYPESET_LENGTH:
        right = r",\ \ ".join(map(format_latex, parts))
        latex = f"{left[0]} = " + (right if len(parts) == 1 else rf"\left({right}\right)")
        if can_typeset(latex):
            return Equation(latex, is_gradient=is_gradient)
    texts = [
        format_inline(part) if size < 2e4 else "…" for part, size in zip(parts, sizes, strict=True)
    ]
    right = texts[0] if len(parts) == 1 else f"({', '.join(texts)})"
    text = f"{left[1]} = {right}"
    ellipsis = "…" * (len(text) > _MAX_TEXT_LENGTH)
    return Equation("", text[:_MAX_TEXT_LENGTH] + ellipsis, is_gradient)


def _build_written_equations(left: str, statements: Sequence[Definition]) -> list[Equation]:
    """Return `left` = the objective, then its definitions, with matrices and sums as written.

    The list is empty if the expanded formula says the same, or the objective cannot be typeset.
    """
    if not is_structured(statements):
        return []
    objective, *definitions = statements
    lines = [
        f"{left} = {format_syntax(objective.body)}",
        *map(format_definition, definitions[:_MAX_DEFINITIONS]),
    ]
    is_typeset = [len(line) <= _MAX_LATEX_LENGTH and can_typeset(line) for line in lines]
    return [Equation(line) for line in compress(lines, is_typeset)] if is_typeset[0] else []


def can_typeset(latex: str) -> bool:
    return not _MISSING_GLYPHS.search(latex)


def _format_call(letter: str, names: Sequence[str]) -> tuple[str, str]:
    """Return `letter`(`names`), in LaTeX and as text."""
    names = names if len(names) <= 5 else (*names[:2], "…", names[-1])
    return f"{letter}({', '.join(map(format_latex_name, names))})", f"{letter}({', '.join(names)})"


def _build_function_equations(function: FormulaObjective) -> list[Equation]:
    # SymPy is slow to import, so it is loaded on first use.
    from gd_desktop.core.formula.symbolic_derivative import differentiate_and_simplify

    names, expression = function.variables, function.formula.outputs[0]
    heading = _format_call("f", names)
    equations = _build_written_equations(heading[0], function.formula.statements) or [
        _build_equation(heading, [expression])
    ]
    if estimate_text_length(expression) <= _MAX_TYPESET_LENGTH:
        derivatives = []
        for name in names:
            check_cancelled()
            derivatives.append(differentiate_and_simplify(expression, name))
        prime = _format_call(r"f^\prime", names)[0], "f′"
        left = prime if len(names) == 1 else (r"\nabla f", "∇f")
        equations.append(_build_equation(left, derivatives, is_gradient=True))
    return equations


def _build_model_equations(fit: DataObjective) -> list[Equation]:
    model, loss = fit.model, fit.loss
    if isinstance(model, FormulaModel):
        equations = _build_written_equations(r"\hat y", model.formula.statements) or [
            _build_equation((r"\hat y", "ŷ"), model.formula.outputs)
        ]
        equations.append(Equation(r"e = y - \hat y"))
    elif fit.is_linear_regression:
        equations = [Equation(r"e = y - X\beta")]
    elif loss.sample_loss is LOGISTIC:
        equations = [Equation(r"p = \sigma(X\theta)")]
    else:
        assert isinstance(model, Network)
        equations = [Equation(_format_network(model, is_classifier=bool(fit.classes)))]
    equations.append(Equation(f"f = {loss.latex}"))
    if model.is_linear and loss.gradient_latex:
        equations.append(Equation(rf"\nabla f = {loss.gradient_latex}", is_gradient=True))
    return equations


def _format_network(network: Network, is_classifier: bool) -> str:
    latex, depth = "x", len(network.layer_sizes) - 1
    for layer in range(1, depth + 1):
        index = f"_{{{layer}}}" if depth > 1 else ""
        latex = f"W{index} {latex}" + (f" + b{index}" if network.has_bias else "")
        if layer < depth:
            latex = rf"\,\text{{{network.activation}}}({latex})"
    return rf"p = \text{{softmax}}({latex})" if is_classifier else rf"e = y - ({latex})"
