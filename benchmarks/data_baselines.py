"""The window's data views, animated efficiently in matplotlib.

Artists are created once, grids match the window's, and the runs are precomputed. Nothing is put on
a screen, and the step card is omitted.
"""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.ui.platform.theme import LIGHT
from gd_desktop.ui.views.networks.graph_layout import build_network_layout


def create_figure(width, height):
    """Return a figure of `width` × `height` pixels that draws into memory."""
    return FigureCanvasAgg(Figure(figsize=(width / 100, height / 100), dpi=100)).figure


class DataBaseline:
    """Two plots and the loss curve, which is faint after the current step."""

    def __init__(self, frame):
        self.fit, self.runs, self.run = frame.prepared_problem.fit, frame.runs, frame.run
        self.figure = figure = create_figure(1600, 900)
        grid_spec = figure.add_gridspec(3, 3)
        self.left, self.middle, self.loss = map(
            figure.add_subplot, (grid_spec[:, 0], grid_spec[:, 1], grid_spec[2, 2])
        )
        self.loss.set_xlabel("step")
        self.trajectories = []
        for run_index, run in enumerate(self.runs):
            is_recorded = ~np.isnan(run.values)
            steps = run.recorded_steps[is_recorded]
            self.add_trajectory(self.loss, steps, (steps, run.values[is_recorded]), run_index)
        self.cursor = self.loss.axvline(0, color="grey")

    def add_trajectory(self, axes, steps, points, run_index, **line_style):
        axes.plot(*points, color=f"C{run_index}", alpha=0.4, linewidth=0.7)
        line = axes.plot([], [], color=f"C{run_index}", **line_style)[0]
        self.trajectories.append((line, steps, np.array(points)))

    def draw(self, step):
        self.update_artists(step)
        for line, steps, points in self.trajectories:
            line.set_data(*points[:, steps <= step])
        self.cursor.set_xdata([step, step])
        self.figure.canvas.draw()


class BatchSurfaceBaseline(DataBaseline):
    def __init__(self, frame):
        super().__init__(frame)
        fit, left, middle = self.fit, self.left, self.middle
        self.x, self.y = fit.dataset.x, fit.dataset.y
        self.x_limits = np.array([[self.x.min()], [self.x.max()]])
        left.plot(self.x, self.y, "o", color="grey")
        solution = fit.from_file_units(fit.exact)
        left.plot(
            self.x_limits, fit.predict(solution, self.x_limits), "y--", label="pseudo-inverse"
        )
        self.fit_lines = [
            left.plot([], [], f"C{run_index}")[0] for run_index in range(len(self.runs))
        ]
        self.batch_markers = left.plot([], [], "C0o", markersize=10, label="this batch")[0]
        self.residuals = left.add_collection(LineCollection([], alpha=0.2))
        left.set(xlabel="x", ylabel="y", autoscale_on=False)

        bounds = Bounds2D.from_points(self.run.points, 0.5)
        fine_grid, self.grid = bounds.build_grid(200, 200), bounds.build_grid(47, 47)
        full_values = fit.compute_values(fine_grid)
        middle.imshow(full_values, extent=bounds, origin="lower", aspect="auto", alpha=0.3)
        middle.contour(
            fine_grid[..., 0], fine_grid[..., 1], full_values, 15, colors="grey", linewidths=0.7
        )
        self.batch_image = middle.imshow(
            full_values, "Blues_r", extent=bounds, origin="lower", aspect="auto", alpha=0.4
        )
        self.batch_image.set_interpolation("bilinear")
        for run_index, run in enumerate(self.runs):
            self.add_trajectory(middle, run.recorded_steps, run.points.T, run_index, marker=".")
        middle.plot(*solution, "y*", label="pseudo-inverse")
        self.arrows = middle.quiver(*np.ones((4, 3)), angles="xy", scale_units="xy", scale=1)
        self.labels = [middle.text(0, 0, name) for name in ("∇f", "batch ∇f", "step")]
        for name in ("this batch", "all rows", "∇f × 0.2", "step × 1"):
            middle.plot([], [], label=name)
        middle.set(xlabel="slope of x, standardised", ylabel="intercept, standardised")
        middle.set(xlim=bounds[:2], ylim=bounds[2:])
        self.batch_contours = None

        self.loss.lines[1].set_label("all rows")
        self.loss.plot(
            self.run.recorded_steps, self.run.batch_values, "C0", linewidth=0.5, label="batch"
        )
        for axes in (left, middle, self.loss):
            axes.legend(loc="lower left")

    def update_artists(self, step):
        fit, theta = self.fit, self.run.points[step]
        rows = self.run.solver.step_schedule.get_batch(step)
        for line, run in zip(self.fit_lines, self.runs, strict=True):
            line.set_data(self.x_limits, fit.predict(run.points[step], self.x_limits))
        self.batch_markers.set_data(self.x[rows], self.y[rows])
        endpoints = [(self.x[:, 0], y_values) for y_values in (self.y, fit.predict(theta, self.x))]
        self.residuals.set_segments(np.transpose(endpoints, (2, 0, 1)))

        values = np.mean((fit.y[rows] - self.grid @ fit.x[rows].T) ** 2, axis=-1)
        self.batch_image.set_data(values)
        if self.batch_contours:
            self.batch_contours.remove()
        x, y = self.grid[..., 0], self.grid[..., 1]
        self.batch_contours = self.middle.contour(x, y, values, 8, colors="C0", linewidths=0.7)
        gradients = fit.evaluate(theta)[1], fit.evaluate_batch(theta, rows)[1]
        vectors = np.array(
            [*(0.2 * gradient for gradient in gradients), self.run.points[step + 1] - theta]
        )
        self.arrows.set_offsets([theta] * 3)
        self.arrows.set_UVC(*vectors.T)
        for label, vector in zip(self.labels, vectors, strict=True):
            label.set_position(theta + vector)


