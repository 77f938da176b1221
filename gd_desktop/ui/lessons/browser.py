"""The dialog that lists the lessons by playlist, and the first-launch banner."""

from collections.abc import Iterator
from contextlib import suppress

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QFrame, QListView, QListWidgetItem, QTabWidget, QVBoxLayout

from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.document.lessons.catalog import PLAYLISTS, load_lessons
from gd_desktop.document.lessons.lesson import Lesson
from gd_desktop.ui.lessons.controller import LessonController
from gd_desktop.ui.lessons.file_actions import prompt_open_lesson
from gd_desktop.ui.platform.lesson_progress import is_lesson_finished
from gd_desktop.ui.rendering.thumbnails import Thumbnail, build_thumbnail
from gd_desktop.ui.widgets.factories import (
    create_button,
    create_close_button,
    create_label,
    create_row,
)
from gd_desktop.ui.widgets.thumbnail_gallery import ThumbnailGallery
from gd_desktop.ui.workers.worker import Job, JobPriority

_THUMBNAIL_SIZE, _CELL_SIZE = QSize(176, 100), QSize(204, 150)
_COLUMN_COUNT, _ROW_COUNT = 4, 3


class LessonBrowser(QDialog):
    def __init__(self, controller: LessonController) -> None:
        super().__init__(controller.window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("Lessons"))
        self._controller = controller
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName(tr("Playlists"))
        self.tabs.tabBar().setExpanding(False)
        self.galleries: list[ThumbnailGallery] = []
        for index, playlist in enumerate(PLAYLISTS):
            lessons = playlist.lessons
            self.galleries.append(self._build_gallery(str(playlist.title), lessons))
            progress = f"{sum(map(is_lesson_finished, lessons))} / {len(lessons)}"
            self.tabs.addTab(self.galleries[-1], f"{playlist.title}  ({progress})")
            if lessons == controller.playlist:
                self.tabs.setCurrentIndex(index)
        self.summary_label = create_label(tone="muted", wraps=True)
        self.open_file_button = create_button(tr("Open a lesson file…"), self._open_file)
        self.open_file_button.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.addWidget(self.tabs)
        layout.addLayout(create_row((self.summary_label, 1), self.open_file_button))
        self.resize(_COLUMN_COUNT * _CELL_SIZE.width() + 44, _ROW_COUNT * _CELL_SIZE.height() + 114)
        self.galleries[self.tabs.currentIndex()].setFocus()
        worker = controller.session.file_worker
        self._thumbnail_job = Job[dict[Lesson, Thumbnail]](self, worker, JobPriority.BACKGROUND)
        self._thumbnail_job.result_ready.connect(self._show_thumbnails)
        self.finished.connect(self._thumbnail_job.cancel)
        self._thumbnail_job.submit(_iter_thumbnails)

    def _build_gallery(self, name: str, lessons: list[Lesson]) -> ThumbnailGallery:
        theme = self._controller.session.evaluation.theme
        gallery = ThumbnailGallery(name, theme, _THUMBNAIL_SIZE, _CELL_SIZE)
        gallery.setWordWrap(True)
        gallery.setViewportMargins(0, 10, 0, 0)
        gallery.setResizeMode(QListView.ResizeMode.Adjust)
        gallery.setMouseTracking(True)
        for lesson in lessons:
            title = f"{'✓ ' * is_lesson_finished(lesson)}{lesson.number}. {lesson.title}"
            item = gallery.add_entry(lesson, title, gap=4)
            item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, str(lesson.summary))
        gallery.itemClicked.connect(self._open_lesson)
        gallery.itemActivated.connect(self._open_lesson)
        gallery.itemEntered.connect(self._show_summary)
        gallery.currentItemChanged.connect(self._show_summary)
        return gallery

    def _show_summary(self, item: QListWidgetItem | None) -> None:
        if item and self.isVisible():
            self.summary_label.setText(item.data(Qt.ItemDataRole.AccessibleDescriptionRole))

    def _show_thumbnails(self) -> None:
        theme = self._controller.session.evaluation.theme
        for gallery in self.galleries:
            gallery.show_thumbnails(self._thumbnail_job.result or {}, theme)

    def _open_lesson(self, item: QListWidgetItem) -> None:
        lessons = PLAYLISTS[self.tabs.currentIndex()].lessons
        self._controller.open_lesson(lessons[item.listWidget().row(item)], playlist=lessons)
        self.accept()

    def _open_file(self) -> None:
        self.accept()
        prompt_open_lesson(self._controller)


def _iter_thumbnails() -> Iterator[dict[Lesson, Thumbnail]]:
    thumbnails: dict[Lesson, Thumbnail] = {}
    for lesson in dict.fromkeys(lesson for playlist in PLAYLISTS for lesson in playlist.lessons):
        with suppress(Refusal):  # one failed thumbnail must not block the others
            thumbnail = build_thumbnail(lesson.cover_page.build_experiment())
            thumbnails = {**thumbnails, lesson: thumbnail}
        yield thumbnails


class WelcomeBanner(QFrame):
    def __init__(self, controller: LessonController) -> None:
        super().__init__()
        self._controller = controller
        self.setProperty("role", "banner")
        self.start_button = create_button(tr("Start lesson 1"), self._start_lessons, role="primary")
        self.dismiss_button = create_close_button(tr("Dismiss"), controller.dismiss_welcome)
        text = tr("New to gradient descent? The lessons begin from the slope of a curve.")
        label = create_label(text)
        layout = create_row(label, self.start_button, None, self.dismiss_button, spacing=12)
        layout.setContentsMargins(12, 3, 6, 3)
        self.setLayout(layout)

    def _start_lessons(self) -> None:
        self._controller.open_lesson(next(iter(load_lessons().values())))
