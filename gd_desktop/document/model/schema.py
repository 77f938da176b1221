"""The TOML schema that examples and lessons share. docs/writing-lessons.md describes each key.

Every field name here is a key in users' files, so none may be renamed. `FIELD_SETTINGS` maps
the keys to the fields of the app's own classes, which can be renamed.
"""

from dataclasses import dataclass, field, fields

from gd_desktop.core.solver.config import RunConfig, StepOverride
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import get_field_values, get_settings
from gd_desktop.document.model.overrides import ExperimentOverrides, OptionSchema
from gd_desktop.document.model.view_options import OptionValue
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.document.tables.generators import generate_table
from gd_desktop.document.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class ChangeSchema:
    step: int
    lr: float | None = None
    batch: int | None = None

    def __post_init__(self) -> None:
        self.to_step_override()  # validates while the decoder can still report the key

    def to_step_override(self) -> StepOverride:
        return StepOverride(step=self.step, lr=self.lr, batch=self.batch)


@dataclass(frozen=True, kw_only=True)
class RunSchema:
    method: str = "gd"
    lr: float | None = None
    settings: tuple[tuple[str, float], ...] = ()
    batch: int | None = None
    schedule: str = "constant"
    changes: tuple[ChangeSchema, ...] = ()

    def __post_init__(self) -> None:
        self.to_run_config()  # validates while the decoder can still report the key

    @classmethod
    def from_run_config(cls, run: RunConfig) -> RunSchema:
        changes = tuple(ChangeSchema(step=c.step, lr=c.lr, batch=c.batch) for c in run.changes)
        return cls(**{**get_settings(run), "changes": changes}, settings=run.settings)

    def to_run_config(self) -> RunConfig:
        changes = tuple(change.to_step_override() for change in self.changes)
        values = get_field_values(RunConfig, vars(self) | {"changes": changes})
        return RunConfig(**values, settings=self.settings)


@dataclass(frozen=True, kw_only=True)
class GeneratedSchema:
    name: str
    size: int
    noise: float
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class ViewSchema:
    stage: str = ""
    chart: str = ""
    selected: int = 0
    detail: bool = False
    digits: int = 4
    region: tuple[float, ...] = ()
    options: dict[str, OptionValue] = field(default_factory=dict)

    def to_view(self) -> ViewState:
        return ViewState(**get_field_values(ViewState, vars(self)), options=self.options)


@dataclass(frozen=True, kw_only=True)
class ExperimentSchema(OptionSchema):
    """Data are given inline as `columns`, by `generated`, or as a bundled `file`."""

    title: str = ""
    summary: str = ""
    columns: dict[str, list[float | str]] | None = None
    generated: GeneratedSchema | None = None
    file: str | None = None
    runs: tuple[RunSchema, ...] | None = None
    view: ViewSchema | None = None

    @staticmethod
    def from_experiment(experiment: Experiment) -> ExperimentSchema:
        """Return the keys that describe `experiment`, without its table's cells and its view."""
        keys = get_settings(experiment.solver_config)
        if data := experiment.data:
            keys |= get_settings(data.model)
            keys |= {"title": data.table.name, "target": data.target, "features": data.features}
        keys["runs"] = tuple(map(RunSchema.from_run_config, experiment.runs))
        return ExperimentSchema(function=experiment.formula, start=experiment.start, **keys)

    def to_overrides(self) -> ExperimentOverrides:
        return ExperimentOverrides(
            **{option.name: getattr(self, option.name) for option in fields(OptionSchema)},
            runs=tuple(run.to_run_config() for run in self.runs or ()),
            view=self.view.to_view() if self.view else None,
        )

    def build_table(self, inline_name: str) -> Table | None:
        """Return the data, if any. `inline_name` names a table that is given as `columns`."""
        if self.columns:
            return Table.from_columns(inline_name, self.columns)
        if generated := self.generated:
            return generate_table(generated.name, generated.size, generated.noise, generated.seed)
        if self.file:
            from gd_desktop.document.tables.reader import read_table  # slow to import

            return read_table(RESOURCE_DIRECTORY / "data" / self.file)
        return None
