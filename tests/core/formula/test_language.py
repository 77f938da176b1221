from math import cos, exp, log, pi, sin, sqrt, tanh

import pytest

from gd_desktop.core.formula.codegen import compile_floats
from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.core.formula.formula import Constant, UndefinedConstantError, parse_formula

a, b, c = 0.7, -1.3, 2.1  # the values of the variables, in their sorted order
DATA = "x = [1, 2]; y = [3, 5]; "
MATRIX = "A = [[1, 2], [3, 4]]; v = [1, 2]; "
SSE = (b + a - 3) ** 2 + (2 * b + a - 5) ** 2  # at intercept a and slope b
RESIDUAL = (a + 2 * b - 1) ** 2 + (3 * a + 4 * b - 2) ** 2
QUADRATIC = a * a + 5 * a * b + 4 * b * b


def sigmoid(z):
    return 1 / (1 + exp(-z))


@pytest.mark.parametrize(
    ("text", "variables", "expected"),
    [
        ("f(x) = p x^2 + q; q = 2p\np = 3", "x", 3 * a * a + 6),
        ("f(x) = p x + q, where p = 2, q = 1", "x", 2 * a + 1),
        ("lr = 0.5; g(u) = u^2; lr g(x) g(2y)", "x y", 2 * a * a * b * b),
        ("h = σ(w)\n-log(h)", "w", -log(sigmoid(a))),
        ("f(x) = x^2\n + 3x\n - 1", "x", a * a + 3 * a - 1),
        ("σ = 2; σ(x + 1)", "x", 2 * (a + 1)),
        ("T = 2; x^T", "x", a * a),
        (r"J(\Theta) = \frac12 x^2_1 + {x_2\over3}.", "x1 x2", a * a / 2 + b / 3),
        (r"w^* = \arg\min_w (w - 1)^2", "w", (a - 1) ** 2),
        (r"\underset{x \in \mathbb{R}^2}{\operatorname{argmin}} \|x\|_1", "x1 x2", a - b),
        (r"{\displaystyle f(x,y)=\sqrt2 x+y.\quad }", "x y", sqrt(2) * a + b),
        ("Sin[PI x] + Sqrt[2]", "x", sin(pi * a) + sqrt(2)),
        ("f = lambda x, y: x if 0 < y < 1 or x > 5 else y", "x y", b),
        (r"\begin{cases} x & \text{for } x < 0, \\ 2x & x \ge 0 \end{cases}", "x", 2 * a),
        (DATA + r"h_\theta(x) = \theta_0 + \theta_1 x; J(\theta) = \frac{1}{2m}"
         r"\sum_{i=1}^m (h_\theta(x^{(i)}) - y^{(i)})^2", "theta0 theta1", SSE / 4),
        (DATA + r"m = 2; \sum_{i=0}^{m-1} (w x^{(i)} + b - y^{(i)})^2", "b w", SSE),
        (DATA + "손실 = Σ(yᵢ − (wxᵢ + b))²", "b w", SSE),
        (DATA + r"\hat{y}_i = wx_i + b; \sum_i (y_i - \hat y_i)^2", "b w", SSE),
        (DATA + "||y - wx - b||^2", "b w", SSE),
        (DATA + r"\sum_{i=1}^2 w_ix_i + 1", "w1 w2", a + 2 * b + 1),
        (r"f(\mathbf x) = \sum_{i=1}^{2} x_{i+1} x_i", "x1 x2 x3", a * b + b * c),
        (r"\prod_{i=1}^2 \cos(x_i)", "x1 x2", cos(a) * cos(b)),
        (MATRIX + "x^TAx", "x1 x2", QUADRATIC),
        (MATRIX + r"\sum_i\sum_j A_{ij}x_ix_j", "x1 x2", QUADRATIC),
        (MATRIX + "x.T @ A @ x + x[0] + x_2", "x1 x2", QUADRATIC + a + b),
        ("A = [1 2; 3 4]; x'*A*x", "x1 x2", QUADRATIC),
        (MATRIX + "‖Ax − v‖₂² + ‖x‖₁", "x1 x2", RESIDUAL + 2),
        (MATRIX + r"\lVert Ax-v\rVert^2_2 + \|x\|_\infty", "x1 x2", RESIDUAL + 1.3),
        (MATRIX + "def loss(w):\n    r = A.dot(w) - v  # residual\n    return np.mean(r**2)",
         "w1 w2", RESIDUAL / 2),
        (MATRIX + r"h = \tanh(Ax); v^Th", "x1 x2", tanh(a + 2 * b) + 2 * tanh(3 * a + 4 * b)),
        (MATRIX + "(x - v)·(x - v)", "x1 x2", (a - 1) ** 2 + (b - 2) ** 2),
        (MATRIX + r"\mathbf{w} \cdot v + b", "b w1 w2", a + b + 2 * c),
    ],
)  # fmt: skip
def test_notation_has_expected_variables_and_value(text, variables, expected):
    formula = parse_formula(text)
    assert formula.variables == tuple(variables.split())
    evaluate = compile_floats(formula.outputs, formula.variables)
    assert evaluate(*(a, b, c)[: len(formula.variables)])[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1/2 x^T A x - b^T x", "matrix A"),
        ("‖y − Xβ‖₂", "matrix X"),
        (MATRIX + "‖Ax - b‖", "length of b"),
        ("w^T x", "length of w, x"),
        ("Σ(y_i - w x_i)^2", "range of this sum"),
        (DATA + "Σ(yi - w xi)^2", "write x_i"),
        (DATA + "(y - wx)^2", "must be a scalar"),
        (DATA + "w x_3", "from 1 to 2, got 3"),
        (DATA + "w x y", "ambiguous"),
        (MATRIX + "np.sum(A*x)", "ambiguous"),
        (MATRIX + "x^T A^{-1} x", "inverses"),
        (MATRIX + "b = [1, 2, 3]; b^T A x", "1×3 and 2×2"),
        ("p = q + 1; q = 2p; p x", "p → q → p"),
        ("p = 1; p = 2; p x", "defined twice"),
        ("f(x) = x^2; g(x) = x^3", "several objectives"),
        ("x^2 s.t. x = 1", "constraint"),
        (r"\min_{x \ge 0} x^2", "constraint"),
        ("f(x) = x^2 (단, x > 0)", "constraint"),
        (r"\max_x -x^2", "ascent"),
        (r"\frac{d}{dx} x^2", "derivative"),
        ("h(x) - y", "no function"),
        (MATRIX + "x^T (A + λI) x", "length of I"),
        (DATA + "1/n Σ(y_i - w x_i)^2", "“n” must be a constant"),
        (DATA + "1/2m Σ_{i=1}^m (y_i - w x_i)^2", "ambiguous"),
        ("Σ_{i=1}^3 x_i^2 + x_i", "index of x_i"),
        ("x^2 (x > 0)", "constraint"),
        (r"\left|\left|x\right|\right|^2", "length of x"),
        ("wTx", "transpose"),
        ("σ(x - 1) + σ^2", "both"),
        (r"\begin{cases} x & x > 0 \\ -x & x < 0 \end{cases}", "do not cover"),
        (r"\sum_{i=1}^{1000000000} (x - i)^2", "10,000 operations"),
        (r"\sum_{i=1}^{200}\sum_{j=1}^{200} x", "10,000 operations"),
        (r"\sum_{i=1}^{51} x_i", "50 variables"),
        ("".join(f"p{n} = p{n + 1}; " for n in range(400)) + "p400 = x; p0", "nesting"),
    ],
)
def test_unsupported_notation_is_refused_with_its_cause(text, cause):
    with pytest.raises(FormulaError, match=cause) as caught:
        parse_formula(text)
    assert 0 <= caught.value.start < caught.value.end <= len(text)


def test_heading_names_the_undefined_constant():
    with pytest.raises(UndefinedConstantError) as caught:
        parse_formula("f(x) = a x^2")
    assert (caught.value.name, caught.value.start) == ("a", 7)


def test_constants_have_spans_and_intermediates_are_named():
    formula = parse_formula("γ = -½; q = 2γ; h = σ(q w); h^2")
    assert formula.constants == (Constant("γ", -0.5, 4, 6),)
    assert formula.intermediates == {"h": formula.outputs[0].args[0]}


def test_model_with_one_feature_has_vectors_of_length_one():
    assert parse_formula("w^T x + b", ["age"]).variables == ("age", "b", "w1")


def test_model_has_feature_vector_and_unrestricted_heading():
    assert parse_formula("f(x) = w^T x + b", ["age", "km"]).variables == (
        "age",
        "b",
        "km",
        "w1",
        "w2",
    )
