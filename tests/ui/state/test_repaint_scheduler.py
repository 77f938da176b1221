import threading

import pytest
from PySide6.QtCore import QEvent, QObject

from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.workers.worker import Job, JobPriority


class PaintRecorder(QObject):
    """Records the result of `observe` at each paint event of `widget`."""

    def __init__(self, widget, observe=lambda: None):
        super().__init__(widget)
        self.observations, self.observe = [], observe
        widget.installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.observations.append(self.observe())
        return False


@pytest.fixture
def blocked_job(drive):
    """Yield a window, a running job, and the event that lets the job finish."""
    app, may_finish = drive(example="valley"), threading.Event()
    job = Job(app.window, app.session.worker, JobPriority.PLOT)
    job.submit(may_finish.wait, 30)
    yield app, job, may_finish
    may_finish.set()


def test_plots_that_change_together_are_painted_together(drive):
    app = drive(example="line-fit")
    plots = [plot for plot in app.ui.findChildren(Plot) if plot.isVisible()]
    assert len(plots) == 3
    window_paints = []
    app.session.repaint_scheduler.painted.connect(lambda: window_paints.append(True))
    paints = [PaintRecorder(plot.viewport(), lambda: len(window_paints)) for plot in plots]
    for plot in plots:
        plot.was_moved_by_user = True
        plot.set_bounds(Bounds2D(-50, 50, -50, 50))
    app.wait_until_idle()
    assert [recorder.observations.count(0) for recorder in paints] == [1, 1, 1]


def test_slow_job_does_not_block_repaint(blocked_job, qtbot):
    app, job, _ = blocked_job
    paints = PaintRecorder(app.ui.problem_bar.formula_edit, lambda: job.result)
    app.ui.problem_bar.formula_edit.update()
    qtbot.waitUntil(lambda: paints.observations == [None])


def test_text_that_grows_is_never_painted_clipped(drive):
    app = drive(example="valley")
    verdict = app.ui.sidebar.runs_panel.cards[0].verdict_label
    paints = PaintRecorder(
        verdict, lambda: verdict.height() - verdict.heightForWidth(verdict.width())
    )
    verdict.setText("A verdict that takes several lines. " * 4)
    app.wait_until_idle()
    assert paints.observations
    assert min(paints.observations) >= 0
