import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.solver.config import RunConfig, StepOverride
from gd_desktop.document.model import view_options
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.document.model.view_options import ViewOption


def test_new_problem_resets_an_examples_lr_and_keeps_the_users():
    valley = load_example("valley")
    assert valley.with_formula("x^2").runs[0].lr is None
    assert valley.with_method(0, "adam").runs[0].lr is None
    assert valley.with_run(0, lr=0.15).with_formula("x^2").runs[0].lr == 0.15


def test_formula_problem_removes_batches_and_epochs():
    experiment = (
        load_example("batch-race").with_solver_config(epochs=3).with_step_override(1, 5, batch=2)
    )
    typed = experiment.with_edited_problem(FormulaProblem("x^2"))
    assert (
        typed.runs == (RunConfig(),) * 3
        and typed.solver_config.epochs is None
        and typed.start is None
    )


def test_start_is_kept_only_while_variables_are_unchanged():
    line = load_example("line-fit")
    assert line.with_model(standardize=False).start == line.start
    assert line.with_model(name="mlp").start is None


def test_new_method_keeps_only_the_settings_it_has():
    experiment = (
        Experiment(FormulaProblem("x^2"))
        .with_method(0, "momentum")
        .with_hyperparameter(0, "beta", 0.5)
    )
    assert experiment.with_method(0, "nesterov").runs[0].settings == (("beta", 0.5),)
    assert experiment.with_method(0, "adam").runs[0].settings == ()


def test_step_overrides_are_merged_and_sorted():
    edited = (
        load_example("line-fit").with_step_override(0, 9, lr=0.2).with_step_override(0, 4, lr=0.3)
    )
    assert edited.with_step_override(0, 9, batch=2).runs[0].changes == (
        StepOverride(4, 0.3),
        StepOverride(9, 0.2, 2),
    )
    assert edited.with_step_override(0, 0, lr=0.5).runs[0].lr == 0.5


def test_selected_index_is_updated_when_run_is_removed():
    experiment = (
        Experiment(FormulaProblem("x^2"))
        .with_run_added(RunConfig("adam"))
        .with_run_added(RunConfig("lion"))
    )
    assert (
        experiment.selected,
        experiment.without_run(0).selected,
        experiment.without_run(2).selected,
    ) == (2, 1, 1)


def test_run_count_outside_one_to_eight_is_refused():
    with pytest.raises(Refusal, match="8"):
        Experiment(FormulaProblem("x^2"), (RunConfig(),) * 8).with_run_added(RunConfig())
    with pytest.raises(Refusal):
        Experiment(FormulaProblem("x^2")).without_run(0)


def test_equality_ignores_view_and_option_of_wrong_type_has_default():
    plain = Experiment(FormulaProblem("x^2"))
    viewed = plain.with_option(view_options.RESIDUALS, False)
    assert viewed.equals_ignoring_view(plain) and not plain.with_solver_config(
        eps=1
    ).equals_ignoring_view(plain)
    assert viewed.view.get_option(view_options.RESIDUALS) is False
    assert viewed.view.get_option(ViewOption("residuals", "default", str)) == "default"
