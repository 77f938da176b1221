from gd_desktop.document.explanation.equations import build_equations
from gd_desktop.document.model.evaluation import prepare_problem
from gd_desktop.document.model.problem import FormulaProblem


def test_matrix_formula_is_shown_as_written_with_its_variables():
    problem = prepare_problem(FormulaProblem("A = [[2, 1], [1, 3]]; x^T A x"))
    objective, definition, gradient = build_equations(problem)
    assert objective.latex == r"f(x_{1}, x_{2}) = {x}^{\top}\,A\,x"
    assert definition.latex.startswith(r"A = \begin{bmatrix}")
    assert gradient.is_gradient
