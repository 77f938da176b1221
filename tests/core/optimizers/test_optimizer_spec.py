"""A new optimizer needs only its rule and its spec."""

import runpy

import numpy as np
import pytest

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.core.notebook import descend
from gd_desktop.core.optimizers import OPTIMIZERS, OptimizerSpec
from gd_desktop.core.optimizers.base import Hyperparameter
from gd_desktop.core.swarm import rain
from gd_desktop.document.explanation.step_explanation import build_step_sections
from gd_desktop.document.export.script import write_script


def clipped_momentum(theta, g, lr, v, *, threshold):
    v = 0.5 * v + np.clip(g, -threshold, threshold)
    return {"v": v, "theta": theta - lr * v}


@pytest.fixture
def run(monkeypatch):
    spec = OptimizerSpec(
        "clipped",
        Message("Clipped"),
        Message("Clips the gradient."),
        clipped_momentum,
        initial_state={"v": 0.0},
        hyperparameters={"threshold": Hyperparameter(Message("threshold"), 1.0, high=100)},
    )
    monkeypatch.setitem(OPTIMIZERS, spec.name, spec)
    return descend("x^2 + 5y^2", [3, -1], "clipped", 0.1, threshold=2, steps=30)


def test_new_rule_matches_plain_loop_alone_and_from_many_starts(run):
    points, v = [np.array([3.0, -1.0])], 0
    for _ in range(30):
        v = 0.5 * v + np.clip([2, 10] * points[-1], -2, 2)
        points.append(points[-1] - 0.1 * v)
    np.testing.assert_allclose(run.points, points)
    np.testing.assert_allclose(rain(run.solver, run.points[:1])[:, 0], points)


def test_new_rule_gets_step_card_and_script(run, tmp_path):
    update = build_step_sections(run, run.moment(0), digits=4, detail=True)[-1]
    assert "threshold" in update.lines[0].text and update.lines[-1].text == "= (2.8, −0.8)"
    write_script(run, tmp_path / "script.py")
    np.testing.assert_allclose(runpy.run_path(tmp_path / "script.py")["theta"], run.point)


def test_new_hyperparameter_is_validated_against_its_own_range(run):
    with pytest.raises(Refusal, match=r"threshold .* below 100, not 200"):
        descend("x^2", [1], "clipped", threshold=200)
