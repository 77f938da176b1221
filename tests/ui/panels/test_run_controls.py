"""A run's controls are built from its optimizer's spec."""

import math

import pytest

from gd_desktop.core.common.messages import Message
from gd_desktop.core.optimizers.base import OPTIMIZERS, Hyperparameter, OptimizerSpec


def update_scaled(theta, g, lr, *, gain):
    return {"theta": theta - gain * lr * g}


def test_new_optimizer_gets_controls_for_its_hyperparameter(drive, monkeypatch):
    title, gain = Message("Scaled"), Hyperparameter(Message("gain"), 2.0, high=math.inf)
    spec = OptimizerSpec("scaled", title, title, update_scaled, hyperparameters={"gain": gain})
    monkeypatch.setitem(OPTIMIZERS, "scaled", spec)
    app = drive("x^2", start=(1,), methods=("momentum",), lrs=(0.1,))
    card = app.ui.runs.cards[0]
    app.pick(card.optimizer_picker, "Scaled")
    assert list(card.hyperparameter_rows) == ["gain"]

    row = card.hyperparameter_rows["gain"]
    assert (row.line_edit.text(), row.tick_to_value(row.slider.value())) == ("2", 2)
    app.type(card.lr_row.line_edit, "0.1")
    app.type(row.line_edit, "3")
    assert app.frame.run.points[1] == pytest.approx([1 - 3 * 0.1 * 2])
