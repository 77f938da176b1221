"""Latencies in a lecture: turning a page, rotating a surface and exporting a video."""

import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter
from PySide6.QtCore import QSize

from benchmarks.data_baselines import create_figure
from benchmarks.harness import Row, sample_alternately, time_call
from benchmarks.solver_rows import ROSENBROCK, build_rosenbrock, lambdify_formula, run_numpy_loop
from benchmarks.window_rows import show_window, wait_until, wait_until_painted
from gd_desktop.document.lessons.catalog import load_lessons
from gd_desktop.document.model.examples import load_example
from gd_desktop.ui.export.offscreen_renderer import RenderRequest
from gd_desktop.ui.export.video import write_video
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.shell.app import get_application
from gd_desktop.ui.views.base.contours import ContourView


def is_page_painted(window):
    """Return whether `window` has painted the lesson page's text, step and main view."""
    session, view = window.session, window.workspace.main_tabs.view
    frame = session.evaluation.frame
    contour_views = [child for child in view.findChildren(ContourView) if child.isVisible()]
    return (
        window.lesson_controller.page_texts
        and frame.result.experiment.equals_ignoring_view(session.experiment)
        and frame.step == session.playback.step
        and all(child.contours.result and child.plot.updatesEnabled() for child in contour_views)
        and not any(plot._is_paint_pending for plot in view.findChildren(Plot) if plot.isVisible())
    )


def measure_page_turns():
    """Time every page of every lesson. Finer contours and verdicts may follow the first paint."""
    times, paint_times = [], []
    with show_window(load_example("valley")) as window:
        window.session.repaint_scheduler.painted.connect(
            lambda: is_page_painted(window) and paint_times.append(perf_counter())
        )
        for lesson in load_lessons().values():
            window.lesson_controller.open_lesson(lesson)
            for page_index in range(1, len(lesson.pages)):
                window.session.wait_until_idle()  # as while the page is read
                paint_times.clear()
                start_time = perf_counter()
                window.lesson_controller.go_to_page(page_index)
                wait_until(lambda: paint_times)
                times.append(paint_times[0] - start_time)
    yield Row("a page turn", "the budget", times, [0.1], max_ratio=1)
    yield Row("the slowest page turn", "the budget", [max(times)], [0.1], max_ratio=1)


def measure_surface():
    """Rotate the same mesh, at the same size, by 3° per frame."""
    with show_window(load_example("camel").with_view(stage="surface")) as window:
        view = window.workspace.main_tabs.view
        slider, figure = view.sliders["turn"], create_figure(view.plot.width(), view.plot.height())
        axes, nodes = figure.add_subplot(projection="3d"), view.mesh.result.nodes.transpose(2, 0, 1)
        axes.plot_surface(*nodes, rstride=1, cstride=1, cmap="viridis", lw=0, antialiased=False)

        def rotate_view():
            slider.setValue((slider.value() + 3 + 180) % 360 - 180)
            wait_until_painted(window.session)

        def rotate_baseline():
            axes.view_init(axes.elev, axes.azim + 3)
            figure.canvas.draw()

        times = sample_alternately(
            lambda: time_call(rotate_view), lambda: time_call(rotate_baseline), 12, app_calls=5
        )
    yield Row("rotate the surface", "plot_surface", *times, min_speedup=5)


def write_baseline_gif(path):
    f, gradient = lambdify_formula(ROSENBROCK)
    xs, ys = np.transpose(run_numpy_loop(gradient, (-1.2, 1.0), 0.001, 199))
    figure = create_figure(800, 450)
    axes = figure.add_subplot(xlabel="x", ylabel="y")
    x, y = np.meshgrid(np.linspace(-1.5, -0.6, 100), np.linspace(0.7, 1.2, 100))
    axes.contourf(x, y, np.log1p(f(x, y)), 20)
    (trajectory,), (marker,) = axes.plot([], []), axes.plot([], [], "o")

    def draw_step(step):
        trajectory.set_data(xs[: step + 1], ys[: step + 1])
        marker.set_data([xs[step]], [ys[step]])

    FuncAnimation(figure, draw_step, frames=200).save(path, writer=PillowWriter(fps=25))


def measure_video():
    get_application()
    request = RenderRequest(build_rosenbrock("gd", 199, lr=0.001), QSize(800, 450), "contours")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "video.gif")
        times = [time_call(write_video, request, path, lambda _: None) for _ in range(3)]
        baseline_times = [time_call(write_baseline_gif, path)]
    yield Row("a 200-frame GIF", "FuncAnimation", times, baseline_times, min_speedup=2)
