"""Conversion between the app's own classes and the structs of the newest file format."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple, get_args

from msgspec.structs import asdict

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.model_factory import ModelConfig
from gd_desktop.core.solver.config import RunConfig, SolverConfig, StepOverride
from gd_desktop.document.model.experiment import Experiment, RecordedValues
from gd_desktop.document.model.origins import (
    VIEW_SETTINGS,
    Origin,
    Origins,
    Setting,
    SettingKey,
    get_field_values,
    get_settings,
)
from gd_desktop.document.model.problem import DataProblem, FormulaProblem, Problem
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.document.storage import format_1 as wire
from gd_desktop.document.storage import format_2
from gd_desktop.document.storage.automatic import restore_selection
from gd_desktop.document.storage.migration import migrate_format_1, select_format_1_columns
from gd_desktop.document.storage.table_codec import decode_table, encode_table

_PHASE_NAMES: tuple[format_2.PhaseName, ...] = get_args(format_2.PhaseName)


class SavedExperiment(NamedTuple):
    """An experiment and its state on screen."""

    experiment: Experiment
    step: int = 0
    phase: int = 0
    """The index of the step's phase."""
    viewports: Mapping[str, tuple[float, ...]] = MappingProxyType({})
    """The (left, right, bottom, top) of each plot that the user panned or zoomed."""


def encode_experiment(saved: SavedExperiment) -> format_2.Document:
    experiment = saved.experiment
    return format_2.Document(
        format="gd-desktop",
        version=format_2.VERSION,
        runs=[_encode_run(run) for run in experiment.runs],
        start=None if experiment.start is None else _encode_numbers(experiment.start),
        terms=wire.Terms(**get_settings(experiment.solver_config)),
        automatic=_encode_automatic(experiment),
        origins=_encode_origins({**experiment.origins, **experiment.view.origins}),
        view=_encode_view(experiment.view),
        viewports={
            name: (bounds[0], bounds[1], bounds[2], bounds[3])
            for name, bounds in saved.viewports.items()
            if _are_valid_bounds(bounds)
        },
        step=saved.step,
        phase=_PHASE_NAMES[saved.phase],
        problem=_encode_problem(experiment.problem),
    )


def decode_experiment(document: wire.Document | format_2.Document) -> SavedExperiment:
    if isinstance(document, wire.Document):
        return _decode_format_1(document)
    origins = _decode_origins(document.origins)
    view_origins = {key: origins.pop(key) for key in [*origins] if key.setting in VIEW_SETTINGS}
    experiment = Experiment(
        runs=tuple(_decode_run(run) for run in document.runs),
        start=None if document.start is None else _decode_numbers(document.start),
        solver_config=SolverConfig(**get_field_values(SolverConfig, asdict(document.terms))),
        origins=origins,
        view=_decode_view(document.view, view_origins),
        problem=_decode_problem(document.problem),
    )
    if document.automatic:
        experiment = _restore_automatic(experiment, document.automatic)
    for bounds in document.viewports.values():
        _validate_bounds(bounds)
    phase = _PHASE_NAMES.index(document.phase)
    return SavedExperiment(experiment, document.step, phase, document.viewports)


def _decode_format_1(document: wire.Document) -> SavedExperiment:
    saved = decode_experiment(migrate_format_1(document))
    with suppress(Refusal):  # a missing column is reported when the experiment is run
        if (data := saved.experiment.data) and (selection := select_format_1_columns(data)):
            problem = restore_selection(data, _apply_selection(data, selection))
            return saved._replace(experiment=replace(saved.experiment, problem=problem))
    return saved


def _encode_automatic(experiment: Experiment) -> format_2.Automatic | None:
    recorded = experiment.recorded
    if not recorded or recorded.problem != experiment.problem:
        return None
    start, data, selection = recorded.get_start(experiment), recorded.resolved_data, None
    if data and data.target is not None and data.model.name is not None:
        selection = format_2.Selection(data.target, list(data.features or ()), data.model.name)
    return format_2.Automatic(
        lrs=[recorded.get_lr(experiment, run) for run in experiment.runs],
        start=None if start is None else _encode_numbers(start),
        selection=selection,
    )


