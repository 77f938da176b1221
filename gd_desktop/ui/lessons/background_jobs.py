"""Background jobs of a lesson: rendering its pages in advance, and grading its task."""

from PySide6.QtCore import QObject, Signal

from gd_desktop.document.lessons.grading import TaskGrade, grade_task
from gd_desktop.document.lessons.lesson import Lesson, Page
from gd_desktop.document.lessons.queries import EvaluationContext
from gd_desktop.document.model.evaluation import ExperimentResult
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.rendering.page_text import PageTexts, render_page_texts
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.workers.worker import Job, JobPriority


class LessonJobs(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self._page: Page | None = None
        self._texts_by_page: dict[tuple[Page, str], PageTexts] = {}
        self._render_queue: list[tuple[Page, str]] = []
        self._render_job: Job[PageTexts] = Job(self, session.worker, JobPriority.TEXT)
        self._render_job.result_ready.connect(self._on_rendered)
        self._grading_job: Job[TaskGrade] = Job(self, session.worker, JobPriority.TEXT)
        self._grading_job.result_ready.connect(self._on_graded)
        self.grade = TaskGrade(False)
        session.evaluation.frame_changed.connect(self._request_grading)

    def get_page_texts(self, lesson: Lesson, index: int, language: str) -> PageTexts | None:
        """Return the texts of page `index` in `language`, or None until they are rendered.

        The other pages of `lesson` are queued too: nearest first, the next before the previous.
        """
        pages = sorted(lesson.pages, key=lambda page: abs(page.number - index - 1.25))
        self._render_queue = [(page, language) for page in pages]
        self._render_next_page()
        return self._texts_by_page.get(self._render_queue[0])

    def set_page(self, page: Page | None) -> None:
        self._page, self.grade = page, TaskGrade(False)
        self._grading_job.cancel()
        if not page:
            self._render_queue = []
        self._request_grading()

    def _render_next_page(self) -> None:
        if missing := [key for key in self._render_queue if key not in self._texts_by_page]:
            self._render_job.submit(render_page_texts, *missing[0])

    def _on_rendered(self) -> None:
        page, language = self._render_job.result_args
        self._texts_by_page[page, language] = self._render_job.result or {}
        self._render_next_page()
        if page is self._page:
            self.changed.emit()

    def _request_grading(self) -> None:
        page, frame = self._page, self._session.evaluation.frame
        experiment = self._session.experiment
        if not (page and page.schema.task and frame and frame.result.is_finished):
            return
        if experiment.equals_ignoring_view(frame.result.experiment):
            self._grading_job.submit(_grade_task, page, experiment, frame.step, frame.result)

    def _on_graded(self) -> None:
        if self._grading_job.result and self._grading_job.result != self.grade:
            self.grade = self._grading_job.result
            self.changed.emit()


def _grade_task(
    page: Page, experiment: Experiment, step: int, result: ExperimentResult
) -> TaskGrade:
    return grade_task(page, EvaluationContext(experiment, step, result))
