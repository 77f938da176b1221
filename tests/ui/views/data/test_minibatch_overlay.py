"""The mini-batch controls and overlay."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from gd_desktop.core.solver.config import RunConfig
from gd_desktop.document.model import view_options
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.platform.theme import LIGHT
from gd_desktop.ui.views.data.minibatch_overlay import MinibatchContourOverlay

X = np.arange(12.0) / 4
Y = 2 * X + np.random.default_rng(1).normal(size=12)
TABLE = Table.from_columns("points", {"x": X, "y": Y})


def test_batch_rows_contours_minimum_and_gradients_are_correct(drive):
    app = drive(table=TABLE, standardize=False, batch=3, lrs=(0.02,), steps=30)
    app.session.edit(app.session.experiment.with_option(view_options.BATCH_GRADIENTS, True))
    app.go_to(5)
    view, rows = app.ui.main_tabs.view, app.frame.record.batch_rows
    assert all(
        app.has_color_at(view.feature_space.plot, (X[row], Y[row]), LIGHT.runs[0]) for row in rows
    )

    batch = next(
        overlay
        for overlay in view.parameter_space.contours.plot_overlays
        if type(overlay) is MinibatchContourOverlay
    )
    contours = batch.contours.result
    assert contours.minimum == pytest.approx(np.polyfit(X[rows], Y[rows], 1))
    design = np.column_stack([X, np.ones(12)])
    endpoint_losses = ((contours.lines @ design[rows].T - Y[rows]) ** 2).mean(axis=-1)
    assert np.nanmedian(np.abs(endpoint_losses[:, 0] / endpoint_losses[:, 1] - 1)) < 5e-3

    full_gradient = 2 * design.T @ (design @ app.frame.record.theta - Y) / 12
    assert batch.gradients.result.gradients.mean(axis=0) == pytest.approx(full_gradient)


def test_batch_controls_appear_only_where_they_apply(drive):
    app = drive("x^2")
    assert not app.ui.runs.cards[0].controls.batch_row.line_edit.isVisible()
    assert not app.ui.sidebar.tab_bar.isVisible()

    app = drive(table=TABLE, steps=30)
    solver_config, batch = app.ui.runs.solver_settings, app.ui.runs.cards[0].controls.batch_row
    assert not solver_config.seed_edit.isVisible()
    app.type(batch.line_edit, "4")
    app.type(solver_config.seed_edit, "7")
    app.choose(solver_config.unit_box, "Epochs")
    assert solver_config.limit_edit.text() == "10"
    app.type(solver_config.limit_edit, "5")
    assert (app.frame.run.steps, app.frame.run.solver.solver_config.seed) == (15, 7)
    app.click(solver_config.shuffle_checkbox)
    assert app.frame.record.batch_rows.tolist() == [0, 1, 2, 3]

    batch.slider.setFocus()
    app.press(Qt.Key.Key_Right)
    assert len(app.frame.record.batch_rows) == 5
    app.press(Qt.Key.Key_End)
    assert app.session.experiment.runs[0].batch is None


def test_schedule_controls_set_lr(drive):
    app = drive(table=TABLE, lrs=(0.1,), steps=30)
    card = app.ui.runs.cards[0]
    app.click(card.expand_button)
    app.choose(card.controls.schedule_picker.schedule_box, "Step decay")
    app.type(card.controls.schedule_picker.arguments_edit, "4, 0.5")
    app.go_to(9)
    assert app.frame.record.lr == pytest.approx(0.025)


def test_step_override_keeps_earlier_steps(drive):
    app = drive(table=TABLE, steps=30, eps=0)
    card, before = app.ui.runs.cards[0], app.frame.run.points
    app.click(card.expand_button)
    assert not card.controls.add_override_button.isEnabled()
    app.go_to(6)
    app.click(card.controls.add_override_button)
    override_row = card.controls.override_rows[0]
    assert override_row.title_label.text() == "From step 6"
    app.type(override_row.lr_row.line_edit, "0.001")
    app.type(override_row.batch_row.line_edit, "2")
    assert app.frame.run.points[:7] == pytest.approx(before[:7])
    assert (app.frame.record.lr, len(app.frame.record.batch_rows)) == (0.001, 2)
    app.click(override_row.remove_button)
    assert app.frame.run.points == pytest.approx(before)


def test_eight_run_cards_fit_and_space_selects_one(drive):
    runs = (RunConfig("adam", 0.3), *(RunConfig(lr=0.1, batch=size) for size in range(1, 8)))
    app = drive(table=TABLE, runs=runs, steps=40, eps=0.01)
    panel = app.ui.runs
    assert panel.scroll_area.verticalScrollBar().maximum() == 0
    assert panel.cards[3].summary_label.text == "Batch 3, lr 0.1"
    panel.cards[3].setFocus()
    app.press(Qt.Key.Key_Space)
    assert app.frame.selected == 3
