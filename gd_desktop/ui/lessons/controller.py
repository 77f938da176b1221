"""The open lesson and its current page. Each page is shown in a document of its own."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QScreen
from PySide6.QtWidgets import QMainWindow

from gd_desktop.core.common.messages import Refusal, get_language
from gd_desktop.document.lessons.catalog import PLAYLISTS
from gd_desktop.document.lessons.expressions import create_unknown_name_error
from gd_desktop.document.lessons.lesson import Lesson, Page, PageState
from gd_desktop.document.model import view_options
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.result_visibility import get_persistent_options, is_lesson_view
from gd_desktop.document.storage.open_documents import Document
from gd_desktop.ui.lessons.background_jobs import LessonJobs
from gd_desktop.ui.lessons.page_animation import PageAnimation, get_phase
from gd_desktop.ui.platform import lesson_progress
from gd_desktop.ui.presentation.controller import PresenterController
from gd_desktop.ui.rendering.page_text import PageTexts
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.registry import CHART_VIEWS, MAIN_VIEWS
from gd_desktop.ui.workers.worker import Job, JobPriority


class LessonController(QObject):
    changed = Signal()

    def __init__(self, window: QMainWindow, session: Session) -> None:
        super().__init__(window)
        self.window, self.session = window, session
        self.lesson: Lesson | None = None
        self.playlist: Sequence[Lesson] = ()
        self.page_index = self.state_index = 0
        self.selected_choice: int | None = None
        self.shows_welcome = False
        self._page_document: Document | None = None
        self._user_documents: list[Document] = []
        """The documents that were open before the lesson. Closing it shows the first."""
        self.animation = PageAnimation(self, session)
        self.jobs = LessonJobs(self, session)
        self.jobs.changed.connect(self._on_jobs_changed)
        self.validation_job: Job[list[Refusal]] = Job(self, session.worker, JobPriority.BACKGROUND)
        self.validation_job.result_ready.connect(self._report_first_error)
        self.presenter = PresenterController(window, session, self.go_forward, self.go_back)
        self.presenter.toggled.connect(self._on_presenter_toggled)
        session.opened.connect(self._on_document_opened)

    @property
    def page(self) -> Page | None:
        return self.lesson.pages[self.page_index] if self.lesson else None

    @property
    def page_state(self) -> PageState | None:
        return self.page.states[self.state_index] if self.page else None

    @property
    def page_texts(self) -> PageTexts | None:
        """The current page's texts, or None until the worker has rendered them."""
        if not self.lesson:
            return None
        return self.jobs.get_page_texts(self.lesson, self.page_index, get_language())

    @property
    def is_at_end(self) -> bool:
        return bool(self.lesson and self.page_state is self.lesson.pages[-1].states[-1])

    def get_adjacent_lesson(self, offset: int) -> Lesson | None:
        """Return the lesson `offset` positions from the open one in its playlist, if any."""
        if self.lesson not in self.playlist:
            return None
        index = self.playlist.index(self.lesson) + offset
        return self.playlist[index] if 0 <= index < len(self.playlist) else None

    def open_lesson(
        self, lesson: Lesson, page: int = 0, playlist: Sequence[Lesson] = (), page_state: int = 0
    ) -> None:
        """Open `lesson` at the zero-based `page`. `playlist` defaults to the first that has it."""
        try:
            for lesson_page in lesson.pages:
                lesson_page.build_experiment()
                _validate_view_names(lesson_page)
        except Refusal as refusal:
            self.session.notifier.post(refusal)
            return
        if not self.lesson:
            self._user_documents = self.session.documents.get_all()
        playlists = (entry.lessons for entry in PLAYLISTS if lesson.number in entry.lesson_numbers)
        self.lesson, self.playlist = lesson, playlist or next(playlists, ())
        self.dismiss_welcome()
        self.go_to_page(min(max(page, 0), len(lesson.pages) - 1), page_state)

    def close_lesson(self) -> None:
        if self.lesson:
            self.session.open_document(self._user_documents[0])

    def go_to_page(self, page_index: int, state_index: int = 0) -> None:
        assert self.lesson
        page = self.lesson.pages[page_index]
        document = Document(self._build_experiment(page, state_index), is_lesson_page=True)
        self._show_page(document, page_index, state_index % len(page.states))

    def restore_page(self) -> None:
        """Reset the page to its initial state, as an edit that can be undone."""
        if not (self.page and (document := self._page_document)):
            return
        # A saved page is the user's file, and a background page's edits are not on screen.
        if document.path or document is not self.session.documents.current:
            self.go_to_page(self.page_index)
        else:
            document.history.record(self._build_experiment(self.page))
            document.viewports.clear()
            self._show_page(document, self.page_index, 0)

    def go_forward(self) -> None:
        """Go to the next state, page or lesson; with no lesson, to the next phase or step."""
        if not (self.lesson and self.page):
            self.session.playback.step_forward()
        elif self.state_index + 1 < len(self.page.states):
            self.animation.finish()
            self._go_to_state(self.state_index + 1)
        elif not self.is_at_end:
            self.go_to_page(self.page_index + 1)
        elif next_lesson := self.get_adjacent_lesson(1):
            self.open_lesson(next_lesson, playlist=self.playlist)

    def go_back(self) -> None:
        if not self.lesson:
            self.session.playback.step_back()
        elif self.state_index:
            self._go_to_state(self.state_index - 1)
        elif self.page_index:
            self.go_to_page(self.page_index - 1, -1)
        elif previous_lesson := self.get_adjacent_lesson(-1):
            self.lesson = previous_lesson
            self.go_to_page(len(previous_lesson.pages) - 1, -1)

    def select_choice(self, choice: int) -> None:
        """Record the zero-based `choice`, and reveal the answer."""
        if self.page and self.page_state and not self.page_state.is_revealed:
            self.selected_choice = choice
            self._go_to_state([state.is_revealed for state in self.page.states].index(True))

    def toggle_presenter(self, screen: QScreen | None = None) -> None:
        """Enter presenter mode, or leave it."""
        if self.presenter.is_active:
            self.presenter.leave()
        else:
            self.dismiss_welcome()
            self.presenter.enter(screen)

    def show_welcome(self) -> None:
        """Show the welcome banner, unless it was dismissed or a lesson was ever opened."""
        is_busy = self.lesson or self.presenter.is_active
        self.shows_welcome = lesson_progress.is_first_launch() and not is_busy
        self.changed.emit()

    def dismiss_welcome(self) -> None:
        lesson_progress.mark_welcome_shown()
        if self.shows_welcome:
            self.shows_welcome = False
            self.changed.emit()

    def _show_page(self, document: Document, page_index: int, state_index: int) -> None:
        assert self.lesson
        page = self.lesson.pages[page_index]
        page_state = page.states[state_index]
        self.page_index, self.state_index, self.selected_choice = page_index, state_index, None
        self._page_document = document
        self.animation.stop()
        self.session.open_document(document, (page_state.step, get_phase(page_state)))
        for next_page in self.lesson.pages[page_index + 1 :][:1]:
            self.session.evaluation.prefetch(self._build_experiment(next_page))
        self.jobs.set_page(page)
        self._notify_changed()

    def _on_document_opened(self) -> None:
        """End the lesson when a file or one of `_user_documents` is shown.

        It continues on an example or a new table, which a page may tell the student to open.
        """
        document = self.session.documents.current
        if not self.lesson:
            if not document.is_from_file:  # it may have been created during a lesson
                self._reveal_hidden_results()
        elif document.is_from_file or document in self._user_documents:
            self.lesson, self._page_document, self._user_documents = None, None, []
            self.animation.stop()
            self.jobs.set_page(None)
            self._reveal_hidden_results()
            self.changed.emit()

    def _go_to_state(self, state_index: int) -> None:
        """Go to `state_index` on the current page, keeping the user's edits."""
        assert self.page
        page_state = self.page.states[state_index]
        move = self.animation.play_to if state_index > self.state_index else self.animation.jump_to
        self.state_index = state_index
        if not page_state.is_revealed:
            self.selected_choice = None
        move(page_state, page_state.get_view(self.presenter.is_active))
        self._notify_changed()

    def _reveal_hidden_results(self) -> None:
        """Remove the view options that hid a page's answer, and release the page's settings."""
        experiment = self.session.experiment.with_lesson_closed()
        if is_lesson_view(experiment.view):
            overrides = {view_options.FUTURE_STEPS.key: False} if self.presenter.is_active else {}
            options = get_persistent_options(experiment.view) | overrides
            self.session.edit(experiment.with_view(options=options))

    def _notify_changed(self) -> None:
        needs_no_task = self.page and (self.presenter.is_active or not self.page.schema.task)
        if self.lesson and self.is_at_end and needs_no_task:
            lesson_progress.mark_lesson_finished(self.lesson)
        self.changed.emit()

    def _build_experiment(self, page: Page, state_index: int = 0) -> Experiment:
        view = page.states[state_index].get_view(self.presenter.is_active)
        return replace(page.build_experiment(), view=view)

    def _on_jobs_changed(self) -> None:
        if self.lesson and self.jobs.grade.is_done and self.page is self.lesson.pages[-1]:
            lesson_progress.mark_lesson_finished(self.lesson)
        self.changed.emit()

    def _report_first_error(self) -> None:
        if self.validation_job.result and self.validation_job.result_args == (self.lesson,):
            self.session.notifier.post(self.validation_job.result[0])

    def _on_presenter_toggled(self) -> None:
        self.animation.finish()
        if self.page_state:
            option = view_options.FUTURE_STEPS
            value = self.page_state.get_view(self.presenter.is_active).get_option(option)
            self.session.edit(self.session.experiment.with_option(option, value))
        self.changed.emit()


def _validate_view_names(page: Page) -> None:
    """Raise a `Refusal` if `page` names an unknown tab. Only the UI layer knows the tabs."""
    for state in page.states:
        for name, tabs in ((state.view.stage, MAIN_VIEWS), (state.view.chart, CHART_VIEWS)):
            if name and name not in (names := [tab.name for tab in tabs]):
                raise page.create_error("show", create_unknown_name_error(name, names).message)
