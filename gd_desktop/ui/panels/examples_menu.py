"""The drop-down gallery of examples."""

from collections.abc import Iterator

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidgetItem, QMenu, QPushButton, QWidgetAction

from gd_desktop.core.common.messages import tr
from gd_desktop.document.model.examples import load_example, load_examples
from gd_desktop.document.storage.open_documents import Document
from gd_desktop.ui.rendering.thumbnails import Thumbnail, build_thumbnail
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import create_menu_button
from gd_desktop.ui.widgets.thumbnail_gallery import ThumbnailGallery
from gd_desktop.ui.workers.worker import Job, JobPriority

_THUMBNAIL_SIZE, _CELL_SIZE = QSize(124, 78), QSize(140, 108)
_COLUMN_COUNT, _MAX_VISIBLE_ROWS = 7, 5


def create_examples_button(session: Session) -> QPushButton:
    def fill_menu(menu: QMenu) -> None:
        action = QWidgetAction(menu)
        gallery = ExampleGallery(session, thumbnails)
        gallery.itemClicked.connect(menu.close)
        gallery.itemActivated.connect(menu.close)
        action.setDefaultWidget(gallery)
        menu.addAction(action)
        gallery.setFocus()

    button = create_menu_button(tr("Examples"), fill_menu)
    thumbnails: Job[dict[str, Thumbnail]] = Job(button, session.file_worker, JobPriority.BACKGROUND)
    return button


class ExampleGallery(ThumbnailGallery):
    def __init__(self, session: Session, thumbnails: Job[dict[str, Thumbnail]]) -> None:
        super().__init__(tr("Examples"), session.evaluation.theme, _THUMBNAIL_SIZE, _CELL_SIZE)
        self._session, self._thumbnails = session, thumbnails
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        row_count = min(-(-len(load_examples()) // _COLUMN_COUNT), _MAX_VISIBLE_ROWS)
        self.setFixedWidth(_COLUMN_COUNT * _CELL_SIZE.width() + 22)
        self.setFixedHeight(row_count * _CELL_SIZE.height() + 6)
        for name, example in load_examples().items():
            item = self.add_entry(name, str(example.heading), gap=2)
            item.setToolTip(str(example.description))
            item.setData(Qt.ItemDataRole.UserRole, name)
        self.itemClicked.connect(self._open_example)
        self.itemActivated.connect(self._open_example)
        thumbnails.result_ready.connect(self._update_icons)
        thumbnails.submit(_iter_thumbnails)
        self._update_icons()

    def _update_icons(self) -> None:
        self.show_thumbnails(self._thumbnails.result or {}, self._session.evaluation.theme)

    def _open_example(self, item: QListWidgetItem) -> None:
        name = item.data(Qt.ItemDataRole.UserRole)
        self._session.loader.load(lambda: Document(load_example(name)))


def _iter_thumbnails() -> Iterator[dict[str, Thumbnail]]:
    thumbnails: dict[str, Thumbnail] = {}
    for name in load_examples():
        thumbnails = {**thumbnails, name: build_thumbnail(load_example(name))}
        yield thumbnails
