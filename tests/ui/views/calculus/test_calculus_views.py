import math
import multiprocessing
import re
from functools import partial

import numpy as np
import pytest
from PySide6.QtCore import Qt
from pytest import approx

from gd_desktop.core.calculus.taylor import MAX_ORDER
from gd_desktop.document.explanation.equations import build_equations
from gd_desktop.document.model.solver_process import solve_with_timeout
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.views import calculus
from gd_desktop.ui.views.calculus import solve
from gd_desktop.ui.views.calculus.matrix_formatting import build_matrix_equation

QUADRATIC = "x^2 + 5y^2 + 2xy"


@pytest.fixture
def no_solver_timeout(monkeypatch):
    """Make the exact solver's result independent of the machine's speed."""
    monkeypatch.setattr(solve, "_solve_cached", partial(solve_with_timeout, timeout=math.inf))


def open_view(app, name, **options):
    experiment = app.session.experiment.with_view(stage=name, options=options)
    app.session.edit(experiment)
    app.wait_until_idle()
    return app.ui.main_tabs.view


def parse_number_after(prefix, view):
    match = re.search(re.escape(prefix) + r"\s*(−?[\d.]+(?:e−?\d+)?)", view.equation_panel.text)
    assert match, view.equation_panel.text
    return float(match[1].replace("−", "-"))


def test_secant_updates_on_drag_typed_h_and_step_change(drive):
    app = drive("x^2", start=(3,), lrs=(0.25,))
    view = open_view(app, "derivative", h=-1.0)
    assert parse_number_after("(−1) =", view) == 5
    app.drag(view.plot, (2, 4), (1, 4))
    assert app.frame.view.options["h"] == approx(-2)
    app.type(view.h_control.field, "0.001")
    assert parse_number_after("(0.001) =", view) == 6.001
    app.go_to(1)
    assert parse_number_after("f′(x) =", view) == 3
    assert {plot.bounds[:2] for plot in view.derivative_plots} == {view.plot.bounds[:2]}
    assert app.has_color_at(view.derivative_plots[0], (1.5, 3), app.frame.theme.gradient)


def test_step_size_slider_changes_h(drive):
    app = drive("x^2", start=(3,))
    view = open_view(app, "derivative", h=1.0)
    view.h_control.slider.setFocus()
    app.press(Qt.Key.Key_PageDown)
    assert 0 < app.frame.view.options["h"] < 1


def test_short_secant_has_no_label(drive, monkeypatch):
    app, labels = drive("x^2", start=(3,)), []
    monkeypatch.setattr(
        Canvas, "_draw_text_box", lambda canvas, box, text, color: labels.append(text)
    )
    for h in (-2.0, -0.01):
        app.grab_pixels(open_view(app, "derivative", h=h))
    assert "h = −2" in labels and "h = −0.01" not in labels


def test_derivative_view_warns_at_a_kink(drive):
    assert (
        "two sides differ" in open_view(drive("|x|", start=(0,)), "derivative").equation_panel.text
    )


def test_direction_changes_by_mouse_and_keyboard(drive):
    app = drive(QUADRATIC, start=(-4, 2))
    view = open_view(app, "slices", direction=0.0)
    assert parse_number_after("∇f · d =", view) == -4
    assert parse_number_after("plane:", view) == approx(math.hypot(4, 12), rel=1e-3)
    radius = 44 / view.plot.viewport_transform.pixels_per_unit[0]
    app.drag(view.plot, (-4 + radius, 2), (-4, 2 - radius))
    assert parse_number_after("∇f · d =", view) == approx(-12, abs=0.2)
    before = app.frame.view.options["direction"]
    view.direction_control.slider.setFocus()
    app.press(Qt.Key.Key_PageUp)
    assert app.frame.view.options["direction"] == approx(before + 36, abs=1)


def test_directional_derivative_along_a_contour_is_zero(drive):
    view = open_view(drive("x^2 + y^2", start=(1, 1)), "slices", direction=135.0)
    assert parse_number_after("∇f · d =", view) == 0


