import json
from pathlib import Path

import pytest

from gd_desktop.core.formula.formula import parse_formula
from gd_desktop.core.formula.printing import format_text
from gd_desktop.document.storage.formula_migration import migrate_formula
from gd_desktop.document.storage.gdx_file import load_experiment

FIXTURES = Path(__file__).parents[2] / "fixtures" / "format-1"


@pytest.mark.parametrize(
    ("text", "variables", "format_1_reading"),
    [
        ("f(x) = a x^2", "a x", "a*x^2"),
        ("f(x) = y^2", "x y", "y^2"),
        ("y = y^2", "y", "y^2"),
        ("x^Ty + yᵀ", "T x y", "x^T*y + y^T"),
        ("Σ(y_i - w)", "w y_i Σ", "Σ*(y_i - w)"),
        (r"σ(2w) + g(w) + \text{rate}(w)", "g rate w σ", "σ*(2w) + g*w + rate*w"),
        ("‖x‖ + ||y||", "x y", "abs(x) + abs(abs(y))"),
        ("x^{(n)} + x[-1] + [1 -2]", "n x", "x^n + x*(-1) + (1 - 2)"),
        ("PI + Pi", "I P Pi", "P*I + Pi"),
        ("x\ny", "x y", "x*y"),
        (r"\sqrt2 x + dy/dx", "d x y", "sqrt(2x) + d*y/d*x"),
    ],
)
def test_migrated_text_keeps_its_reading(text, variables, format_1_reading):
    formula = parse_formula(migrate_formula(text))
    assert formula.variables == tuple(variables.split())
    assert format_text(formula.outputs[0]) == format_1_reading


@pytest.mark.parametrize("text", ["J(θ) = ½(θ₀ + 2θ₁)²", "a*tanh(b x) + log(x)", "logistic", "x +"])
def test_text_with_the_same_reading_is_unchanged(text):
    assert migrate_formula(text) == text


def test_format_1_file_is_migrated_when_loaded(tmp_path):
    documents = (json.loads(path.read_bytes()) for path in sorted(FIXTURES.glob("*.gdx")))
    document = next(item for item in documents if isinstance(item["problem"], str))
    path = tmp_path / "old.gdx"
    path.write_text(json.dumps(document | {"problem": "f(x) = a x^2"}))
    assert load_experiment(path).formula == "f(a, x) = a x^2"
