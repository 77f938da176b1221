"""A grid of titled thumbnails, which are blank until a worker has computed them."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.rendering.thumbnails import Thumbnail


class ThumbnailGallery(QListWidget):
    def __init__(self, name: str, theme: Theme, icon_size: QSize, cell_size: QSize) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setIconSize(icon_size)
        self.setGridSize(cell_size)
        self._pending_items: dict[object, QListWidgetItem] = {}
        self._placeholder = QPixmap(icon_size)
        self._placeholder.fill(theme.page)

    def add_entry(self, key: object, title: str, gap: int) -> QListWidgetItem:
        """Return a new item for the thumbnail `key`, `gap` pixels smaller than its cell."""
        self._pending_items[key] = item = QListWidgetItem(QIcon(self._placeholder), title, self)
        item.setSizeHint(self.gridSize() - QSize(gap, gap))
        return item

    def show_thumbnails(self, thumbnails: Mapping[Any, Thumbnail], theme: Theme) -> None:
        for key, thumbnail in thumbnails.items():
            if item := self._pending_items.pop(key, None):
                pixmap = thumbnail.render_pixmap(self.iconSize(), theme, self.devicePixelRatio())
                icon = QIcon(pixmap)
                icon.addPixmap(pixmap, QIcon.Mode.Selected)
                item.setIcon(icon)
