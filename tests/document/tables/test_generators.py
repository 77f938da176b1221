import numpy as np
import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.column_selection import select_columns
from gd_desktop.document.tables.generators import GENERATORS, generate_table


def generate_dataset(name, size=200, noise=0.2, seed=0):
    return select_columns(generate_table(name, size, noise, seed)).dataset


def fit_linear(data):
    design = np.column_stack([data.x, np.ones(len(data.y))])
    coefficients = np.linalg.lstsq(design, data.y)[0]
    return coefficients, design @ coefficients


@pytest.mark.parametrize("name", GENERATORS)
def test_seed_fixes_the_table(name):
    first, again, other = (generate_dataset(name, 31, seed=seed) for seed in (1, 1, 2))
    assert len(first.y) == 31
    assert np.array_equal(first.x, again.x) and np.array_equal(first.y, again.y)
    assert not np.array_equal(first.x, other.x)


def test_lines_have_their_coefficients_and_outliers_tilt_them():
    assert fit_linear(generate_dataset("line", noise=0))[0] == pytest.approx([2, 1])
    assert fit_linear(generate_dataset("badly-scaled", noise=0))[0] == pytest.approx([2, 30, 50])
    assert fit_linear(generate_dataset("outliers", noise=0))[0][0] < 1.5


@pytest.mark.parametrize("name", ["blobs", "xor", "moons", "circles", "spirals"])
@pytest.mark.parametrize("seed", range(3))
def test_classes_are_separable_by_the_suggested_model_and_no_simpler_one(name, seed):
    data = generate_dataset(name, seed=seed)
    assert data.classes == ("A", "B")
    distances = np.linalg.norm(data.x[:, None] - data.x, axis=2)
    assert np.mean(data.y[np.argsort(distances)[:, 1]] == data.y) > 0.95
    is_linearly_separable = np.mean((fit_linear(data)[1] > 0.5) == data.y) > 0.95
    assert is_linearly_separable == (GENERATORS[name].model == "logistic")


@pytest.mark.parametrize(
    "arguments", [("star", 9, 0, 0), ("line", 1, 0, 0), ("line", 9, np.nan, 0), ("line", 9, 0, -1)]
)
def test_invalid_arguments_are_refused(arguments):
    with pytest.raises(Refusal):
        generate_table(*arguments)
