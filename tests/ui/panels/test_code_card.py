import pytest
from PySide6.QtCore import Qt

from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.document.export.script import generate_script


def open_code_tab(app):
    app.ui.step_tabs.tab_bar.setCurrentIndex(1)
    app.wait_until_idle()
    return app.ui.code_card.listing


def get_highlighted(listing):
    return [(row.line.text, row.values) for row in listing.displayed_lines if row.is_highlighted]


def test_each_phase_highlights_its_line_and_hides_later_values(drive):
    app = drive("x^2", start=(3,), lrs=(0.5,))
    app.click(app.ui.step_card.detail_button)
    listing, highlighted = open_code_tab(app), []
    assert [bool(row.values) for row in listing.displayed_lines] == [
        True,
        False,
        False,
        False,
        False,
    ]
    for _ in range(8):
        highlighted += get_highlighted(listing)
        app.press(Qt.Key.Key_Right)
    assert highlighted[:4] == [
        ("for step in range(steps):", "step: 0  theta: [3]"),
        ("g = gradient(theta)", "g: [6]"),
        ("if np.linalg.norm(g) <= eps:", "norm: 6  eps: 1e−6"),
        ("theta = theta - lr * g", "theta: [0]"),
    ]
    assert highlighted[7] == ("break", "")


def test_listing_matches_exported_script_for_every_optimizer(drive):
    app = drive(example="lecture-regression", steps=4, schedule="inverse:0.1")
    listing = open_code_tab(app)
    for name in OPTIMIZERS:
        app.session.edit(app.session.experiment.with_method(0, name))
        app.wait_until_idle()
        assert "\n".join(str(row.line) for row in listing.displayed_lines) in generate_script(
            app.frame.run
        )
        assert get_highlighted(listing)[-1][1].startswith("theta: [")
        assert listing.visibleRegion().contains(listing.highlight_rect.bottomLeft().toPoint())


def test_listing_shows_selected_run(drive):
    app = drive("x^2", start=(3,), methods=("gd", "momentum"), lrs=(0.1,))
    listing = open_code_tab(app)
    app.session.edit(app.session.experiment.with_view(selected=1))
    app.go_to(1)
    assert get_highlighted(listing)[0] == ("v = beta * v + g", f"v: [{0.9 * 6 + 4.8:.4g}]")


def test_hidden_listing_is_not_updated(drive, monkeypatch):
    app = drive("x^2")
    with monkeypatch.context() as patch:
        patch.setattr(app.ui.code_card.listing, "show_lines", pytest.fail)
        app.go_to(2)
    assert open_code_tab(app).displayed_lines[0].values.startswith("step: 2")
