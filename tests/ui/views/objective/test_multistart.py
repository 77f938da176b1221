"""Basins and the multistart overlay, on functions with known minima."""

import numpy as np
import pytest
from PySide6.QtGui import QColor

from gd_desktop.ui.platform.theme import LIGHT
from gd_desktop.ui.views.objective.basins import BasinStripOverlay, get_basin_color
from gd_desktop.ui.views.objective.multistart_overlay import MultistartOverlay


def open_view(app, *bounds, **view):
    app.session.edit(app.session.experiment.with_view(region=bounds, **view))
    app.wait_until_idle()
    return app.ui.main_tabs.view


def find_overlay(view, overlay_class):
    return next(overlay for overlay in view.plot_overlays if isinstance(overlay, overlay_class))


def test_basins_split_at_ridge_and_click_moves_start(drive):
    app = drive("(x^2 - 1)^2 + y^2", start=(0.5, 1), lrs=(0.05,), eps=1e-3)
    view = open_view(app, -1.5, 1.5, -1.2, 1.2, stage="basins")
    basin_map = view.basin_overlay.loader.basin_map
    labels = basin_map.basins.labels
    assert labels.size > 60_000
    x = basin_map.bounds.build_grid(*labels.shape[::-1])[..., 0]
    off_ridge = np.abs(x) > 1e-3
    assert basin_map.basins.ends[labels][off_ridge, 0] == pytest.approx(
        np.sign(x[off_ridge]), abs=0.01
    )
    pixels = app.grab_pixels(view.plot)
    left, right = (view.plot.to_widget_position((x, -0.3)).toPoint() for x in (-0.8, 0.8))
    assert np.abs(pixels[left.y(), left.x()] - pixels[right.y(), right.x()]).max() > 60
    app.click_at(view.plot, (-0.6, 0.4))
    assert app.frame.run.point == pytest.approx([-1, 0], abs=0.01)
    assert view.basin_overlay.loader.basin_map is basin_map


def test_basins_are_hidden_until_last_step_without_future_steps(drive):
    app = drive("x^2 + y^2", start=(1, 1), lrs=(0.4,))
    view = open_view(app, stage="basins", options={"ahead": False})
    assert view.basin_overlay.loader.basin_map is None
    app.go_to(app.frame.run.steps)
    assert len(view.basin_overlay.loader.basin_map.basins.ends) == 1


def test_one_variable_shows_basin_strip(drive):
    app = drive("(x^2 - 1)^2", start=(0.5,), lrs=(0.05,))
    view = open_view(app, -1.5, 1.5, stage="curve")
    before = app.grab_pixels(view.plot)
    app.pick(app.ui.main_tabs.overlays_button, "Basins")
    ends = find_overlay(view, BasinStripOverlay).loader.basin_map.basins.ends
    assert ends.ravel() == pytest.approx([-1, 1], abs=1e-4)
    assert (app.grab_pixels(view.plot) != before).any(axis=2).mean(axis=1).max() > 0.8


def test_multistart_positions_follow_update_rule(drive):
    app = drive("x^2 + y^2", start=(-4, 2), lrs=(0.1,))
    view = app.ui.main_tabs.view.contours
    app.pick(app.ui.main_tabs.overlays_button, "Rain")
    paths = find_overlay(view, MultistartOverlay).positions.result
    assert paths.shape[1] > 250
    assert paths[3] == pytest.approx(paths[0] * 0.8**3)
    app.go_to(3)
    assert app.has_color_at(view.plot, paths[3, 0], LIGHT.contour, within=1)


def test_multistart_positions_lie_on_curve_within_domain(drive):
    app = drive("x - log(x)", start=(3,), lrs=(0.1,))
    view = open_view(app, -2, 4, stage="curve", options={"rain": True})
    x, values = find_overlay(view, MultistartOverlay).positions.result[0].T
    assert x.min() > 0
    assert values == pytest.approx(x - np.log(x))


def test_basin_colors_match_endpoint_markers(drive):
    app = drive("-cos(6.283x) - cos(6.283y)", start=(0.2, 0.2), lrs=(0.02,), eps=1e-2)
    view = open_view(app, -2, 2, -2, 2, stage="basins")
    pixels, ends = app.grab_pixels(view.plot), view.basin_overlay.loader.basin_map.basins.ends
    inner = [(label, end) for label, end in enumerate(ends) if np.abs(end).max() < 1.5]
    # A start that lies just on a ridge ends at a saddle, halfway between two minima.
    inner = [(label, end) for label, end in inner if np.abs(end - end.round()).max() < 0.1]
    assert len(inner) == 9
    for label, end in inner:
        position = view.plot.to_widget_position(end + 0.2).toPoint()
        hue = QColor(*pixels[position.y(), position.x()].tolist()).hueF()
        assert abs((hue - get_basin_color(label, LIGHT).hueF() + 0.5) % 1 - 0.5) < 0.06
