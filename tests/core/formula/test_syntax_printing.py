import pytest

from gd_desktop.core.formula.formula import parse_formula
from gd_desktop.core.formula.syntax_printing import format_definition, format_syntax, is_structured


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A = [[2, 1], [1, 3]]; 1/2 x^T A x", r"\frac{1}{2}\,{x}^{\top}\,A\,x"),
        ("c = [1, 2]; ‖w - c‖₁", r"\left\|w - c\right\|_{1}"),
        ("Σ_{i=1}^3 (x_i - i)^2", r"\sum_{i=1}^{3} {\left(x_{i} - i\right)}^{2}"),
    ],
)
def test_objective_is_formatted_as_written(text, expected):
    statements = parse_formula(text).statements
    assert is_structured(statements)
    assert format_syntax(statements[0].body) == expected


def test_matrix_definition_is_formatted_as_a_matrix():
    definition = parse_formula("A = [[2, 1], [1, 3]]; x^T A x").statements[1]
    assert format_definition(definition) == r"A = \begin{bmatrix}2 & 1 \\ 1 & 3\end{bmatrix}"
