"""Tests line breaking in the layout engine, and its use for lesson text."""

import random

import pytest
from pytest import approx

from gd_desktop.document.lessons.markup import SpanStyle
from gd_desktop.ui.rendering.math_layout import Fraction, Grid, Group, Layout, Math, Text
from gd_desktop.ui.rendering.page_text import TextRun
from gd_desktop.ui.rendering.typesetting import typeset_latex
from gd_desktop.ui.widgets.math_label import _build_layout

BLACK = "#000000"


def get_line_texts(layout):
    lines = {}
    for box, _, baseline in layout.positions:
        lines.setdefault(baseline, []).append(str(box))
    return list(lines.values())


@pytest.mark.parametrize("seed", range(10))
def test_boxes_keep_their_order_fit_the_width_and_never_overlap(seed):
    rng, x = random.Random(seed), Math("x^{2}", BLACK)
    choices = [x, Group([x, x]), Fraction("∂f", "∂x", BLACK), Grid([[x, x], [x, x]], BLACK)]
    choices += [Text("a long caption " * 4, BLACK), Text("학습률이 너무 큽니다", BLACK)]
    paragraphs = [rng.choices(choices, k=rng.randrange(8)) for _ in range(4)]
    max_width = rng.uniform(100, 400)
    layout = Layout(paragraphs, max_width, box_gap=7)

    actual = " ".join(str(box) for box, _, _ in layout.positions)
    assert actual.split() == " ".join(str(Group(boxes)) for boxes in paragraphs).split()
    bounds = []
    for box, left, baseline in layout.positions:
        width, ascent, descent = box.extent
        assert left + width <= layout.width <= max_width
        assert baseline + descent <= layout.height
        assert all(right <= left or bottom <= baseline - ascent + 1e-9 for right, bottom in bounds)
        bounds.append((left + width, baseline + descent))


def test_lesson_math_stays_on_a_line_with_the_particle_after_it():
    runs = (
        TextRun(SpanStyle.PLAIN, "학습률 "),
        TextRun(SpanStyle.MATH, "x+y", typeset_latex("x+y", inline=True)),
        TextRun(SpanStyle.PLAIN, "는 작습니다"),
    )
    lines = get_line_texts(_build_layout((runs,), 14, BLACK, 40))
    assert lines == [["학습률"], ["x+y 는"], ["작습니다"]]


@pytest.mark.parametrize("width", [60, 400])
def test_display_math_has_its_own_line_and_shrinks_to_fit(width):
    latex = "a+b+c+d+e"
    display = TextRun(SpanStyle.DISPLAY, latex, typeset_latex(latex))
    runs = (TextRun(SpanStyle.PLAIN, "So"), display, TextRun(SpanStyle.PLAIN, "is"))
    layout = _build_layout((runs,), 14, BLACK, width)
    assert get_line_texts(layout) == [["So"], [latex], ["is"]]
    (centered,) = layout.positions[1][0].boxes
    expected_width = min(width, 1.13 * 14 * display.math.width)
    assert centered.boxes[0].extent.width == approx(expected_width)
    assert centered.x_padding == approx((width - expected_width) / 2)
