"""A tab bar that moves the tabs that do not fit into a More menu."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QTabBar, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.ui.widgets.factories import create_menu_button

_MAX_VISIBLE_TABS = 6
_PADDING = 18


class OverflowTabBar(QWidget):
    """`on_select` is called only for user input. The current tab is always visible."""

    def __init__(self, name: str, on_select: Callable[[int], object]) -> None:
        super().__init__()
        self.titles: Sequence[str] = ()
        self.select_tab = on_select
        self._current_index = 0
        self._visible_indices: list[int] = []
        self.tabs = QTabBar(self, expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName(name)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.currentChanged.connect(lambda index: on_select(self._visible_indices[index]))
        self.overflow_button = create_menu_button(tr("More"), self._fill_menu, role="quiet")
        self.overflow_button.setParent(self)
        self.overflow_button.hide()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def set_titles(self, titles: Sequence[str]) -> None:
        self.titles, self._visible_indices, self._current_index = titles, [], -1

    def set_current_index(self, index: int) -> None:
        if index != self._current_index:
            self._current_index = index
            self._layout_tabs()

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 13)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._layout_tabs()

    def _layout_tabs(self) -> None:
        widths = [self.fontMetrics().horizontalAdvance(title) + _PADDING for title in self.titles]
        indices, button_width = list(range(len(widths))), self.overflow_button.sizeHint().width()
        if sum(widths) > self.width() or len(widths) > _MAX_VISIBLE_TABS:
            while len(indices) > 1 and (
                len(indices) >= _MAX_VISIBLE_TABS
                or sum(widths[index] for index in indices) + button_width > self.width()
            ):
                indices.remove(max(index for index in indices if index != self._current_index))
        self.tabs.blockSignals(True)
        if indices != self._visible_indices:
            self._visible_indices = indices
            while self.tabs.count():
                self.tabs.removeTab(0)
            for index in indices:
                self.tabs.addTab(self.titles[index])
        if self._current_index in indices:
            self.tabs.setCurrentIndex(indices.index(self._current_index))
        self.tabs.blockSignals(False)
        self.tabs.resize(self.tabs.sizeHint().width(), self.height())
        self.overflow_button.setGeometry(self.tabs.width(), 0, button_width, self.height() - 2)
        self.overflow_button.setVisible(len(indices) < len(widths))

    def _fill_menu(self, menu: QMenu) -> None:
        for index, title in enumerate(self.titles):
            if index not in self._visible_indices:
                menu.addAction(title).triggered.connect(partial(self.select_tab, index))
