"""`drive(...)` opens the real window, and fails a test that leaks a thread."""

import gc
import threading

import numpy as np
import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QSettings, Qt
from PySide6.QtGui import QColor, QFontDatabase, QImage
from PySide6.QtTest import QTest

from gd_desktop.document.io.locale import set_language
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.ui.shell.app import get_application
from gd_desktop.ui.shell.main_window import MainWindow

LEFT = Qt.MouseButton.LeftButton


class Driver:
    """Sends user input to a window. Each action returns once the window is idle."""

    def __init__(self, experiment):
        self.window = MainWindow(experiment)
        self.session = self.window.session
        self.window.resize(1280, 720)
        self.window.show()
        self.window.activateWindow()
        self.session.start()
        self.wait_until_idle()

    @property
    def ui(self):
        return self.window.workspace

    @property
    def frame(self):
        return self.session.evaluation.frame

    def wait_until_idle(self):
        self.session.wait_until_idle()

    def click(self, widget):
        assert widget.isVisible()
        QTest.mouseClick(widget, LEFT)
        self.wait_until_idle()

    def type(self, field, text):
        assert field.isVisible()
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.wait_until_idle()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.window.focusWidget() or self.window, key, modifier)
        self.wait_until_idle()

    def choose(self, choice, text):
        index = choice.findText(text)
        assert index >= 0
        choice.setCurrentIndex(index)
        choice.activated.emit(index)
        self.wait_until_idle()

    def pick(self, button, text):
        """Trigger the action in the menu or submenus of `button` that starts with `text`."""
        button.menu().aboutToShow.emit()
        actions = button.menu().actions()
        actions += [inner for outer in actions if outer.menu() for inner in outer.menu().actions()]
        next(action for action in actions if action.text().startswith(text)).trigger()
        self.wait_until_idle()

    def open_tab(self, card, title):
        """Select the tab `title` of `card`, and return its view."""
        tabs = card.tab_bar.tabs
        visible_titles = [tabs.tabText(index) for index in range(tabs.count())]
        if title in visible_titles:
            QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(visible_titles.index(title)).center())
        else:
            self.pick(card.tab_bar.overflow_button, title)
        self.wait_until_idle()
        return card.view

    def go_to(self, step):
        self.ui.timeline.slider.setValue(step)
        self.wait_until_idle()

    def hover(self, plot, point):
        QTest.mouseMove(plot.viewport(), plot.to_widget_position(point).toPoint())
        self.wait_until_idle()

    def click_at(self, plot, point, button=LEFT):
        QTest.mouseClick(plot.viewport(), button, pos=plot.to_widget_position(point).toPoint())
        self.wait_until_idle()

    def drag(self, plot, *points):
        positions = [plot.to_widget_position(point).toPoint() for point in points]
        QTest.mousePress(plot.viewport(), LEFT, pos=positions[0])
        for position in positions[1:]:
            QTest.mouseMove(plot.viewport(), position)
            self.wait_until_idle()
        QTest.mouseRelease(plot.viewport(), LEFT, pos=positions[-1])
        self.wait_until_idle()

    def grab_pixels(self, widget):
        """Return the image of `widget` as an array of shape (rows, columns, 3)."""
        image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        shape = (image.height(), image.width(), 4)
        return np.frombuffer(image.constBits(), np.uint8).reshape(shape)[..., :3].astype(int)

    def has_color_at(self, plot, point, color, within=2):
        """Return whether `color` is drawn within `within` pixels of `point` in `plot`."""
        position = plot.to_widget_position(point).toPoint()
        rows, columns = (
            slice(max(k - within, 0), k + within + 1) for k in (position.y(), position.x())
        )
        patch = self.grab_pixels(plot)[rows, columns]
        return bool((np.abs(patch - QColor(color).toTuple()[:3]).max(axis=2) < 40).any())


@pytest.fixture(scope="session", autouse=True)
def _application(qapp):
    get_application()
    gc.disable()  # as in the app: a worker must never be the one to collect a widget
    yield
    gc.enable()


@pytest.fixture(autouse=True)
def _hangul_font(qapp, monkeypatch, pytestconfig):
    """Report a Hangul font if none is installed. Qt then lays out Korean with fallback glyphs."""
    if not QFontDatabase.families(QFontDatabase.WritingSystem.Korean):
        assert not pytestconfig.getoption("require_hangul_font"), "No Hangul font is installed."
        families = QFontDatabase.families()
        monkeypatch.setattr(QFontDatabase, "families", lambda *_: families)


@pytest.fixture
def drive(qtbot):
    """drive("x^2", start=(3,)), drive(example="valley"), drive(table=t) or drive(experiment)."""
    drivers = []
    QSettings().clear()

    def open_window(source=None, *, example=None, table=None, **options):
        base = source if isinstance(source, Experiment) else None
        base = load_example(example) if example else base
        function = source if isinstance(source, str) else None
        drivers.append(
            Driver(ExperimentOverrides(function=function, **options).apply_to(base, table))
        )
        return drivers[-1]

    yield open_window
    set_language("en")
    for driver in drivers:
        driver.session.close()
        driver.window.hide()
        driver.window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)
    assert not [thread for thread in threading.enumerate() if thread.name == "worker"]
