"""Enters and leaves presenter mode, and handles its keys."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent, QScreen
from PySide6.QtWidgets import QApplication, QLineEdit, QMainWindow

from gd_desktop.document.model import view_options
from gd_desktop.ui.platform import preferences
from gd_desktop.ui.platform.theme import Theme, apply_theme
from gd_desktop.ui.presentation.screen_overlay import ScreenOverlay
from gd_desktop.ui.state.session import Session

_SCREEN_KEY = "presenting/display"
# A Korean layout turns B into ㅠ and S into ㄴ. Some clickers send a period to blank.
_BLANK_KEYS, _SPOTLIGHT_KEYS = frozenset("bㅠ."), frozenset("sㄴ")
_IGNORED_MODIFIERS = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.KeypadModifier
_SELECTORS = "OverflowTabBar, QTabBar, QPushButton, QComboBox, QCheckBox, QLabel, QLineEdit, QMenu"


def _build_presenter_theme(theme: Theme, size: QSize) -> Theme:
    """Return `theme` scaled to the window's `size`, with more contrast for projectors."""
    scale = round(max(min(size.width() / 850, size.height() / 640), 1.2), 1)
    if QColor(theme.card).lightness() > 128:
        colors = {"text": "#000000", "muted": "#262c38", "border": "#7c8698", "contour": "#0b2239"}
    else:
        colors = {"text": "#ffffff", "muted": "#e2e7f0", "border": "#7c8698", "contour": "#ffffff"}
    return replace(theme, scale=scale, **colors)  # type: ignore[arg-type]


def _build_style_sheet(scale: float) -> str:
    """Return the style sheet that enlarges controls for `scale`; empty on a small screen."""
    font_size = round(11 * scale)
    return f"{_SELECTORS} {{ font-size: {font_size}px; }}" if font_size > 13 else ""


class PresenterController(QObject):
    """Sets the window's state and theme. The workspace rearranges itself on `toggled`."""

    toggled = Signal()
    scale_changed = Signal()

    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        go_forward: Callable[[], None],
        go_back: Callable[[], None],
    ) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self._page_actions = {int(Qt.Key.Key_PageDown): go_forward, int(Qt.Key.Key_PageUp): go_back}
        self.is_active = False
        self.screen_overlay = ScreenOverlay(window)
        self._theme, self._geometry = session.evaluation.theme, window.saveGeometry()
        self._showed_future_steps = True

    def enter(self, screen: QScreen | None = None) -> None:
        """Go full screen on `screen`, by default the last one selected or else the window's."""
        window, session = self._window, self._session
        if screen:
            preferences.set_value(_SCREEN_KEY, screen.name())
        name = preferences.get_text(_SCREEN_KEY)
        matches = (other for other in QGuiApplication.screens() if other.name() == name)
        screen = screen or next(matches, window.screen())
        self._theme, self._geometry = session.evaluation.theme, window.saveGeometry()
        self._showed_future_steps = session.experiment.view.get_option(view_options.FUTURE_STEPS)
        self.is_active = True
        self._set_future_steps_visible(False)
        window.menuBar().hide()
        self.toggled.emit()
        if screen is not window.screen():
            window.showNormal()
            window.setScreen(screen)
            window.move(screen.geometry().topLeft())
        window.showFullScreen()
        window.installEventFilter(self)
        window.setFocus()
        self._update_scale()

    def leave(self) -> None:
        window = self._window
        window.removeEventFilter(self)
        self.is_active = False
        self.screen_overlay.set_mode(is_blank=False, has_spotlight=False)
        self._apply_theme(self._theme)
        self._set_future_steps_visible(self._showed_future_steps)
        window.menuBar().show()
        self.toggled.emit()
        window.showNormal()
        window.restoreGeometry(self._geometry)
        window.setFocus()

    def toggle_blank(self) -> None:
        overlay = self.screen_overlay
        overlay.set_mode(is_blank=not overlay.is_blank, has_spotlight=overlay.has_spotlight)

    def toggle_spotlight(self) -> None:
        overlay = self.screen_overlay
        overlay.set_mode(is_blank=False, has_spotlight=not overlay.has_spotlight)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._update_scale()
        elif event.type() == QEvent.Type.Close:
            self.leave()  # or the next launch would restore a full screen
        elif isinstance(event, QKeyEvent) and (action := self._get_key_action(event)):
            if event.type() == QEvent.Type.KeyPress:
                action()
            event.accept()  # accepting a ShortcutOverride suppresses the window's shortcuts
            return True
        return False

    def _get_key_action(self, event: QKeyEvent) -> Callable[[], object] | None:
        key, is_typing = event.key(), isinstance(self._window.focusWidget(), QLineEdit)
        if event.modifiers() & ~_IGNORED_MODIFIERS:
            return None
        if page_action := self._page_actions.get(key):  # on a blank screen, it only unblanks
            return self.toggle_blank if self.screen_overlay.is_blank else page_action
        if key in (Qt.Key.Key_Escape, Qt.Key.Key_F5):
            return self._window.setFocus if is_typing else self.leave
        letters = {event.text().lower(), chr(key).lower() if key < 0x10000 else ""}
        if is_typing or not letters & (_BLANK_KEYS | _SPOTLIGHT_KEYS):
            return None
        return self.toggle_blank if letters & _BLANK_KEYS else self.toggle_spotlight

    def _set_future_steps_visible(self, is_visible: bool) -> None:
        experiment = self._session.experiment
        options = {**experiment.view.options, view_options.FUTURE_STEPS.key: False}
        if is_visible:
            del options[view_options.FUTURE_STEPS.key]
        self._session.edit(experiment.with_view(options=options))

    def _update_scale(self) -> None:
        self.screen_overlay.setGeometry(self._window.rect())
        self._apply_theme(_build_presenter_theme(self._theme, self._window.size()))
        self.scale_changed.emit()

    def _apply_theme(self, theme: Theme) -> None:
        app, old = QApplication.instance(), self._session.evaluation.theme
        assert isinstance(app, QApplication)
        if replace(old, scale=theme.scale) != theme:
            apply_theme(app, theme)
        if (sheet := _build_style_sheet(theme.scale)) != self._window.styleSheet():
            self._window.setStyleSheet(sheet)
        if old != theme:
            self._session.evaluation.set_theme(theme)
