"""The arithmetic on the step card is evaluated and compared with its stated results."""

import re

import numpy as np
import pytest

from gd_desktop.core.notebook import descend
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.document.explanation.step_explanation import build_step_sections
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.examples import load_example

ELEMENTWISE = [name for name, spec in OPTIMIZERS.items() if spec.elementwise and name != "sgd"]


def get_card_lines(run, step, digits=4, detail=False):
    sections = build_step_sections(run, run.moment(step), digits, detail)
    return [line.text for section in sections for line in section.lines]


def evaluate_text(text):
    python = text.replace("−", "-").replace("·", "*").replace("√", "sqrt")
    python = re.sub(r"\^\{(.*?)\}", r"**(\1)", python)
    return float(eval(python, {"sqrt": np.sqrt, "sign": np.sign, "where": np.where}))


@pytest.mark.parametrize("ascend", [False, True])
@pytest.mark.parametrize("method", ELEMENTWISE)
def test_each_substituted_line_evaluates_to_next(method, ascend):
    run = descend("sin(x) + x/3", [0.7], method, 0.05, steps=20, eps=0, ascend=ascend)
    card = get_card_lines(run, 9, digits=15, detail=True)
    equations = [line[2:] for line in card if line.startswith("= ")]
    assert equations
    for substituted, result in zip(equations[::2], equations[1::2], strict=True):
        assert evaluate_text(substituted) == pytest.approx(evaluate_text(result), rel=1e-9)
    assert evaluate_text(equations[-1]) == pytest.approx(run.points[10, 0], rel=1e-12)


def test_ascent_adds_gradient():
    assert "θ_{1} = θ_{0} + lr·∇f" in get_card_lines(descend("-x^2", [1], lr=0.1, ascend=True), 0)


def test_small_regression_shows_its_products():
    card = get_card_lines(
        run_scalar_experiment(load_example("lecture-regression")).runs[0], 0, detail=True
    )
    assert "Xβ = (18.7, 33.8, 43.9, 59)" in card
    assert "e = y − Xβ = (−12.7, −25.8, −34.9, −48)" in card
    assert "∇f = −X^{T}e = (204.3, 278.1, 121.4)" in card


def test_termination_line_adds_digits_until_numbers_differ():
    run = descend("x^2/2", [1.00001e-3], lr=0.5, eps=1e-3)
    assert "‖∇f‖ = 0.00100001 > 0.001 = eps" in get_card_lines(run, 0)
