"""Interactions, timed through the real window until it has painted."""

import itertools
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from time import perf_counter, process_time

import numpy as np
from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, QObject, QPoint, Qt, QTimer
from PySide6.QtTest import QTest

from benchmarks.data_baselines import BatchSurfaceBaseline, NetworkBaseline, create_figure
from benchmarks.harness import Row, sample_alternately, time_call
from benchmarks.solver_rows import ROSENBROCK, build_regression, lambdify_formula, run_numpy_loop
from gd_desktop.core.solver.config import RunConfig, SolverConfig
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.ui.shell.app import open_window

FRAME_SECONDS = 1 / 60
BOUNDS = (-2.0, 2.0, -1.0, 2.5)


@contextmanager
def show_window(experiment):
    window = open_window(experiment)
    window.resize(1600, 900)
    run_event_loop(0.3)
    window.session.wait_until_idle()
    yield window
    window.session.close()
    window.hide()
    window.deleteLater()


def run_event_loop(duration):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * duration), loop.quit)
    loop.exec()


def wait_until(predicate):
    while not predicate():
        QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def wait_until_painted(session, is_ready=lambda: True):
    wait_until(is_ready)
    QCoreApplication.processEvents()
    wait_until(lambda: not session.repaint_scheduler.is_paint_pending)


class ContourBaseline:
    """The same contours, paths and loss curves, which matplotlib draws into memory."""

    def __init__(self, runs):
        self.figure = create_figure(1600, 900)
        self.main_axes, loss = self.figure.subplots(1, 2, width_ratios=(2, 1))
        self.filled_contours = None
        self.draw_contours(lambdify_formula(ROSENBROCK)[0])
        self.runs = runs
        self.paths = [self.main_axes.plot(*run.points.T)[0] for run in runs]
        self.loss_lines = [loss.semilogy(run.values)[0] for run in runs]

    def draw_contours(self, f):
        if self.filled_contours:
            self.filled_contours.remove()
        x, y = np.meshgrid(np.linspace(*BOUNDS[:2], 400), np.linspace(*BOUNDS[2:], 400))
        self.filled_contours = self.main_axes.contourf(x, y, f(x, y), 16)

    def draw(self, step):
        for run, path, loss in zip(self.runs, self.paths, self.loss_lines, strict=True):
            path.set_data(*run.points[:step].T)
            loss.set_data(run.recorded_steps[:step], run.values[:step])
        self.figure.canvas.draw()


def build_race(run_count, steps):
    optimizers = ("gd", "momentum", "nesterov", "adam", "rmsprop", "adagrad", "nadam", "radam")
    lrs = (1e-3, 2e-4, 3e-4, 5e-3, 1e-3, 5e-2, 2e-3, 3e-3)
    runs = tuple(
        RunConfig(name, lr * min(1, 3000 / steps)) for name, lr in zip(optimizers, lrs, strict=True)
    )
    solver_config = SolverConfig(eps=0, steps=steps)
    view = ViewState(region=BOUNDS)
    return Experiment(
        FormulaProblem(ROSENBROCK), runs[:run_count], (-1.2, 1.0), solver_config, view
    )


def create_frame_timer(window, first_step, stride=1):
    """Return a function that shows the next frame of `window` and returns the seconds it took."""
    steps, session = itertools.count(first_step, stride), window.session

    def show_next_frame():
        session.playback.seek(next(steps))
        session.wait_until_idle()

    return lambda: time_call(show_next_frame)


def measure_playback():
    with show_window(build_race(8, 3000)) as window:
        baseline = ContourBaseline(window.session.evaluation.frame.runs)
        draw_baseline = partial(time_call, baseline.draw, 2500)
        times = sample_alternately(
            create_frame_timer(window, 2000, 2), draw_baseline, rounds=15, app_calls=25
        )
    yield Row("a frame: 8 runs of 3,000 steps", "matplotlib", *times, min_speedup=10)
    with show_window(build_race(8, 100_000)) as window:
        times = sample_alternately(
            create_frame_timer(window, 90_000, 2), draw_baseline, rounds=15, app_calls=25
        )
    yield Row("the same at 100,000 steps", "matplotlib at 3,000", *times, min_speedup=10)


def measure_data_playback():
    for name, label, baseline_class in (
        ("sgd-decay", "the changing SGD surface", BatchSurfaceBaseline),
        ("spirals", "spirals, 2-16-16-2", NetworkBaseline),
    ):
        with show_window(load_example(name)) as window:
            baseline, steps = (
                baseline_class(window.session.evaluation.frame),
                itertools.count(30, 25),
            )
            times = sample_alternately(
                create_frame_timer(window, 20),
                lambda baseline=baseline, steps=steps: time_call(baseline.draw, next(steps)),
                rounds=15,
                app_calls=25,
            )
        yield Row(f"a frame of {label}", "matplotlib", *times, min_speedup=10)
        yield Row("the same", "60 Hz", times[0], [FRAME_SECONDS], max_ratio=1)


