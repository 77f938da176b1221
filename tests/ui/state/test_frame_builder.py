import numpy as np
import pytest
from PySide6.QtCore import QPoint

from gd_desktop.document.model import view_options
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.ui.rendering.inline_math import measure_math, split_spans, wrap_math
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.views.data.feature_space import FeatureSpaceView


@pytest.mark.parametrize("example", ["sgd-decay", "spirals"])
def test_frame_is_published_with_its_own_predictions(drive, example):
    app = drive(example=example)
    features, observations = app.ui.main_tabs.view.findChild(FeatureSpaceView), []
    app.session.evaluation.frame_changed.connect(
        lambda: observations.append(features.predictions.theta)
    )
    for step in (7, 8, 3):
        app.go_to(step)
    np.testing.assert_array_equal(observations, app.frame.run.points[[7, 8, 3]])


def test_cancelled_step_job_is_not_repeated(drive):
    app = drive(example="sgd-decay")
    job, steps = app.session.evaluation.frame_builder.create_step_job(app.ui), []
    job.submit_for_step(app.frame, lambda snapshot: steps.append(snapshot.step))
    app.wait_until_idle()
    app.go_to(4)
    job.cancel()
    app.go_to(5)
    assert steps == [0, 4]


def test_step_is_published_when_step_job_raises(drive):
    app = drive(example="sgd-decay")
    job = app.session.evaluation.frame_builder.create_step_job(app.ui)
    job.submit_for_step(app.frame, lambda snapshot: 1 / (snapshot.step - 4))
    app.wait_until_idle()
    app.go_to(4)
    assert (app.frame.step, job.result) == (4, -0.25)


def test_opened_experiment_is_never_drawn_with_old_runs(drive):
    app, observations = drive("x^2 + y^2"), []
    app.session.evaluation.frame_changed.connect(lambda: observations.append(app.frame))
    app.session.open(load_example("himmelblau").with_view(stage="surface"), step=3)
    app.wait_until_idle()
    assert {(frame.result.experiment.formula, frame.step) for frame in observations} == {
        (load_example("himmelblau").formula, 3)
    }


def test_prefetched_experiment_reuses_its_runs(drive):
    app, observations = drive("x^2 + y^2"), []
    next_experiment = load_example("rosenbrock").with_view(stage="slices")
    app.session.evaluation.prefetched.connect(observations.append)
    app.session.evaluation.prefetch(next_experiment)
    app.wait_until_idle()
    assert app.frame.result.experiment.formula == "x^2 + y^2"
    app.session.open(next_experiment)
    app.wait_until_idle()
    assert app.frame.run is observations[0].run


def test_refused_experiment_keeps_last_frame_playable(drive):
    app = drive("x^2 + y^2")
    app.session.open(Experiment(FormulaProblem("x^")))
    app.wait_until_idle()
    app.go_to(2)
    assert app.session.evaluation.refusal
    assert app.frame.step == 2


def test_step_card_hides_solution_with_future_steps(drive):
    app = drive(load_example("lecture-regression").with_model(standardize=False))
    assert "Pseudo-inverse" in app.ui.step_card.sections_widget.text
    app.session.edit(app.session.experiment.with_option(view_options.FUTURE_STEPS, False))
    app.wait_until_idle()
    assert "Pseudo-inverse" not in app.ui.step_card.sections_widget.text


def test_sgd_step_card_fits_small_window_and_scales_in_large_one(drive):
    app = drive(example="sgd-decay")
    app.go_to(41)
    card = app.ui.step_card
    last_row_box = card.sections_widget.rows[-1].box
    assert last_row_box.center().y() < card.scroll_area.viewport().height()
    app.window.resize(1920, 1080)
    app.wait_until_idle()
    assert card.sections_widget.rows[-1].box.height() > 1.2 * last_row_box.height()


def test_current_phase_is_scrolled_into_view(drive, qtbot):
    app = drive(load_example("lecture-regression").with_view(detail=True))
    app.session.playback.seek(0, Phase.MOVE)
    app.wait_until_idle()
    card = app.ui.step_card
    bar = card.scroll_area.verticalScrollBar()
    qtbot.waitUntil(lambda: bar.maximum() > 0)
    assert (
        card.sections_widget.rows[-1].box.bottom()
        <= bar.value() + card.scroll_area.viewport().height() + 1
    )


def test_slider_partial_repaint_equals_full_repaint(drive):
    app = drive(example="spirals")
    scrubber = app.ui.timeline.slider
    for step in (1, 2, 300, 299, 600, 17):
        app.go_to(step)
        position = scrubber.mapTo(app.window, QPoint())
        screenshot = app.window.screen().grabWindow(
            app.window.winId(), *position.toTuple(), *scrubber.size().toTuple()
        )
        images = [pixmap.toImage() for pixmap in (screenshot, scrubber.grab())]
        assert images[0].convertToFormat(images[1].format()) == images[1]


def test_line_wrapping_is_independent_of_digits():
    assert len({measure_math(digit, 16) for digit in "0123456789"}) == 1
    line = "m_{17} = (1.25, −3.5) + 0.9·(7.125, 8) = (7.6625, 3.7)"
    rows = wrap_math(line, 16, 180)
    assert " ".join(rows) == line
    assert len(rows) > 1
    assert max(measure_math(row, 16) for row in rows) <= 180


@pytest.mark.parametrize(
    ("typed", "drawn"),
    [
        ("x·y", "𝑥·𝑦"),
        ("lr·g²", "lr·𝑔²"),
        ("sin(x)", "sin(𝑥)"),
        ("1e−5", "1e−5"),
        ("m\u0302", "m\u0302"),
    ],
)
def test_single_letters_are_italic_unless_accented(qapp, typed, drawn):
    assert [span.text for span in split_spans(typed, 20)] == [drawn]
