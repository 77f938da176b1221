import numpy as np
import pandas as pd
import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.notebook import descend, fit

X, Y = np.array([1.0, 2, 4]), np.array([3.0, 5, 9])


@pytest.mark.parametrize("x", [X, X.tolist(), X[:, None]])
@pytest.mark.parametrize("y", [Y, Y.tolist(), Y[:, None]])
def test_lists_rows_and_columns_give_same_line(x, y):
    line = fit(x, y)
    assert line.exact == pytest.approx([2, 1])
    assert line.to_file_units(descend(line).point) == pytest.approx([2, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (X, [1, np.nan, 2], "Row 1"),
        (X, [1, 2], r"\(3, 1\) and \(2,\)"),
        ([], [], "shapes"),
        (X, ["a", np.nan, "b"], "Row 1"),
        (X, pd.Series(["a", "b", None]).convert_dtypes(), "Row 2"),
        (["1", "Dream", "3"], Y, "Dream"),
        (pd.DataFrame({"a": [1, None, 2], "b": X}).convert_dtypes(), Y, "x must|Row 1"),
    ],
)
def test_invalid_rows_are_refused_with_cause(x, y, cause):
    with pytest.raises(Refusal, match=cause):
        fit(x, y)


def test_data_frame_names_features():
    line = fit(pd.DataFrame({"TV": X}), pd.Series(Y, dtype=object), "a*TV + b")
    assert descend(line, method="newton").point == pytest.approx([2, 1])


def test_text_target_is_classified():
    assert fit([1, 2, 8, 9], ["no", "no", "yes", "yes"], "logistic").classes == ("no", "yes")


def test_hyperparameters_and_solver_options_are_keywords():
    run = descend("x^2", start=1, method="momentum", lr=0.25, beta=0.5, steps=2)
    assert run.points.ravel().tolist() == [1, 0.5, 0]
    with pytest.raises(Refusal, match="stpes"):
        descend("x^2", stpes=3)


@pytest.mark.parametrize("method", ["gd", "momentum"])
def test_negative_steps_count_from_end(method):
    run = descend("x^2 + 5y^2", start=[3, 1], method=method, lr=0.01, steps=290, eps=0)
    assert run.moment(-1).step == 290
    assert np.array_equal(run.moment(-2).theta, run.points[-2])


@pytest.mark.parametrize("seed", range(20))
def test_zero_intercept_survives_unit_round_trip(seed):
    x, y = np.random.RandomState(seed).normal(7, 3, size=(2, 30))
    line = fit(x, y)
    for slope in (0.0, 1.3):
        assert line.to_file_units(line.from_file_units(np.array([slope, 0])))[1] == 0
    assert line.to_file_units(line.from_file_units(np.array([1.3, 1e-9])))[1] == pytest.approx(
        1e-9, rel=1e-4
    )


@pytest.mark.parametrize("standardize", [True, False])
def test_exact_fit_through_origin_has_zero_intercept(standardize):
    slope, intercept = fit([1, 2, 4], [2, 3, 7], standardize=standardize).exact
    assert (slope, intercept) == (pytest.approx(12 / 7), 0)


@pytest.mark.parametrize("model", ["logistic", "mlp", "a*exp(b*x)"])
def test_other_models_have_no_exact_solution(model):
    with pytest.raises(Refusal, match="linear regression"):
        _ = fit([1, 2, 3], [0, 1, 1], model).exact