def measure_dragging():
    gradient = lambdify_formula(ROSENBROCK)[1]
    with show_window(build_race(1, 1000)) as window:
        session, baseline = window.session, ContourBaseline(window.session.evaluation.frame.runs)

        def draw_baseline():
            baseline.paths[0].set_data(*np.transpose(run_numpy_loop(gradient, (-1, 1), 1e-3, 1000)))
            baseline.figure.canvas.draw()

        def is_solved():
            result = session.evaluation.frame.result
            return result.experiment is session.experiment and result.is_finished

        def time_drag(widget, positions):
            def move_mouse():
                QTest.mouseMove(widget, next(positions))
                wait_until_painted(session, is_solved)

            def time_move():
                session.wait_until_idle()
                return time_call(move_mouse)

            QTest.mousePress(widget, Qt.MouseButton.LeftButton, pos=next(positions))
            times = sample_alternately(
                time_move, lambda: time_call(draw_baseline), rounds=12, app_calls=8
            )
            QTest.mouseRelease(widget, Qt.MouseButton.LeftButton)
            return times

        plot = window.workspace.main_tabs.view.contours.plot
        points = [(-1.2 + 0.02 * k, 1 + 0.005 * k) for k in range(110)]
        times = time_drag(
            plot.viewport(), (plot.to_widget_position(point).toPoint() for point in points)
        )
        yield Row("drag the start, 1,000 steps", "NumPy and matplotlib", *times, min_speedup=4)
        slider = window.workspace.runs.cards[0].lr_row.slider
        points = [QPoint(x, 9) for x in range(12, 42, 3)]
        times = time_drag(slider, itertools.cycle(points))
        yield Row("drag lr, 1,000 steps", "NumPy and matplotlib", *times, min_speedup=4)


def measure_new_formula():
    templates = (
        "{k}*x**2 + y**2 + x*y",
        "(x**2 + y - {k})**2 + (x + y**2 - 7)**2",
        "sin({k}*x)*cos(y) + (x**2 + y**2)/5",
        "log(1 + x**2 + {k}*y**2) - exp(-(x - 1)**2)",
    )

    def iter_formulas():
        return (template.format(k=k / 4) for k in itertools.count(5) for template in templates)

    with show_window(load_example("valley")) as window:
        session, formula_edit = window.session, window.workspace.problem_bar.formula_edit
        contours, baseline = window.workspace.main_tabs.view.contours.contours, ContourBaseline([])
        formulas, baseline_formulas = iter_formulas(), iter_formulas()

        def paste_formula():
            old_objective = session.evaluation.frame.objective
            formula_edit.selectAll()
            formula_edit.insert(next(formulas))
            wait_until_painted(
                session,
                lambda: (
                    session.evaluation.frame.objective is not old_objective and contours.is_current
                ),
            )

        def time_paste():
            seconds = time_call(paste_formula)
            session.wait_until_idle()
            return seconds

        def draw_baseline():
            baseline.draw_contours(lambdify_formula(next(baseline_formulas))[0])
            baseline.figure.canvas.draw()

        times = sample_alternately(time_paste, lambda: time_call(draw_baseline), rounds=24)
    yield Row("a new formula, to its contours", "lambdify and contourf", *times, min_speedup=2)


@contextmanager
def record_loop_iterations():
    """Yield a list of the times at which the event loop polls for input."""
    timestamps, timer = [perf_counter()], QTimer(interval=1)
    about_to_block = QCoreApplication.eventDispatcher().aboutToBlock
    connection = about_to_block.connect(lambda: timestamps.append(perf_counter()))
    timer.start()
    yield timestamps
    timer.stop()
    QObject.disconnect(connection)


def measure_pauses():
    """Time the longest event loop iteration while playing and switching charts under load."""
    experiments = (
        build_race(1, 2_000_000),
        build_regression(1_000_000, 10, batch=32)[2],
        load_example("spirals"),
        load_example("rastrigin").with_view(stage="basins", chart="sweep"),
        load_example("logistic").with_view(chart="sweep"),
    )
    max_pauses = []
    with show_window(load_example("valley")) as window:
        for is_warm, experiment in itertools.product((False, True), experiments):
            batch = experiment.runs[0].batch
            with record_loop_iterations() as timestamps:
                window.session.open(experiment)
                window.session.playback.play()
                run_event_loop(2.5)
                window.session.edit(replace(experiment, runs=(RunConfig("adam", batch=batch),)))
                for chart in ("gradient", "table", "loss"):  # while the worker selects an lr
                    window.session.edit(window.session.experiment.with_view(chart=chart))
                    run_event_loop(0.2)
            max_pauses += [np.diff(timestamps).max()] * is_warm
    yield Row(
        "longest pause beside a busy worker",
        "60 Hz",
        [max(max_pauses)],
        [FRAME_SECONDS],
        max_ratio=3,
    )


class PaintCounter(QObject):
    paint_count = 0

    def eventFilter(self, watched, event):
        self.paint_count += event.type() == QEvent.Type.Paint
        return False


def measure_idle():
    with show_window(load_example("valley")):
        run_event_loop(3)
        counter = PaintCounter()
        QCoreApplication.instance().installEventFilter(counter)
        start_time = process_time()
        run_event_loop(3)
        cpu_seconds = process_time() - start_time
        QCoreApplication.instance().removeEventFilter(counter)
    yield Row("idle for 3 s: processor time", "wall time", [cpu_seconds], [3], max_ratio=0.002)
    yield Row("idle for 3 s: repaints", "60 Hz", [counter.paint_count], [180], max_ratio=0, unit="")
