"""The surface view and its mesh."""

import numpy as np
import pytest
from PySide6.QtCore import QBuffer, QRect, QSizeF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator, QSvgRenderer

from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.sampling.camera import Camera
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.sampling.surface_mesh import HeightScale, build_surface_mesh
from gd_desktop.document.model import view_options
from gd_desktop.ui.platform.theme import LIGHT
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.views.objective import surface_painter

SQUARE = Bounds2D(-2, 2, -2, 2)


def open_surface(app):
    app.session.edit(app.session.experiment.with_view(stage="surface"))
    app.wait_until_idle()
    return app.ui.main_tabs.view


def test_mouse_and_keyboard_move_camera(drive):
    app = drive(example="valley")
    view = open_surface(app)
    initial_camera, before = view.camera, app.grab_pixels(view.plot)
    app.drag(view.plot, (0, 0), (0.5, -0.2))
    assert view.camera.azimuth == pytest.approx(initial_camera.azimuth - 45, abs=1)
    assert view.camera.elevation == pytest.approx(initial_camera.elevation + 18, abs=1)
    assert (app.grab_pixels(view.plot) != before).mean() > 0.1
    view.sliders["flatten"].setFocus()
    app.press(Qt.Key.Key_PageUp)
    assert view.camera.flatness == 0.1


def test_flattened_surface_is_top_down_projection(drive):
    app = drive("x^2 + y^2", start=(-4, 2), lrs=(0.1,))
    view = open_surface(app)
    view.sliders["flatten"].setValue(100)
    app.go_to(3)
    bounds = view.mesh.result.bounds
    corner, east, north = view.camera.project(np.array([(0, 0, 0), (1, 0, 0.3), (0, 1, 1.0)]))
    assert (east[1], north[0]) == pytest.approx((corner[1], corner[0]))
    x_fraction, y_fraction = (np.array([-4, 2]) * 0.8**3 - bounds.low) / (bounds.high - bounds.low)
    point = corner + x_fraction * (east - corner) + y_fraction * (north - corner)
    assert app.has_color_at(view.plot, point, LIGHT.runs[0], within=0)


def test_playback_does_not_repaint_mesh(drive, monkeypatch):
    app = drive(example="valley")
    view = open_surface(app)
    before, paint_calls = app.grab_pixels(view.plot), []
    monkeypatch.setattr(surface_painter, "_paint_strips", lambda *args: paint_calls.append(args))
    for step in (1, 5, 2):
        app.go_to(step)
    assert (app.grab_pixels(view.plot) != before).any()
    assert not paint_calls


@pytest.mark.parametrize("azimuth", [-25.0, 70.0, 160.0, -110.0])
def test_svg_matches_raster_output(drive, azimuth):
    app = drive(example="camel")
    view = open_surface(app)
    view.set_option(view_options.AZIMUTH, azimuth)
    plot, buffer = view.plot, QBuffer()
    svg = QSvgGenerator()
    svg.setOutputDevice(buffer)
    svg.setViewBox(QRect(0, 0, 600, 460))
    images = [QImage(600, 460, QImage.Format.Format_RGB32) for _ in range(2)]
    for image in images:
        image.fill(Qt.GlobalColor.white)
    for device in (svg, images[0]):
        with QPainter(device) as painter:
            plot.layer_stack.paint(Canvas(painter, plot.bounds, QSizeF(600, 460), LIGHT))
    with QPainter(images[1]) as painter:
        QSvgRenderer(buffer.data()).render(painter)
    direct, from_svg = (np.frombuffer(image.constBits(), np.uint8).astype(int) for image in images)
    assert b"<image" not in buffer.data().data()
    assert np.abs(direct - from_svg).mean() < 2


def test_peak_occludes_only_points_behind_it():
    mesh = build_surface_mesh(FormulaObjective("exp(-2x^2 - 2y^2)"), SQUARE, True, 80)
    points = mesh.project_onto_surface(np.array([(0, 1.2), (0, -1.2), (1.8, 1.2), (0, 0)]))
    assert np.flatnonzero(Camera(0, 15, 0, 1).is_occluded(mesh, points)).tolist() == [0]
    assert np.flatnonzero(Camera(180, 15, 0, 1).is_occluded(mesh, points)).tolist() == [1]


def test_mesh_ends_at_domain_boundary():
    mesh = build_surface_mesh(FormulaObjective("sqrt(2 - x^2 - y^2)"), SQUARE, True, 41)
    nodes = mesh.nodes[~np.isnan(mesh.nodes[..., 2])]
    radii = np.hypot(*(4 * nodes[:, :2] - 2).T)
    assert radii.max() <= 2**0.5
    assert np.count_nonzero(radii > 2**0.5 - 1e-3) > 80
    assert len(mesh.hatching)


@pytest.mark.parametrize("cell_count", [143, 144])
def test_mesh_is_split_at_pole(cell_count):
    mesh = build_surface_mesh(FormulaObjective("1/x + y/100"), SQUARE, True, cell_count)
    assert not mesh.is_drawn[:, 71:73].all(axis=1).any()
    assert mesh.is_drawn[:, :70].all()


@pytest.mark.parametrize("sign", [1, -1])
def test_log_scale_is_used_for_rosenbrock_but_not_quadratic(sign):
    x, y = SQUARE.build_grid(50, 50).T
    assert not HeightScale.from_values(sign * (x**2 + y**2), True).log_offset
    scale = HeightScale.from_values(sign * ((1 - x) ** 2 + 100 * (y - x**2) ** 2), True)
    assert scale.log_offset
    assert scale.to_heights(np.array(scale.to_value(0.3))) == pytest.approx(0.3)


@pytest.mark.parametrize(("low", "label"), [(-4.4e-16, 0), (4.4e-16, 0), (1e-9, 1e-9)])
def test_rounding_error_is_not_shown_as_a_height(low, label):
    assert HeightScale(low, 14.0).to_value(0) == label


@pytest.mark.parametrize("formula", ["0x + 0y + 5", "exp(300x) + y", "sqrt(1e-4 - x^2 - y^2)"])
def test_degenerate_functions_render_with_invalid_angles_clamped(drive, formula):
    app = drive(formula, start=(0.001, 0.001), steps=50)
    app.session.edit(
        app.session.experiment.with_option(view_options.ELEVATION, np.nan).with_option(
            view_options.AZIMUTH, 1e99
        )
    )
    view = open_surface(app)
    assert (view.camera.azimuth, view.camera.elevation) == (180, 48)
    mesh = view.mesh.result
    (start,) = view.camera.project(mesh.project_onto_surface(app.frame.result.start[None]))
    assert mesh.is_drawn.any()
    assert app.has_color_at(view.plot, start, LIGHT.runs[0])
