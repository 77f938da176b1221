"""A flat description of an experiment, as the command line, examples and lessons give it.

An omitted option keeps its value in the experiment that the options are applied to.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.model_factory import MODELS, ModelConfig
from gd_desktop.core.solver.config import RunConfig, SolverConfig
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import Origin, Setting, get_field_values, list_field_keys
from gd_desktop.document.model.problem import DataProblem, FormulaProblem, Problem
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.document.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class OptionSchema:
    """The options that are also keys in example and lesson files, so none may be renamed."""

    function: str | None = None

    target: str | None = None
    features: tuple[str, ...] | None = None
    model: str | None = None
    loss: str | None = None
    standardize: bool | None = None
    intercept: bool | None = None
    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    held_out: float | None = None

    methods: tuple[str, ...] | None = None
    lrs: tuple[float, ...] | None = None
    settings: dict[str, float] = field(default_factory=dict)
    batch: int | None = None
    schedule: str | None = None

    start: tuple[float, ...] | None = None
    eps: float | None = None
    steps: int | None = None
    epochs: int | None = None
    ascend: bool | None = None
    seed: int | None = None
    shuffle: bool | None = None


@dataclass(frozen=True, kw_only=True)
class ExperimentOverrides(OptionSchema):
    runs: tuple[RunConfig, ...] = ()
    view: ViewState | None = None

    def apply_to(self, base: Experiment | None, table: Table | None = None) -> Experiment:
        """Return `base`, or a default experiment, with these options and `table` as its data."""
        problem = self._build_problem(base.problem if base else None, table)
        experiment = base or Experiment(problem)
        if problem != experiment.problem:
            experiment = experiment.with_edited_problem(problem)
        experiment = experiment.with_chosen(list_field_keys(self._get_model_changes()))
        if self.start is not None:
            experiment = experiment.with_start(self.start)
        if self.steps is not None:
            experiment = experiment.with_solver_config(epochs=None)
        experiment = experiment.with_solver_config(**get_field_values(SolverConfig, vars(self)))
        if self.runs:
            experiment = experiment.with_runs(self.runs, [None] * len(self.runs))
        if self.methods or self.lrs:
            experiment = self._apply_methods_and_lrs(experiment)
        return replace(self._apply_to_every_run(experiment), view=self.view or experiment.view)

    def _get_model_changes(self) -> dict[str, Any]:
        changes = get_field_values(ModelConfig, vars(self))
        name = (self.model or "").strip().lower()
        return changes | {"name": name} if name in MODELS else changes

    def _build_problem(self, problem: Problem | None, table: Table | None) -> Problem:
        if table and self.function is not None:
            raise Refusal("Give a function or a data file, not both. A model goes in --model.")
        if self.function is not None:
            problem = FormulaProblem(self.function)
        elif table:
            problem = DataProblem(table)
        if problem is None:
            raise Refusal("Give a function with -f, a data file, or an --example.")
        model_changes = self._get_model_changes()
        columns = _drop_none(target=self.target, features=self.features)
        if isinstance(problem, DataProblem):
            return replace(problem, model=replace(problem.model, **model_changes), **columns)
        for name in [*columns, *(key.setting for key in list_field_keys(model_changes))]:
            raise Refusal("“{option}” applies to data, not to a function.", option=name)
        return problem

    def _apply_methods_and_lrs(self, experiment: Experiment) -> Experiment:
        """Return `experiment` with one run for each pair of a method and an lr."""
        methods = [run.method for run in experiment.runs]
        runs, source_indices, lrs = [], [], self.lrs or (None,)
        for name in self.methods or dict.fromkeys(methods):
            index = methods.index(name) if name in methods else 0
            run = experiment.runs[index] if name in methods else _build_new_run(experiment, name)
            runs += [run] * len(lrs)
            source_indices += [index] * len(lrs)
        experiment = experiment.with_runs(runs, source_indices)
        for index in range(len(runs)):
            experiment = experiment.with_run(index, **_drop_none(lr=lrs[index % len(lrs)]))
        return experiment

    def _apply_to_every_run(self, experiment: Experiment) -> Experiment:
        optimizers = [run.optimizer for run in experiment.runs]
        for name, value in self.settings.items():
            defaults = (optimizer.default_hyperparameters for optimizer in optimizers)
            indices = [index for index, names in enumerate(defaults) if name in names]
            if not indices:
                optimizers[0].resolve_hyperparameters({name: value})  # raises with the valid names
            for index in indices:
                experiment = experiment.with_hyperparameter(index, name, value)
        if changes := _drop_none(batch=self.batch, schedule=self.schedule):
            for index in range(len(optimizers)):
                experiment = experiment.with_run(index, **changes)
        return experiment


def _drop_none(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _build_new_run(experiment: Experiment, method_name: str) -> RunConfig:
    """Return a run of `method_name` with the first run's lr, batch and schedule if they apply."""
    first_run, run = experiment.runs[0], RunConfig(method_name)
    lr = None if Origin.EXAMPLE in experiment.get_origin(Setting.LR, 0) else first_run.lr
    inherits_batch = run.optimizer.elementwise and not run.optimizer.default_batch_size
    batch = first_run.batch if inherits_batch else None
    return replace(run, lr=lr, batch=batch, schedule=first_run.schedule)
