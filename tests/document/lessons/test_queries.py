"""Lesson queries, checked against hand-computed values."""

import pytest

from gd_desktop.document.lessons.expressions import evaluate_claim
from gd_desktop.document.lessons.markup import Span, SpanStyle, fill_placeholders
from gd_desktop.document.lessons.queries import EvaluationContext
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.overrides import ExperimentOverrides

BOWL = ExperimentOverrides(function="x^2 + 3y^2", start=(2, 1), lrs=(0.1, 0.5), eps=1e-3).apply_to(
    None
)
CLAIMS = {
    "bowl": [
        "start == (2, 1) and parameters == runs == 2 and lr(run=2) == 0.5 and eps == 0.001",
        "near(point(step=1), (1.6, 0.4)) and near(move(step=0), (-0.4, -0.6))",
        "value(step=0) == 7 and value((1, 0), step=0) == 12 and gradient(at=(1, 2)) == (2, 12)",
        "near(norm(step=0), sqrt(52)) and lowest(step=0) == highest == 7 and jitter(3) < 0.01",
        "stop == 'converged' and finding(run=2) == 'diverged' and kind == 'minimum'",
        "hessian == ((2, 0), (0, 6)) and curvatures[2] == 6 and condition == 3",
        "bound == 0.3333 and near(det(hessian), 12) and method == 'gd' and limit == 10000",
        "near(quotient(0.5, step=0), 4.5) and near(quotient(1, axis=2, step=0), 9)",
        "taylor((1, 0), 1, step=0) == 11 and taylor_error((1, 0), 2, step=0) == 0",
        "jacobian('(x y, x + y)', at=(2, 3)) == ((3, 2), (1, 1)) and jacobian(step=0) == (4, 6)",
        "evaluate('2u + 1', at=3) == 7 and option('h', 2) == 2 and shown_step == 0",
        "taylor((1, 0), 2 / 2, step=0) == 11 and near(point(step=2 / 2, run=2 / 2), (1.6, 0.4))",
        "near(quotient(1, axis=4 / 2, step=0), 9) and jitter(6 / 2) < 0.01",
    ],
    "lecture-regression": [
        "near(exact, (1, 2, 3), 1e-9) and bound == 0.06396 and steps == 5000",
        "near(point, (1.00000367, 1.99999949, 2.99999516), 1e-8)",
        "errors(at=(1, 2, 1)) == (2, 2, 2, 2) and mse(at=(1, 2, 1)) == 4 == rows",
        "rmse(at=(1, 2, 1)) == features == 2 and near(loss(at=(1, 2, 1)), 8)",
        "rows_seen(step=3) == 12 and epochs(step=3) == 3 and batch_rows == (1, 2, 3, 4)",
        "batch_size == 4 and batch_gradient(step=1) == gradient(step=1)",
    ],
    "iris-perceptron": ["parameters == 12 and classes == 3 and 50 < accuracy <= 100"],
}


@pytest.mark.parametrize("name", CLAIMS)
def test_queries_match_hand_computed_values(name):
    context = EvaluationContext(BOWL if name == "bowl" else load_example(name))
    assert [claim for claim in CLAIMS[name] if not evaluate_claim(claim, context)] == []
    assert not evaluate_claim("1 < parameters < 2 or not true", context)


def test_placeholders_are_formatted_as_text_or_latex():
    text = (
        r"**{{2**3 * limit}}** <b>\$ {{-start}}"
        + "\n\n"
        + r"$\frac{{{eps/1e4}}}{2}$ $${{hessian}}$$"
    )
    assert fill_placeholders(text, EvaluationContext(BOWL)) == [
        [
            (SpanStyle.BOLD, "80000"),
            (SpanStyle.PLAIN, " <b>"),
            (SpanStyle.PLAIN, "$"),
            (SpanStyle.PLAIN, " (−2, −1)"),
        ],
        [
            Span(SpanStyle.MATH, r"\frac{1 \times 10^{-7}}{2}"),
            Span(SpanStyle.PLAIN, " "),
            Span(SpanStyle.DISPLAY, r"\begin{bmatrix}2 & 0 \\ 0 & 6\end{bmatrix}"),
        ],
    ]


def test_bound_is_rounded_down_at_any_precision():
    context = EvaluationContext(load_example("lecture-regression"))
    assert fill_placeholders("{{bound:2}} {{steps}}", context) == [
        [(SpanStyle.PLAIN, "0.063 5,000")]
    ]