def _restore_automatic(experiment: Experiment, automatic: format_2.Automatic) -> Experiment:
    if len(automatic.lrs) != len(experiment.runs):
        raise Refusal("automatic.lrs must have one entry for each run.")
    problem, resolved_data = experiment.problem, None
    if experiment.data and automatic.selection:
        resolved_data = _apply_selection(experiment.data, automatic.selection)
        problem = restore_selection(experiment.data, resolved_data)
    recorded = RecordedValues(
        problem=problem,
        explicit_start=experiment.start,
        solver_config=experiment.solver_config,
        start=None if automatic.start is None else _decode_numbers(automatic.start),
        lrs={run: lr for run, lr in zip(experiment.runs, automatic.lrs, strict=True) if lr},
        resolved_data=resolved_data,
    )
    return replace(experiment, problem=problem, recorded=recorded)


def _apply_selection(data: DataProblem, selection: format_2.Selection) -> DataProblem:
    model = replace(data.model, name=selection.model)
    return replace(data, target=selection.target, features=tuple(selection.features), model=model)


def _encode_origins(origins: Origins) -> list[format_2.Origin]:
    """Return the file entries of `origins`. A lesson's settings are saved as an example's."""
    return [
        format_2.Origin(
            setting=key.setting.value,
            source="example" if origin & Origin.PRESET else "user",
            run=key.run_index,
            name=key.name,
            inherited=Origin.INHERITED in origin,
        )
        for key, origin in origins.items()
    ]


def _decode_origins(entries: Iterable[format_2.Origin]) -> dict[SettingKey, Origin]:
    origins = {}
    for entry in entries:
        if entry.setting not in Setting:
            raise Refusal("“{word}” is not known here.", word=entry.setting)
        origin = Origin.EXAMPLE if entry.source == "example" else Origin.USER
        key = SettingKey(Setting(entry.setting), entry.run, entry.name)
        origins[key] = origin | Origin.INHERITED if entry.inherited else origin
    return origins


def _are_valid_bounds(bounds: Sequence[float]) -> bool:
    """Return whether `bounds` is a sequence of (low, high) pairs with finite positive widths."""
    widths = [high - low for low, high in zip(bounds[::2], bounds[1::2], strict=False)]
    return len(bounds) % 2 == 0 and all(0 < width < math.inf for width in widths)


def _validate_bounds(bounds: Sequence[float]) -> None:
    if not _are_valid_bounds(bounds):
        raise Refusal("Each range of the region must go from a low number to a higher one.")


def _encode_run(run: RunConfig) -> wire.Run:
    changes = [wire.Change(step=c.step, lr=c.lr, batch=c.batch) for c in run.changes]
    return wire.Run(**{**get_settings(run), "changes": changes}, settings=dict(run.settings))


def _decode_run(run: wire.Run) -> RunConfig:
    changes = tuple(StepOverride(step=c.step, lr=c.lr, batch=c.batch) for c in run.changes)
    values = get_field_values(RunConfig, asdict(run) | {"changes": changes})
    return RunConfig(**values, settings=tuple(run.settings.items()))


def _encode_problem(problem: Problem) -> str | wire.Data:
    if isinstance(problem, FormulaProblem):
        return problem.text
    keys = get_settings(problem.model)
    keys["held_out"] = _encode_number(problem.model.held_out)
    model = wire.Model(name=keys.pop(Setting.MODEL), **keys)
    return wire.Data(problem.target, problem.features, model, encode_table(problem.table))


def _decode_problem(problem: str | wire.Data) -> Problem:
    if not isinstance(problem, wire.Data):
        return FormulaProblem(problem)
    keys = asdict(problem.model)
    keys |= {Setting.MODEL: keys["name"], "held_out": float(keys["held_out"])}
    model = ModelConfig(**get_field_values(ModelConfig, keys))
    return DataProblem(decode_table(problem.table), problem.target, problem.features, model)


def _encode_view(view: ViewState) -> wire.View:
    options = {
        name: _encode_numbers(value) if isinstance(value, tuple) else value
        for name, value in view.options.items()
        if not isinstance(value, float) or math.isfinite(value)
    }
    return wire.View(**get_settings(view), options=options)


def _decode_view(view: wire.View, origins: Origins) -> ViewState:
    _validate_bounds(view.region)
    options = {
        name: _decode_numbers(value) if isinstance(value, list) else value
        for name, value in view.options.items()
    }
    return ViewState(**get_field_values(ViewState, asdict(view)), options=options, origins=origins)


def _encode_number(value: float) -> wire.Number:
    if math.isfinite(value):
        return value
    return "nan" if math.isnan(value) else "inf" if value > 0 else "-inf"


def _encode_numbers(values: Iterable[float]) -> list[wire.Number]:
    return [_encode_number(value) for value in values]


def _decode_numbers(numbers: Iterable[wire.Number]) -> tuple[float, ...]:
    return tuple(map(float, numbers))
