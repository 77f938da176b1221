import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication, QWheelEvent
from PySide6.QtWidgets import QFileDialog

from gd_desktop.document.storage.gdx_file import load_saved_experiment
from gd_desktop.ui.files import recovery
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.state.playback import Phase


@pytest.fixture
def path(monkeypatch, tmp_path):
    monkeypatch.setattr(recovery, "get_recovery_root", lambda: tmp_path / "recovery")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a.gdx"), ""))
    return tmp_path / "a.gdx"


def get_plots(app):
    return [plot for plot in app.ui.main_tabs.view.findChildren(Plot) if plot.isVisible()]


def get_bounds(app):
    return [bound for plot in get_plots(app) for bound in plot.bounds]


def zoom(app, plot):
    position = QPointF(plot.width() / 3, plot.height() / 3)
    buttons = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    global_position = plot.viewport().mapToGlobal(position)
    phase = Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(position, global_position, QPoint(), QPoint(0, 360), *buttons, phase, False)
    QGuiApplication.sendEvent(plot.viewport(), event)
    app.wait_until_idle()


@pytest.mark.parametrize("example", ["parabola", "valley", "line-fit"])
def test_saved_file_restores_zoom_phase_and_automatic_lr(drive, path, example):
    app = drive(example=example)
    app.session.edit(app.session.experiment.with_run(0, lr=None).with_view(detail=True))
    app.session.playback.seek(2, Phase.TEST)
    app.wait_until_idle()
    automatic_bounds = get_bounds(app)
    for plot in get_plots(app):
        zoom(app, plot)
    zoomed_bounds, hint = get_bounds(app), app.ui.runs.cards[0].lr_row.line_edit.placeholderText()
    assert zoomed_bounds != pytest.approx(automatic_bounds, rel=0.05)
    app.window.documents.save()
    app.window.documents.write_queue.wait_until_idle()

    other = drive("x^4")
    other.window.documents.open_path(path)
    other.wait_until_idle()
    field = other.ui.runs.cards[0].lr_row.line_edit
    assert (field.text(), field.placeholderText()) == ("", hint)
    assert (other.frame.step, other.frame.phase) == (2, Phase.TEST)
    assert get_bounds(other) == pytest.approx(zoomed_bounds, rel=0.02, abs=0.02)
    assert not other.window.isWindowModified()

    other.click(other.ui.main_tabs.recenter_button)
    assert get_bounds(other) != pytest.approx(zoomed_bounds, rel=0.05)
    assert not other.session.documents.current.viewports


@pytest.mark.parametrize("open_tab", ["contours", "surface"])
def test_editing_formula_discards_saved_zoom(drive, path, open_tab):
    app = drive(example="valley")
    zoom(app, get_plots(app)[0])
    app.session.edit(app.session.experiment.with_view(stage=open_tab))
    app.wait_until_idle()
    assert list(app.session.documents.current.viewports) == ["contours/contours"]
    app.session.edit(app.session.experiment.with_formula(app.session.experiment.formula + " + x"))
    app.wait_until_idle()
    app.window.documents.save()
    app.window.documents.write_queue.wait_until_idle()
    assert not load_saved_experiment(path).viewports
