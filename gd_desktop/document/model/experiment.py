"""The immutable document: a problem, its runs and its view. Each edit returns a new one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.solver.config import RunConfig, SolverConfig, StepOverride
from gd_desktop.document.model.origins import (
    Origin,
    Origins,
    Setting,
    SettingKey,
    list_changed_keys,
    list_field_keys,
    mark_as_chosen,
    reindex_runs,
    reset_fields,
)
from gd_desktop.document.model.problem import DataProblem, FormulaProblem, Problem
from gd_desktop.document.model.view_options import OptionValue, ViewOption
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.document.tables.table import Table

MAX_RUNS = 8
_START_KEY = SettingKey(Setting.START)


@dataclass(frozen=True)
class Experiment:
    """`problem` is a formula or data. `start` is in the file's units, or None for automatic."""

    problem: Problem
    runs: tuple[RunConfig, ...] = (RunConfig(),)
    start: tuple[float, ...] | None = None
    solver_config: SolverConfig = field(default_factory=SolverConfig)
    view: ViewState = field(default_factory=ViewState)
    origins: Origins = field(default_factory=dict)
    recorded: RecordedValues | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(self.runs) <= MAX_RUNS:
            raise Refusal(
                "The number of runs must be from 1 to {max_count}, got {count}.",
                max_count=MAX_RUNS,
                count=len(self.runs),
            )

    @property
    def selected(self) -> int:
        return min(max(self.view.selected, 0), len(self.runs) - 1)

    @property
    def data(self) -> DataProblem | None:
        return self.problem if isinstance(self.problem, DataProblem) else None

    @property
    def formula(self) -> str | None:
        return self.problem.text if isinstance(self.problem, FormulaProblem) else None

    def get_origin(self, setting: Setting, run_index: int | None = None) -> Origin:
        return self.origins.get(SettingKey(setting, run_index), Origin.USER)

    def equals_ignoring_view(self, other: Experiment) -> bool:
        """Return whether `other` has the same inputs to its runs."""
        if self is other:
            return True
        start_difference = self.get_origin(Setting.START) ^ other.get_origin(Setting.START)
        if Origin.INHERITED in start_difference:
            return False
        return replace(self, view=other.view, origins=other.origins) == other

    def with_origin(self, origin: Origin) -> Experiment:
        """Return this experiment with every run and non-default setting attributed to `origin`."""
        keys = list_changed_keys(self.solver_config)
        keys += list_changed_keys(self.data.model) if self.data else []
        for index, run in enumerate(self.runs):
            keys += [SettingKey(Setting.RUN, index), *list_changed_keys(run, index)]
            keys += [SettingKey(Setting.HYPERPARAMETER, index, name) for name, _ in run.settings]
        origins = dict.fromkeys(keys, origin)
        if self.start is not None:
            origins[_START_KEY] = origin | (self.get_origin(Setting.START) & Origin.INHERITED)
        return replace(self, origins=origins, view=self.view.with_origin(origin))

    def with_lesson_closed(self) -> Experiment:
        """Return this experiment with the lesson's settings treated as an example's."""
        origins = {
            key: Origin.EXAMPLE | (origin & Origin.INHERITED) if origin & Origin.PRESET else origin
            for key, origin in self.origins.items()
        }
        return replace(self, origins=origins)

    def without_presets(self) -> Experiment:
        """Return this experiment with only the runs and settings that the user chose."""
        presets = {key for key, origin in self.origins.items() if origin & Origin.PRESET}
        runs = []
        for index, run in enumerate(self.runs):
            if index == 0 or SettingKey(Setting.RUN, index) not in presets:
                settings = tuple(
                    (name, value)
                    for name, value in run.settings
                    if SettingKey(Setting.HYPERPARAMETER, index, name) not in presets
                )
                runs.append(reset_fields(replace(run, settings=settings), presets, index))
        problem = self.problem
        if isinstance(problem, DataProblem):
            problem = replace(problem, model=reset_fields(problem.model, presets))
        return Experiment(
            problem,
            tuple(runs),
            None if _START_KEY in presets else self.start,
            reset_fields(self.solver_config, presets),
            self.view.without_presets(),
            mark_as_chosen(self.origins, presets),
        )

    def with_data_file(self, table: Table) -> Experiment:
        """Return the experiment that the command line builds for `table`, in the user's view."""
        view = replace(self.view.without_presets(), selected=0, region=())
        return Experiment(DataProblem(table), view=view)

    def with_problem(self, problem: Problem) -> Experiment:
        """Return this experiment on `problem`. Presets are reset unless it edits the old one."""
        protected, is_edit = Origin.DATA_TASK, False
        if isinstance(problem, FormulaProblem):
            protected, is_edit = protected | Origin.LESSON, problem.is_edit_of(self.problem)
        keeps_presets = is_edit or any(origin & protected for origin in self.origins.values())
        return (self if keeps_presets else self.without_presets()).with_edited_problem(problem)

    def with_formula(self, text: str) -> Experiment:
        return self.with_problem(FormulaProblem(text))

    def with_edited_problem(self, problem: Problem) -> Experiment:
        """Return this experiment on `problem`, keeping presets except an example's lr."""
        runs = tuple(map(self._drop_example_lr, range(len(self.runs))))
        solver_config = self.solver_config
        if isinstance(problem, FormulaProblem):
            runs = tuple(map(_remove_batching, runs))
            solver_config = replace(solver_config, epochs=None)
        start = self.start if problem.can_reuse_start(self.problem) else None
        view = replace(self.view, region=())
        return Experiment(problem, runs, start, solver_config, view, self.origins)._inherit_start()

    def with_data(self, **changes: Any) -> Experiment:
        assert self.data
        return self.with_edited_problem(replace(self.data, **changes))

    def with_model(self, **changes: Any) -> Experiment:
        assert self.data
        edited = self.with_data(model=replace(self.data.model, **changes))
        return edited.with_chosen(list_field_keys(changes))

    def with_cells(self, table: Table) -> Experiment:
        """Return this experiment with the edited `table`. Even an example's lr is kept."""
        assert self.data
        problem = replace(self.data, table=table)
        return replace(self, problem=problem, recorded=None)._inherit_start()

    def with_chosen(self, keys: Iterable[SettingKey]) -> Experiment:
        """Return this experiment with the settings in `keys` attributed to the user."""
        return replace(self, origins=mark_as_chosen(self.origins, keys))

    def with_start(self, start: tuple[float, ...] | None) -> Experiment:
        return replace(self, start=start).with_chosen([_START_KEY])

    def with_solver_config(self, **changes: Any) -> Experiment:
        edited = replace(self, solver_config=replace(self.solver_config, **changes))
        return edited.with_chosen(list_field_keys(changes))

    def with_view(self, **changes: Any) -> Experiment:
        return replace(self, view=self.view.with_fields(**changes))

    def with_option[T: OptionValue](self, option: ViewOption[T], value: T) -> Experiment:
        return replace(self, view=self.view.with_option(option, value))

    def with_runs(
        self, runs: Sequence[RunConfig], source_indices: Sequence[int | None]
    ) -> Experiment:
        """Return this experiment with `runs`, whose origins are those of `source_indices`."""
        return replace(self, runs=tuple(runs), origins=reindex_runs(self.origins, source_indices))

    def with_run(self, index: int, **changes: Any) -> Experiment:
        edited = self._replace_run(index, replace(self.runs[index], **changes))
        return edited.with_chosen(list_field_keys(changes, index))

    def with_method(self, index: int, name: str) -> Experiment:
        run, spec = self._drop_example_lr(index), RunConfig(name).optimizer
        settings = tuple(pair for pair in run.settings if pair[0] in spec.default_hyperparameters)
        batch = None if spec.default_batch_size else run.batch
        return self._replace_run(index, replace(run, method=name, settings=settings, batch=batch))

    def with_hyperparameter(self, index: int, name: str, value: float) -> Experiment:
        settings = {**dict(self.runs[index].settings), name: value}
        edited = self.with_run(index, settings=tuple(settings.items()))
        return edited.with_chosen([SettingKey(Setting.HYPERPARAMETER, index, name)])

    def with_step_override(self, index: int, step: int, **changes: Any) -> Experiment:
        """Return this experiment with a new lr or batch size for run `index` from `step` on."""
        if step == 0:
            return self.with_run(index, **changes)
        by_step = {change.step: change for change in self.runs[index].changes}
        by_step[step] = replace(by_step.get(step, StepOverride(step)), **changes)
        return self.with_run(index, changes=tuple(by_step[step] for step in sorted(by_step)))

    def with_run_added(self, run_config: RunConfig) -> Experiment:
        return replace(self, runs=(*self.runs, run_config)).with_view(selected=len(self.runs))

    def without_run(self, index: int) -> Experiment:
        selected = self.selected - (index < self.selected)
        indices = [other for other in range(len(self.runs)) if other != index]
        edited = self.with_runs([self.runs[other] for other in indices], indices)
        return edited.with_view(selected=min(selected, len(indices) - 1))

    def _replace_run(self, index: int, run: RunConfig) -> Experiment:
        """Return this experiment with `run` at `index`, and its method attributed to the user."""
        edited = replace(self, runs=(*self.runs[:index], run, *self.runs[index + 1 :]))
        keys = [SettingKey(Setting.RUN, index), SettingKey(Setting.METHOD, index)]
        return edited.with_chosen(keys)

    def _drop_example_lr(self, index: int) -> RunConfig:
        """Return run `index` without an example's lr, which may diverge on another problem."""
        run = self.runs[index]
        is_from_example = Origin.EXAMPLE in self.get_origin(Setting.LR, index)
        return replace(run, lr=None) if is_from_example else run

    def _inherit_start(self) -> Experiment:
        if self.start is None:
            return self.with_chosen([_START_KEY])
        origin = self.get_origin(Setting.START) | Origin.INHERITED
        return replace(self, origins={**self.origins, _START_KEY: origin})


