import re

import pytest

from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.document.explanation.step_explanation import (
    Line,
    LineStyle,
    Section,
    build_step_sections,
)
from gd_desktop.document.export.latex import format_latex_align
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.overrides import ExperimentOverrides


def export_first_step(base=None, **options):
    run = run_scalar_experiment(ExperimentOverrides(steps=5, **options).apply_to(base)).runs[0]
    return format_latex_align(build_step_sections(run, run.moment(0), 4, True))


def test_latex_contains_rule_and_values():
    latex = re.sub(" +", "", export_first_step(function="x^2", start=(3,), lrs=(0.1,)))
    assert r"\theta_{1}=\theta_{0}-\text{lr}\cdot\nablaf" in latex
    assert r"=3-0.1\cdot6" in latex
    assert r"1\times10^{-6}" in latex


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_every_rule_is_ascii_with_balanced_braces(method):
    latex = export_first_step(load_example("lecture-regression"), methods=(method,), lrs=(0.01,))
    assert latex.isascii()
    assert latex.count("{") == latex.count("}")


def test_user_text_is_escaped():
    latex = format_latex_align([Section("a", [Line("\\input{x} 5% $a_b$ &\n키", LineStyle.NOTE)])])
    assert r"\text{\textbackslash{}input\{x\} 5\% \$a\_b\$ \& 키}" in latex