def test_exact_solutions_are_listed_and_marked_only_when_revealed(drive, no_solver_timeout):
    app = drive("x^4 - 4x^2 + y^2", start=(0.5, 1))
    view = open_view(app, "solve")
    assert (
        view.equation_panel.text.count("global, proved")
        == view.equation_panel.text.count(r"\sqrt{2}")
        == 2
    )
    assert "saddle" in view.equation_panel.text and "numerical" not in view.equation_panel.text
    assert app.has_color_at(view.plot, (math.sqrt(2), 0), app.frame.theme.good)
    assert "minimum" not in open_view(app, "solve", ahead=False).equation_panel.text


def test_solution_without_closed_form_is_labeled_numerical(drive):
    text = open_view(drive("x^2/2 - sin(x)", start=(2,)), "solve").equation_panel.text
    assert "0.7391" in text and "numerical" in text
    assert "lowest found" in text or "global, proved" in text


def test_leaving_the_solve_tab_terminates_the_solver_process(drive, qtbot, no_solver_timeout):
    app = drive("sin(x*y) + exp(x - y^3)*cos(x + y) + x^4 + y^4", steps=5)
    app.session.edit(app.session.experiment.with_view(stage="solve"))
    qtbot.waitUntil(lambda: bool(multiprocessing.active_children()), timeout=20_000)
    app.session.playback.seek(3)
    qtbot.waitUntil(lambda: app.frame.step == 3, timeout=20_000)
    assert "Looking for exact" in app.ui.main_tabs.view.equation_panel.text
    open_view(app, "contours")
    assert not multiprocessing.active_children()


def test_overlay_marks_critical_points_on_the_curve(drive):
    app = drive("x^3 - 3x", start=(-0.8,), lrs=(0.05,))
    assert not app.has_color_at(app.ui.main_tabs.view.plot, (-1, 2), app.frame.theme.bad)
    assert app.has_color_at(
        open_view(app, "curve", critical=True).plot, (-1, 2), app.frame.theme.bad
    )


def test_hessian_view_shows_formulas_values_and_eigenvalues(drive):
    view = open_view(drive("x^3 + x*y + y^2", start=(1, 0), steps=3), "hessian")
    assert "[6 x, 1; 1, 2] = [6, 1; 1, 2]" in view.equation_panel.text
    low, high = 4 - math.sqrt(5), 4 + math.sqrt(5)
    assert parse_number_after("Curvatures", view) == approx(low, rel=1e-3)
    assert parse_number_after("Condition number", view) == approx(high / low, rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "name", "line"),
    [
        ("x^2 - x*y + y^2", "hessian", "H = [2, −1; −1, 2]"),
        ("x + 2y, x - y", "jacobian", "J = [1, 2; 1, −1] 2 × 2"),
    ],
)
def test_constant_matrix_is_shown_once(drive, formula, name, line):
    assert open_view(drive(formula, steps=3), name).equation_panel.text.splitlines()[0] == line


def test_vector_formula_opens_jacobian_view_and_dragging_moves_the_start(drive):
    app = drive("x*y, x - y", start=(2, 1))
    view = app.ui.main_tabs.view
    assert "[y, x; 1, {-}1] = [1, 2; 1, −1]" in view.equation_panel.text
    assert parse_number_after("det J =", view) == -3
    assert app.frame.record.value == (2**2 + 1**2) / 2
    assert r"\|F\|^2" in build_equations(app.frame.prepared_problem)[0].latex
    app.go_to(10)
    app.drag(view.plot, app.frame.record.theta, (1, 1.5))
    assert app.frame.step == 0
    assert parse_number_after("det J =", view) == approx(-2.5, abs=0.1)


