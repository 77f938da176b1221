import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.overrides import ExperimentOverrides


def test_one_run_per_pair_with_methods_outermost():
    runs = (
        ExperimentOverrides(function="x^2", methods=("gd", "adam"), lrs=(0.1, 0.2))
        .apply_to(None)
        .runs
    )
    pairs = [(run.method, run.lr) for run in runs]
    assert pairs == [("gd", 0.1), ("gd", 0.2), ("adam", 0.1), ("adam", 0.2)]


@pytest.mark.parametrize("name", ["rosenbrock", "sgd-decay"])
def test_no_options_change_nothing(name):
    base = load_example(name)
    assert ExperimentOverrides().apply_to(base) == base


def test_hyperparameter_applies_only_to_methods_that_have_it():
    runs = ExperimentOverrides(settings={"beta": 0.5}).apply_to(load_example("rosenbrock")).runs
    assert [run.settings for run in runs] == [(), (("beta", 0.5),)]


def test_new_method_does_not_inherit_an_examples_lr():
    assert (
        ExperimentOverrides(methods=("adam",)).apply_to(load_example("valley")).runs[0].lr is None
    )


def test_steps_replace_an_examples_epochs():
    solver_config = ExperimentOverrides(steps=7).apply_to(load_example("sgd-decay")).solver_config
    assert (solver_config.steps, solver_config.epochs) == (7, None)


def test_models_name_ignores_case_and_a_formula_does_not():
    line = load_example("line-fit")
    names = [
        ExperimentOverrides(model=text).apply_to(line).data.model.name for text in (" MLP", "A*x")
    ]
    assert names == ["mlp", "A*x"]


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (ExperimentOverrides(), "Give a function"),
        (ExperimentOverrides(function="x", loss="rmse"), "loss"),
        (ExperimentOverrides(function="x", settings={"beta": 0.5}), "beta"),
    ],
)
def test_invalid_overrides_are_refused(options, word):
    with pytest.raises(Refusal, match=word):
        options.apply_to(None)
