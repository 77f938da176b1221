import numpy as np
import pytest

from gd_desktop.core.solver.config import RunConfig, SolverConfig, StepOverride
from gd_desktop.core.solver.result import TerminationStatus
from gd_desktop.core.verdict import verdict_on
from gd_desktop.core.verdict.findings import Finding
from gd_desktop.document.model.evaluation import run_experiment, run_scalar_experiment
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.document.model.suggested_fixes import suggest_fix, suggest_lr

CONVERGED_FINDINGS = {
    "optimum",
    "local-optimum",
    "saddle",
    "wrong-extreme",
    "plateau",
    "stopped-early",
}


def build_experiment(formula, start, lr, **solver_config):
    return Experiment(
        FormulaProblem(formula), (RunConfig(lr=lr),), start, SolverConfig(**solver_config)
    )


def diagnose_experiment(experiment, half_width=3.0):
    result, index = run_scalar_experiment(experiment), experiment.selected
    run, corner = result.runs[index], np.full(len(result.start), half_width)
    verdict = verdict_on(run, (-corner, corner))
    return run, verdict, suggest_fix(result, index, verdict)


@pytest.mark.parametrize(
    ("experiment", "label"),
    [
        (build_experiment("x^2", (5,), 1.1), "Use lr = 0.4"),
        (build_experiment("x^2", (5,), 1e-6), "Use lr = 0.4"),
        (build_experiment("x - log(x)", (3,), 10), "Use lr"),
        (build_experiment("x^2", (5,), 0.1, steps=30), "Allow 90 steps"),
        (build_experiment("x^2 + cos(y)", (1, 0), 0.1), "Nudge the start"),
        (build_experiment("x^2 + 1000y^2", (2, 1), 0.000999, steps=1000), "Add momentum"),
        (build_experiment("4x - x^2", (1,), 0.1), "Ascend instead"),
        (build_experiment("1e-9x^2", (3,), 1e8), "Use eps"),
        (
            build_experiment("x^2", (5,), 0.1).with_run(0, schedule="exponential:0.5"),
            "Keep lr constant",
        ),
        (build_experiment("x^2", (5,), 0.1).with_run(0, changes=(StepOverride(5, 2.0),)), "Use lr"),
        (load_example("double-well"), "Start at"),
        (load_example("scaling"), "Standardise"),
        (load_example("scaling").with_run(0, lr=1.0), "Standardise"),
        (
            build_experiment("(x - 300)^2", (2,), 100).with_run(0, method="adamw"),
            "Turn off weight decay",
        ),
        (load_example("sgd-decay"), "Let lr decay"),
        (load_example("lecture-regression").with_model(loss="rmse"), "Use MSE"),
    ],
)
def test_suggested_fix_makes_the_run_succeed(experiment, label):
    fix = diagnose_experiment(experiment)[2]
    assert str(fix.label).startswith(label)
    assert diagnose_experiment(fix.experiment)[1].is_success


@pytest.mark.parametrize("formula", ["x^2", "x", "log(x)"])
def test_no_fix_for_successful_or_unfixable_run(formula):
    assert diagnose_experiment(build_experiment(formula, (1,), 0.1, steps=500))[2] is None


def test_only_the_failed_run_changes():
    race = build_experiment("x^2", (5,), 0.1).with_run_added(RunConfig(lr=2.0))
    assert [run.lr for run in diagnose_experiment(race)[2].experiment.runs] == [0.1, 0.4]


def test_suggested_lr_respects_step_limit_and_stable_lr():
    run, verdict, _ = diagnose_experiment(build_experiment("x^2", (5,), 1.1, steps=12))
    lr = suggest_lr(run, verdict)
    assert (
        run_scalar_experiment(build_experiment("x^2", (5,), lr, steps=12)).runs[0].stop
        is TerminationStatus.CONVERGED
    )
    run, verdict, _ = diagnose_experiment(build_experiment("x^3 - 3x", (0.5,), 0.4, steps=300))
    assert suggest_lr(run, verdict) < verdict.stable_lr


