"""Labels, buttons, cards and layouts in the app's style. Text is never parsed as markup."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QKeyEvent, QPainter, QPaintEvent, QPalette, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QVBoxLayout,
    QWidget,
)

from gd_desktop.ui.rendering.markers import get_marker_path

type LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A widget or layout, optionally paired with its stretch factor. None is an expanding spacer."""

_ARROW_KEYS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down)


def set_style_property(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def create_label(text: str = "", *, tone: str = "", role: str = "", wraps: bool = False) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wraps)
    widget.setProperty("tone", tone)
    widget.setProperty("role", role)
    return widget


class _ArrowIgnoringButton(QPushButton):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Pass the arrow keys to the window, which steps with them, instead of moving the focus."""
        if event.key() in _ARROW_KEYS:
            event.ignore()
        else:
            super().keyPressEvent(event)


def create_button(
    text: str, on_click: Callable[[], object] | None = None, *, role: str = "", name: str = ""
) -> QPushButton:
    """Return a button that takes no focus on a click, so the playback keys keep working."""
    widget = _ArrowIgnoringButton(text)
    widget.setAccessibleName(name or text)
    widget.setToolTip(name)
    widget.setProperty("role", role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def create_toggle_button(
    text: str, on_click: Callable[[], object], *, role: str = ""
) -> QPushButton:
    widget = create_button(text, on_click, role=role)
    widget.setCheckable(True)
    return widget


def create_close_button(name: str, on_click: Callable[[], object]) -> QPushButton:
    return create_button("×", on_click, role="quiet", name=name)


def attach_menu(widget: QPushButton, fill: Callable[[QMenu], None]) -> QPushButton:
    """Return `widget` with a menu that is cleared and passed to `fill` each time it opens."""
    menu = QMenu(widget)

    def rebuild_menu() -> None:
        menu.clear()
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        fill(menu)

    menu.aboutToShow.connect(rebuild_menu)
    widget.setMenu(menu)
    widget.setProperty("drops", True)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


def create_menu_button(text: str, fill: Callable[[QMenu], None], *, role: str = "") -> QPushButton:
    return attach_menu(create_button(text, role=role), fill)


def create_checkbox(text: str, on_toggle: Callable[[bool], object]) -> QCheckBox:
    widget = QCheckBox(text)
    widget.setAccessibleName(text)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: on_toggle(widget.isChecked()))
    return widget


def add_layout_items(layout: QBoxLayout, *items: LayoutItem) -> None:
    for item in items:
        child, stretch = item if isinstance(item, tuple) else (item, 0)
        if child is None:
            layout.addStretch()
        elif isinstance(child, QLayout):
            layout.addLayout(child, stretch)
        else:
            layout.addWidget(child, stretch)


def create_row(*items: LayoutItem, spacing: int = 6) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setSpacing(spacing)
    add_layout_items(layout, *items)
    return layout


def create_column(parent: QWidget, *items: LayoutItem, spacing: int = 4) -> QVBoxLayout:
    """Return a vertical layout of `items` without margins, installed on `parent`."""
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    add_layout_items(layout, *items)
    return layout


def create_scroll_area(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area


class Card(QFrame):
    def __init__(
        self,
        *,
        horizontal: bool = False,
        margins: tuple[int, ...] = (10, 8, 10, 8),
        spacing: int = 6,
    ) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.box_layout = QHBoxLayout(self) if horizontal else QVBoxLayout(self)
        self.box_layout.setContentsMargins(*margins)
        self.box_layout.setSpacing(spacing)

    def add_items(self, *items: LayoutItem) -> None:
        add_layout_items(self.box_layout, *items)


class ValueComboBox(QComboBox):
    """A combo box of arbitrary values. `on_select` is called only for user input."""

    def __init__(self, name: str, on_select: Callable[[Any], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMaxVisibleItems(20)
        self._titles: Mapping[Any, str] = {}
        self.activated.connect(lambda index: on_select(list(self._titles)[index]))

    def set_items(self, titles: Mapping[Any, str]) -> None:
        if titles != self._titles:
            self._titles = titles
            self.clear()
            self.addItems(list(titles.values()))
            self.updateGeometry()

    def set_value(self, value: object) -> None:
        values = list(self._titles)
        self.setCurrentIndex(values.index(value) if value in values else -1)

    def sizeHint(self) -> QSize:
        widths = (self.fontMetrics().horizontalAdvance(text) for text in self._titles.values())
        return QSize(min(max(widths, default=0), 220) + 58, super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(70, super().sizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Elide the current text, which Qt would clip in the middle of a character."""
        self.initStyleOption(option := QStyleOptionComboBox())
        control, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        width = self.style().subControlRect(control, option, field, self).width()
        elide = self.fontMetrics().elidedText
        option.currentText = elide(self.currentText(), Qt.TextElideMode.ElideRight, width)
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(control, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the panel must not change the value


class RunMarker(QWidget):
    """A run's marker, with the color and shape that the plots use."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(16, 16)
        self._style = (0, "")

    def set_run_style(self, style: int, color: str) -> None:
        if self._style != (style, color):
            self._style = (style, color)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        style, color = self._style
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(get_marker_path(style, 5.5).translated(QPointF(8, 8)), QColor(color))


class FastLabel(QWidget):
    """An elided label for text that changes every frame. It never invalidates the layout."""

    def __init__(self, *, bold: bool = False) -> None:
        super().__init__()
        self.text = ""
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)  # avoids repainting the parent
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        font = QFont()
        font.setBold(bold)
        self.setFont(font)

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.setAccessibleName(text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, text, width = self.fontMetrics(), self.text, self.width() - 4
        if metrics.horizontalAdvance(text) > width:  # measuring is much faster than eliding
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)
        with QPainter(self) as painter:
            painter.drawText(4, (self.height() - metrics.height()) // 2 + metrics.ascent(), text)
