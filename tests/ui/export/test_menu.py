import json
import runpy

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMenu, QPushButton

from gd_desktop.document.storage.gdx_file import save_experiment
from gd_desktop.ui.export import controller
from gd_desktop.ui.export.dialog import ExportDialog
from gd_desktop.ui.export.menu import fill_export_menu
from gd_desktop.ui.export.progress_dialog import ExportProgressDialog
from gd_desktop.ui.platform.preferences import add_recent_file
from gd_desktop.ui.rendering.plot import Plot


@pytest.fixture
def app(drive):
    return drive("x^2 + 5y^2", start=(-4, 3), lrs=(0.15,), steps=12)


@pytest.fixture
def export(app, monkeypatch):
    """Return a function that triggers a menu entry and fills in its dialogs."""
    menu = QMenu(app.window)
    fill_export_menu(menu, app.session, app.ui.main_tabs, app.window.lesson_controller)

    def export(entry, path=None, view=None, size=(400, 300)):
        def fill_dialog(dialog):
            if view:
                app.choose(dialog.view_box, view)
            dialog.width_spin_box.setValue(size[0])
            dialog.height_spin_box.setValue(size[1])
            return True

        monkeypatch.setattr(ExportDialog, "exec", fill_dialog)
        monkeypatch.setattr(QFileDialog, "exec", lambda _: path is not None)
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(path)])
        next(action for action in menu.actions() if action.text().startswith(entry)).trigger()
        app.wait_until_idle()

    return export


@pytest.mark.parametrize("view", [None, "Loss", "The whole window"])
def test_image_export_leaves_window_unchanged(app, export, tmp_path, view):
    app.go_to(4)
    expected_pixels = app.grab_pixels(app.ui.main_tabs)
    export("Picture", tmp_path / "a.png", view)
    with Image.open(tmp_path / "a.png") as image:
        assert image.size == ((400, 225) if view == "The whole window" else (400, 300))
    assert app.frame.step == 4
    assert np.array_equal(app.grab_pixels(app.ui.main_tabs), expected_pixels)


def test_image_export_keeps_viewport_and_step(app, export, monkeypatch):
    (plot,) = app.ui.main_tabs.view.findChildren(Plot)
    app.go_to(3)
    plot.was_moved_by_user = True
    plot.view_box.translateBy(x=20)
    plot.view_box.sigRangeChangedManually.emit([True, True])
    calls, render_image = [], controller.render_image

    def record_call(widget, size):
        calls.append(
            (widget.findChild(Plot).bounds, widget.findChild(type(app.session)).playback.step)
        )
        return render_image(widget, size)

    monkeypatch.setattr(controller, "render_image", record_call)
    export("Copy the picture")
    assert calls == [(pytest.approx(plot.bounds, rel=0.01), 3)]
    image = QGuiApplication.clipboard().image()
    assert (image.width(), image.pixelColor(0, 0)) == (1600, QColor("white"))


def test_csv_script_and_latex_match_run(app, export, tmp_path, capsys):
    export("Steps", tmp_path / "a.csv")
    assert len((tmp_path / "a.csv").read_text("utf-8").splitlines()) == 14
    export("Python", tmp_path / "a.py")
    runpy.run_path(str(tmp_path / "a.py"))
    assert json.loads(capsys.readouterr().out) == pytest.approx([-4 * 0.7**12, 3 * 0.5**12])
    export("Copy the step card")
    assert r"\nabla f = (-8, 30)" in QGuiApplication.clipboard().text()


def test_video_has_frame_per_step(export, tmp_path):
    export("Film", tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as video:
        assert video.n_frames == 13


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_cancel_preserves_existing_video(app, export, tmp_path, name):
    (tmp_path / name).write_text("old")

    def cancel_midway():
        for progress in app.window.findChildren(ExportProgressDialog):
            if progress.value() > progress.maximum() / 3:
                progress.findChild(QPushButton).click()

    timer = QTimer(timeout=cancel_midway)
    timer.start(1)
    export("Film", tmp_path / name)
    timer.stop()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_cancel_preserves_existing_csv(app, export, tmp_path):
    app.session.edit(app.session.experiment.with_run(0, lr=1e-7).with_solver_config(steps=300_000))
    app.wait_until_idle()
    (tmp_path / "a.csv").write_text("old")
    QTimer.singleShot(
        0, lambda: app.window.findChild(ExportProgressDialog).findChild(QPushButton).click()
    )
    export("Steps", tmp_path / "a.csv")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(("name", "cause"), [("gone/a.csv", "no directory"), ("a.txt", ".csv")])
def test_invalid_path_posts_notification(app, export, tmp_path, name, cause):
    export("Steps", tmp_path / name)
    assert cause in app.ui.notification_bar.message_label.text()
    assert not list(tmp_path.iterdir())


def test_first_export_defaults_to_recent_file_directory(app, tmp_path, monkeypatch):
    add_recent_file(tmp_path / "scores.csv")
    directories = []
    monkeypatch.setattr(QFileDialog, "exec", lambda box: directories.append(box.directory().path()))
    controller.ExportController(
        app.session, app.ui.main_tabs, app.window.lesson_controller
    ).save_steps()
    assert directories == [tmp_path.as_posix()]


@pytest.mark.parametrize(("entry", "name"), [("Steps", "data.csv"), ("Picture", "link.png")])
def test_export_never_overwrites_the_open_data_file(app, export, tmp_path, entry, name):
    (data_path := tmp_path / "data.csv").write_text(content := "x,y\n1,2\n2,3\n4,4\n")
    (tmp_path / "link.png").symlink_to(data_path)
    app.window.documents.open_path(data_path)
    app.wait_until_idle()
    export(entry, tmp_path / name)
    assert "would overwrite the input file data.csv" in app.ui.notification_bar.message_label.text()
    assert data_path.read_text() == content


def test_export_never_overwrites_the_open_experiment(app, export, tmp_path):
    save_experiment(app.session.experiment, saved_path := tmp_path / "saved.gdx")
    (tmp_path / "link.py").symlink_to(saved_path)
    app.window.documents.open_path(saved_path)
    app.wait_until_idle()
    export("Python", tmp_path / "link.py")
    assert (
        "would overwrite the input file saved.gdx" in app.ui.notification_bar.message_label.text()
    )


def test_video_over_the_frame_size_limit_is_refused(app, export, tmp_path):
    export("Film", tmp_path / "a.gif", size=(4000, 3000))
    assert "got 4000×3000" in app.ui.notification_bar.message_label.text()
    assert not list(tmp_path.iterdir())