@dataclass(frozen=True)
class RecordedValues:
    """The automatic start and learning rates of a saved experiment, and their inputs.

    Each is reused while its inputs are unchanged, so every release reproduces the saved runs.
    """

    problem: Problem
    explicit_start: tuple[float, ...] | None
    solver_config: SolverConfig
    start: tuple[float, ...] | None
    lrs: Mapping[RunConfig, float]
    resolved_data: DataProblem | None = None
    """`problem` with its automatic target, features and model made explicit."""

    def get_start(self, experiment: Experiment) -> tuple[float, ...] | None:
        has_same_seed = self.solver_config.seed == experiment.solver_config.seed
        return self.start if has_same_seed and self._has_same_problem(experiment) else None

    def get_lr(self, experiment: Experiment, run: RunConfig) -> float | None:
        has_same_config = self.solver_config == experiment.solver_config
        return self.lrs.get(run) if has_same_config and self._has_same_problem(experiment) else None

    def _has_same_problem(self, experiment: Experiment) -> bool:
        return (self.problem, self.explicit_start) == (experiment.problem, experiment.start)


def _remove_batching(run: RunConfig) -> RunConfig:
    method = "gd" if run.optimizer.default_batch_size else run.method
    changes = tuple(replace(change, batch=None) for change in run.changes if change.lr)
    return replace(run, method=method, batch=None, changes=changes)