class NetworkBaseline(DataBaseline):
    def __init__(self, frame):
        super().__init__(frame)
        fit, left, middle = self.fit, self.left, self.middle
        bounds = Bounds2D.from_points(fit.dataset.x, 0.1)
        self.grid = bounds.build_grid(49, 49)
        self.regions = left.imshow(
            np.eye(2), "coolwarm", extent=bounds, origin="lower", aspect="auto", alpha=0.4
        )
        self.regions.set_interpolation("bilinear")
        for index, (name, marker) in enumerate(zip(fit.classes, "os", strict=True)):
            left.plot(*fit.dataset.x[fit.dataset.y == index].T, marker, label=name)
        left.set(xlabel="x1", ylabel="x2")
        self.boundary = None

        self.layout = layout = build_network_layout(fit, (420, 620), LIGHT)
        self.edges = middle.add_collection(LineCollection(layout.positions[layout.edges]))
        middle.plot(*layout.positions.T, "wo", markersize=13, markeredgecolor="grey")
        self.biases = middle.scatter(*layout.positions[list(layout.bias_indices)].T, zorder=3)
        for point, name in zip(
            layout.positions[[0, 1, -2, -1]], (*fit.dataset.features, *fit.classes), strict=True
        ):
            middle.text(*point, name)
        for x, size in zip(np.unique(layout.positions[:, 0]), fit.model.layer_sizes, strict=True):
            middle.text(x, 1, size)
        for name in ("w > 0", "w < 0", "bias"):
            middle.plot([], [], label=name)
        middle.set_title("2 features, 320 weights, 34 biases")
        middle.set_axis_off()
        self.loss.set_yscale("log")
        for axes in (left, middle):
            axes.legend(loc="lower left")

    def update_artists(self, step):
        theta = self.run.points[step]
        first, second = self.fit.predict(theta, self.grid.reshape(-1, 2))
        margins = (second - first).reshape(self.grid.shape[:2])
        self.regions.set_data(1 / (1 + np.exp(-margins)))
        if self.boundary:
            self.boundary.remove()
        self.boundary = self.left.contour(
            self.grid[..., 0], self.grid[..., 1], margins, [0], colors="k"
        )
        weights = theta[self.layout.weight_indices]
        biases = theta[list(self.layout.bias_indices.values())]
        magnitudes = np.abs(weights) / np.abs(weights).max()
        colors = np.where(weights[:, None] > 0, (0.15, 0.4, 0.9), (0.85, 0.37, 0))
        self.edges.set_color(np.column_stack([colors, 0.1 + 0.75 * magnitudes]))
        self.edges.set_linewidth(np.maximum(0.7, 2.3 * magnitudes))
        self.biases.set_sizes(100 * np.abs(biases) / np.abs(weights).max())
        self.biases.set_color(np.where(biases > 0, "C0", "C1"))
