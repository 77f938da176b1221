import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit

WAITING = "Waiting for a valid value…"


def get_field(app, name):
    fields = app.window.findChildren(ValidatedLineEdit)
    return next(field for field in fields if field.accessibleName() == name and field.isVisible())


def get_card(app):
    return app.ui.runs.cards[0]


@pytest.mark.parametrize("text", ["1/0", "-0.1", "0.5x", "1e999"])
def test_invalid_lr_restores_run_and_hides_its_verdict(drive, text):
    app = drive(example="valley")
    before, card = app.session.experiment, get_card(app)
    verdict = card.verdict_label.text()
    app.type(card.lr_row.line_edit, text)
    assert app.session.experiment == before
    assert app.frame.run.solver.run_config.lr == 0.15
    assert (card.lr_row.line_edit.text(), card.lr_row.line_edit.property("tone")) == (text, "bad")
    assert (card.verdict_label.text(), card.verdict_label.property("tone")) == (WAITING, "muted")

    app.type(card.lr_row.line_edit, "0.15")
    assert (card.verdict_label.text(), card.verdict_label.property("tone")) == (verdict, "good")


def test_every_numeric_field_rolls_back_valid_prefix(drive):
    app = drive(example="line-fit", methods=("momentum",), batch=8, schedule="inverse:0.1", steps=9)
    app.session.edit(app.session.experiment.with_step_override(0, 3, lr=0.01))
    app.wait_until_idle()
    before = app.session.experiment
    fields = [field for field in app.window.findChildren(ValidatedLineEdit) if field.isVisible()]
    assert len(fields) >= 10
    for field in fields:
        for text in ("2@", "0.5@"):
            app.type(field, text)
            assert app.session.experiment == before, field.accessibleName()
            assert get_card(app).verdict_label.text() == WAITING


def test_another_edit_replaces_invalid_text_with_value_in_use(drive):
    app = drive(example="valley")
    card = get_card(app)
    app.type(card.lr_row.line_edit, "1/0")
    app.type(get_field(app, "eps"), "0.01")
    assert (card.lr_row.line_edit.text(), card.lr_row.line_edit.property("tone")) == ("0.15", "")
    assert app.session.experiment.solver_config.eps == 0.01
    assert card.verdict_label.property("tone") == "good"


def test_rollback_returns_to_last_committed_value(drive):
    app = drive(example="valley")
    field = get_card(app).lr_row.line_edit
    app.type(field, "0.05")
    app.type(field, "1/0")
    assert app.session.experiment.runs[0].lr == 0.05


def test_text_that_becomes_valid_is_applied(drive):
    app = drive(example="valley")
    field = get_card(app).lr_row.line_edit
    app.type(field, "1e")
    field.setFocus()
    QTest.keyClick(field, Qt.Key.Key_End)
    QTest.keyClicks(field, "-2")
    app.wait_until_idle()
    assert (app.frame.run.solver.run_config.lr, field.refusal) == (0.01, None)


def test_fields_accept_constant_formulas_and_named_start(drive):
    app = drive(example="valley")
    app.type(get_card(app).lr_row.line_edit, "1/8")
    app.type(get_field(app, "Start"), "y = 1/2, x = -3")
    experiment = app.session.experiment
    assert (experiment.runs[0].lr, experiment.start) == (0.125, (-3, 0.5))