def create_random_experiment(seed):
    stream = np.random.RandomState(seed)
    pieces = ["x^2", "y^2", "(x-y)^2", "x^4", "sin(3x)", "cos(2y)", "|x|", "xy", "exp(y)", "x^3"]
    chosen = ["x^2", "y^2", *stream.choice([*pieces, "log(x+4)"], 2)]
    formula = " + ".join(f"{10 ** stream.uniform(-1, 1):.2f}*{piece}" for piece in chosen)
    method = stream.choice(["gd", "gd", "gd", "momentum", "adam", "rmsprop", "newton"])
    run_config = RunConfig(str(method), float(10 ** stream.uniform(-3.5, 0.3)))
    ascend = seed % 4 == 0
    solver_config = SolverConfig(steps=int(stream.choice([30, 200])), ascend=ascend)
    start = tuple(stream.uniform(-3, 3, 2).round(2).tolist())
    return Experiment(
        FormulaProblem(f"-({formula})" if ascend else formula), (run_config,), start, solver_config
    )


@pytest.mark.parametrize("seed", range(120))
def test_verdict_matches_run_and_fix_improves_it(seed):
    experiment = create_random_experiment(seed)
    run, verdict, fix = diagnose_experiment(experiment)
    finding, sign, objective = verdict.finding, experiment.solver_config.sign, run.solver.objective
    heights, lr = sign * run.values, experiment.runs[0].lr

    assert (
        (finding in CONVERGED_FINDINGS)
        == (run.stop is TerminationStatus.CONVERGED)
        == (run.gradient_norms[-1] <= 1e-6)
    )
    assert (finding in ("diverged", "unbounded")) == (run.stop is TerminationStatus.DIVERGED)
    assert run.stop is not TerminationStatus.UNDEFINED or finding is Finding.LEFT_DOMAIN
    if finding in ("optimum", "local-optimum", "saddle"):
        least = np.linalg.eigvalsh(sign * objective.compute_hessian(run.point))[0]
        assert (least < 0) == (finding is Finding.SADDLE)
    if finding is Finding.LOCAL_OPTIMUM:
        assert sign * objective.evaluate(verdict.better_point)[0] < heights[-1]
    if finding is Finding.UNBOUNDED:
        assert heights[-1] < heights[0]
    if finding is Finding.DIVERGED:
        assert verdict.stable_lr is None or lr >= verdict.stable_lr
    if finding is Finding.KINK:
        assert "|x|" in experiment.formula
    if finding in ("oscillating", "zigzag"):
        assert (np.diff(np.sign(np.diff(run.points[run.steps // 2 :], axis=0)), axis=0) != 0).any()

    assert not (verdict.is_success and fix)
    if fix:
        after = run_scalar_experiment(fix.experiment).runs[0]
        if finding in ("unbounded", "left-domain"):
            assert after.stop is TerminationStatus.CONVERGED
        elif finding is Finding.DIVERGED:
            assert after.stop is not TerminationStatus.DIVERGED and sign * after.value < heights[0]
        else:
            arrives = (
                after.stop is TerminationStatus.CONVERGED
                and run.stop is TerminationStatus.STEP_LIMIT
            )
            assert sign * after.value < heights[-1] + 1e-4 * arrives


def test_slow_run_gets_an_lr_that_converges():
    run, verdict, _ = diagnose_experiment(build_experiment("exp(3x) + 0.1x^2", (2,), 0.001))
    assert verdict.finding is Finding.UNFINISHED
    lr = suggest_lr(run, verdict)
    assert lr is not None
    again = run_scalar_experiment(build_experiment("exp(3x) + 0.1x^2", (2,), lr))
    assert again.runs[0].stop is TerminationStatus.CONVERGED


def test_vector_formula_gets_a_fix():
    result = run_experiment(build_experiment("x - 1, y + x", (3, 3), 5))
    mended = suggest_fix(result, 0, verdict_on(result.runs[0])).experiment
    np.testing.assert_allclose(run_experiment(mended).runs[0].point, [1, -1], atol=1e-5)


def test_dead_network_gets_a_smaller_lr():
    iris = load_example("iris-mlp").with_model(activation="relu", hidden=(4, 4))
    bold = iris.with_run(0, method="gd", lr=10.0).with_solver_config(steps=300, epochs=None)
    _, verdict, fix = diagnose_experiment(bold)
    assert verdict.finding is Finding.DEAD_LAYER
    assert fix.experiment.runs[0].lr < 10
    assert "% accurate" in str(diagnose_experiment(fix.experiment)[1].message)
