"""Opening data from a file, a drop and the clipboard."""

import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.tables import delimited
from gd_desktop.ui.state.data_import import accept_drops, open_file, paste_cells


def test_file_opens_with_default_settings(drive, tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,3\n2,5\n3,7\n")
    app = drive(example="sgd-escapes", loss="half-sse", eps=0.01)
    open_file(app.session, path)
    app.wait_until_idle()
    assert app.session.experiment.equals_ignoring_view(
        Experiment(DataProblem(app.session.experiment.data.table))
    )
    assert app.frame.objective.to_file_units(app.frame.run.point) == pytest.approx((2, 1), abs=1e-4)


def test_pasting_keeps_user_settings_and_drops_example_settings(drive):
    app = drive(example="lecture-regression", eps=0.01)
    QGuiApplication.clipboard().setText("u\tv\n1\t3\n2\t5\n")
    paste_cells(app.session)
    app.wait_until_idle()
    QGuiApplication.clipboard().clear()
    experiment = app.session.experiment
    assert experiment.equals_ignoring_view(
        Experiment(DataProblem(experiment.data.table)).with_solver_config(eps=0.01)
    )


@pytest.mark.parametrize(("text", "cause"), [("a,b\nx,y\nz,w\n", "no column"), (None, "no file")])
def test_unusable_file_leaves_experiment_unchanged(drive, tmp_path, text, cause):
    path = tmp_path / "a.csv"
    if text:
        path.write_text(text)
    app = drive("x^2")
    open_file(app.session, path)
    app.wait_until_idle()
    assert app.session.experiment.formula == "x^2"
    assert cause in app.ui.notification_bar.message_label.text()


def test_cancelling_stops_the_readers_threads_and_changes_nothing(drive, tmp_path, monkeypatch):
    (path := tmp_path / "big.csv").write_text("x,y\n" + "1.2345,6.789\n2.5,1.25\n" * 400_000)
    app = drive("x^2")
    is_parsing, is_cancelled = threading.Event(), threading.Event()

    def wait_for_cancel(fraction_done):
        is_parsing.set()
        is_cancelled.wait(20)
        check_cancelled(fraction_done)

    monkeypatch.setattr(delimited, "check_cancelled", wait_for_cancel)
    open_file(app.session, path)
    assert is_parsing.wait(20)
    assert any("ThreadPool" in thread.name for thread in threading.enumerate())
    app.ui.notification_bar.cancel_button.click()
    is_cancelled.set()
    app.wait_until_idle()
    assert app.session.experiment.formula == "x^2"
    assert not any("ThreadPool" in thread.name for thread in threading.enumerate())


def test_pasted_cells_are_fitted(drive):
    app = drive("x^2")
    QGuiApplication.clipboard().setText("hours\tmark\n1\t10\n2\t30\n")
    paste_cells(app.session)
    app.wait_until_idle()
    assert app.frame.objective.exact == pytest.approx((20, -10))
    QGuiApplication.clipboard().clear()


def test_dropped_file_is_opened_with_copy_action(drive, tmp_path):
    app, target, opened_paths, mime_data = drive("x^2"), QWidget(), [], QMimeData()
    accept_drops(app.session, target, opened_paths.append)
    mime_data.setUrls([QUrl.fromLocalFile(tmp_path / "a.csv")])
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    for event_type in (QDragEnterEvent, QDropEvent):
        keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
        QGuiApplication.sendEvent(
            target, event := event_type(QPointF(5, 5), actions, mime_data, *keys)
        )
        assert event.isAccepted()
        assert event.dropAction() == Qt.DropAction.CopyAction
    assert opened_paths == [tmp_path / "a.csv"]
