import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QSize
from PySide6.QtGui import QRawFont
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QSlider

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.export.images import render_pdf, render_svg, write_image
from gd_desktop.ui.export.offscreen_renderer import RenderRequest, open_renderer

SIZE = QSize(800, 450)
SVG = "{http://www.w3.org/2000/svg}"
BLUE = (0x25, 0x63, 0xEB)


def build_experiment(function="x^2 + 5y^2", table=None, **options):
    return ExperimentOverrides(function=function, steps=20, **options).apply_to(None, table)


def test_lines_and_text_scale_with_image_size(tmp_path):
    fractions = []
    for size in (SIZE * 1.5, SIZE * 3):
        with open_renderer(RenderRequest(build_experiment(), size, "loss")) as renderer:
            write_image(renderer.widget, size, tmp_path / "a.png")
        pixels = np.array(Image.open(tmp_path / "a.png").convert("RGB")).astype(int)
        assert pixels.shape == (size.height(), size.width(), 3)
        line, labels = np.abs(pixels - BLUE).max(axis=2) < 90, pixels[:, : size.width() // 20] < 170
        fractions.append((line.mean(), labels.mean()))
    assert min(fractions[0]) > 0
    assert fractions[1] == pytest.approx(fractions[0], rel=0.25)


def test_svg_and_pdf_contain_paths_and_no_bitmap():
    with open_renderer(RenderRequest(build_experiment(), SIZE, "loss")) as renderer:
        svg, pdf = render_svg(renderer.widget, SIZE), render_pdf(renderer.widget, SIZE)
    root = ElementTree.fromstring(svg)
    assert not list(root.iter(f"{SVG}image"))
    trajectories = [group for group in root.iter(f"{SVG}g") if group.get("stroke") == "#2563eb"]
    assert any(path.get("d").count("L") >= 19 for group in trajectories for path in group)
    assert pdf.startswith(b"%PDF")
    assert b"/Subtype /Image" not in pdf


def test_svg_labels_lie_inside_their_clip():
    with open_renderer(RenderRequest(build_experiment(), SIZE, "contours")) as renderer:
        root = ElementTree.fromstring(render_svg(renderer.widget, SIZE))

    def parse_points(text):
        return np.array(re.findall(r"-?[\d.]+(?:e-?\d+)?", text), float).reshape(-1, 2)

    clips = {clip.get("id"): parse_points(clip[0].get("d")) for clip in root.iter(f"{SVG}clipPath")}
    label_count = 0
    for group in root.iterfind(f".//{SVG}g[@clip-path]"):
        corners = clips[group.get("clip-path")[5:-1]]
        for text in group.iter(f"{SVG}text"):
            matrix = parse_points(group[0].get("transform"))
            point = [float(text.get("x")), float(text.get("y")), 1] @ matrix
            assert (corners.min(axis=0) <= point).all() and (point <= corners.max(axis=0)).all()
            label_count += 1
    assert label_count > 10


def test_svg_escapes_column_names():
    table = Table.from_columns("t", {"<b>size</b> & weight": [1, 2, 4], "y": [2, 3, 7]})
    with open_renderer(RenderRequest(build_experiment(None, table), SIZE, "fit")) as renderer:
        root = ElementTree.fromstring(render_svg(renderer.widget, SIZE))
    assert "<b>size</b> & weight" in "".join(text.text for text in root.iter(f"{SVG}text"))


def test_svg_text_uses_only_supported_characters():
    table = Table.from_columns("t", {"키 170": [1, 2, 4], "y": [2, 3, 7]})
    with open_renderer(RenderRequest(build_experiment(None, table), SIZE, "fit")) as renderer:
        root = ElementTree.fromstring(render_svg(renderer.widget, SIZE))
        font = QRawFont.fromFont(renderer.widget.font())
    characters = "".join(text.text for text in root.iter(f"{SVG}text"))
    assert "y" in characters
    assert all(font.supportsCharacter(ord(char)) for char in characters)


def test_chart_export_has_title_and_no_combo_box():
    table = Table.from_columns("t", {"x": [1, 2, 4], "y": [2, 3, 7]})
    with open_renderer(
        RenderRequest(build_experiment(None, table, methods=("sgd",)), SIZE, "loss")
    ) as renderer:
        assert renderer.widget.findChild(QComboBox).visibleRegion().isEmpty()
        assert "Loss" in [widget.text() for widget in renderer.widget.findChildren(QLabel)]


@pytest.mark.parametrize("view", ["contours", "step-card"])
def test_export_hides_all_controls(view):
    with open_renderer(RenderRequest(build_experiment("x^2 + y^2 + 3z^2"), SIZE, view)) as renderer:
        kinds = (QAbstractButton, QComboBox, QSlider)
        controls = [widget for kind in kinds for widget in renderer.widget.findChildren(kind)]
        assert controls
        assert all(not widget.isVisible() for widget in controls)


def test_multiple_runs_get_legend():
    with open_renderer(
        RenderRequest(build_experiment(methods=("gd", "adam"), lrs=(0.1,)), SIZE)
    ) as renderer:
        texts = [
            widget.text() for widget in renderer.widget.findChildren(QLabel) if widget.isVisible()
        ]
    assert texts == ["Gradient descent, lr 0.1", "Adam, lr 0.1"]


def test_long_step_card_is_not_clipped():
    experiment = build_experiment(methods=("radam",)).with_view(detail=True)
    with open_renderer(RenderRequest(experiment, SIZE, "step-card", 7)) as renderer:
        (panel,) = [
            widget for widget in renderer.widget.findChildren(object) if hasattr(widget, "rows")
        ]
        assert "θ_{8}" in panel.text
        assert panel.visibleRegion().boundingRect().height() >= panel.rows[-1].box.bottom()


def test_invalid_requests_are_refused():
    with pytest.raises(Refusal, match="8192"):
        RenderRequest(build_experiment(), QSize(9000, 100))
    request = RenderRequest(build_experiment("log(x)", start=(-1,)), SIZE)
    with pytest.raises(Refusal, match="undefined"), open_renderer(request):
        pass


def test_request_viewport_sets_plot_bounds():
    bounds = (1.0, 3.0, -2.0, 8.0)
    request = RenderRequest(build_experiment("x^2"), SIZE, viewports={"curve/curve": bounds})
    with open_renderer(request) as renderer:
        (plot,) = renderer.widget.get_parts()
        assert plot.bounds == pytest.approx(bounds)