def test_square_option_is_independent_of_the_side_option(drive):
    app = drive("x*y, x - y", start=(2, 1))
    assert open_view(app, "jacobian", square=0.25).side_control.field.text() == "0.25"
    app.type(open_view(app, "jacobian", side="data").side_control.field, "0.5")
    assert app.frame.view.options == {"side": "data", "square": 0.5}


def test_taylor_estimate_is_correct_in_one_and_two_variables(drive):
    app = drive("exp(x) + exp(-x)", start=(1,))
    view = open_view(app, "taylor", order=1.0, offset=(-0.5,))
    assert parse_number_after("Estimate", view) == approx(2 * math.cosh(1) - math.sinh(1), rel=1e-3)
    view.order_slider.setFocus()
    app.press(Qt.Key.Key_PageUp)
    assert app.frame.view.options["order"] == 2
    app = drive(QUADRATIC, start=(-4, 2))
    view = open_view(app, "taylor", order=1.0, offset=(1.0, -1.0))
    assert (parse_number_after("Actual", view), parse_number_after("Error", view)) == (8, -4)
    app.drag(view.plot, (-3, 1), (-2, 1))
    assert app.frame.view.options["offset"] == approx((2, -1), abs=0.05)


def test_chain_view_steps_through_forward_and_backward_pass(drive):
    app = drive("(3x + 1)^2", start=(1,))
    view = open_view(app, "chain")
    assert "8 · 1 · 3 = 24" in view.equation_panel.text
    assert parse_number_after("∇f =", view) == app.frame.record.gradient[0] == 24
    app.click(view.next_button)
    results = []
    for _ in range(7):
        app.click(view.next_button)
        results.append(view.equation_panel.text.splitlines()[0].rpartition("= ")[2])
    assert results == ["1", "3", "4", "16", "1", "8", "8"]


def test_local_derivative_is_expressed_in_its_input_node(drive):
    view = open_view(drive("sin((2x)^2)", start=(1,)), "chain", flow=7.0)
    assert "(∂u_{2}) / (∂u_{1}) = 2·u_{1} = 4" in view.equation_panel.text


@pytest.mark.parametrize(
    "source",
    [
        {"source": "x"},
        {"source": "sqrt(x*y) + floor(x)", "start": (1, 1)},
        {"source": "f(a, 키, c) = a^2, 1/키"},
        {"example": "lecture-regression"},
    ],
)
def test_invalid_options_are_clamped_or_ignored_in_every_view(drive, source):
    app = drive(**source, steps=20)
    invalid = {"h": math.nan, "square": math.inf, "offset": "far", "direction": (1.0,)}
    invalid |= {"order": 1e9, "flow": -3.0}
    clamped = {"order": float(MAX_ORDER), "flow": 0.0}
    tabs = [
        tab
        for tab in (*calculus.LEADING_VIEWS, *calculus.MAIN_VIEWS)
        if tab.is_applicable(app.frame.prepared_problem)
    ]
    app.go_to(20)
    for tab in tabs:
        if (
            tab.name != "solve" or app.frame.prepared_problem.fit
        ):  # each formula would start a process
            view = open_view(app, tab.name, **invalid, variable="c")
            text, pixels = view.equation_panel.text, app.grab_pixels(view.equation_panel)
            assert (
                text == open_view(app, tab.name, **clamped, variable="c").equation_panel.text != ""
            )
            assert (pixels.min(axis=2) < 128).sum() > len(text)  # dark pixels: the text is painted


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((1, 4), "[0, 1, 2, 3]"),
        ((1, 5), "[0, 1, 2, ⋯]"),
        ((5, 1), "[0; 1; 2; ⋮]"),
        ((5, 5), "[0, 1, 2, ⋯; 5, 6, 7, ⋯; 10, 11, 12, ⋯; ⋮, ⋮, ⋮, ⋱]"),
    ],
)
def test_large_matrix_is_cut_to_its_top_left_corner(shape, expected):
    values = np.arange(float(math.prod(shape))).reshape(shape)
    assert str(build_matrix_equation("J", None, values, 4, "#000000")[1]) == f"= {expected}"
